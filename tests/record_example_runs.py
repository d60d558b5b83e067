"""Writes resources/runs again from the examples' recorded cases: `uv run python tests/record_example_runs.py`."""

import os
import subprocess
import sys
import tempfile

import yaml

from promptblocks.resources import examples, recorded_run

COMMAND = [sys.executable, "-m", "promptblocks.cli"]


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ["PROMPTBLOCKS_HOME"] = home
        for name in sys.argv[1:] or examples():
            path = examples()[name]
            cases = yaml.safe_load(path.with_suffix(".cases.yaml").read_bytes())
            first = next(case["name"] for case in cases if "name" in case)
            subprocess.run([*COMMAND, "test", name, "--offline", "--case", first], check=True)
            subprocess.run([*COMMAND, "show", "last", "-o", recorded_run(path), "--force"], check=True)


if __name__ == "__main__":
    main()
