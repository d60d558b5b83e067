"""The example `receipts` on scanned receipts, with the default model. It needs `ocr`. See docs/measurements.md.

python benchmarks/receipts.py DATA
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from promptblocks.lab.evaluating.evaluation import wilson
from promptblocks.nodes.extraction.amounts import read_amount
from promptblocks.nodes.extraction.dates import read_date

COMMAND = [sys.executable, "-P", "-m", "promptblocks.cli"]


def letters(text: str | None) -> str:
    return "".join(filter(str.isalnum, text or "")).casefold()


def main(data: Path) -> None:
    with (data / "receipts" / "expected.csv").open(encoding="utf-8") as file:
        labels = {row["file"]: row for row in csv.DictReader(file)}
    with tempfile.TemporaryDirectory() as folder:
        output, began = Path(folder, "rows.jsonl"), time.perf_counter()
        arguments = ["batch", "receipts", data / "receipts" / "scans", "-o", output]
        subprocess.run([*COMMAND, *arguments], env=os.environ | {"PROMPTBLOCKS_HOME": folder}, check=False)
        rows = [json.loads(line) for line in output.read_text("utf-8").splitlines()]
    print(f"{(time.perf_counter() - began) / len(rows):.0f} s a receipt")
    print(f"{sum(row['status'] == 'waiting' for row in rows)} of {len(rows)} were sent to review")
    checks = {
        "total": lambda got, label: [got] == read_amount(label, "point"),
        "date": lambda got, label: [got] == read_date(label, "day first"),
        "company": lambda got, label: letters(got) == letters(label),
    }
    for name, is_right in checks.items():
        wrong = [row for row in rows if not is_right(row.get(name), labels[row["file"]][name])]
        low, high = wilson(right := len(rows) - len(wrong), len(rows))
        unseen = sum(row["status"] == "done" for row in wrong)
        print(f"{name}: {right} of {len(rows)} ({low:.0%} to {high:.0%}); {unseen} wrong and not sent to review")
        for row in wrong:
            print(f"  {row['file']} ({row['status']}): {row.get(name)} for {labels[row['file']][name]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
