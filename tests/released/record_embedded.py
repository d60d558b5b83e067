"""Makes the archive of what 6f05170 stored with its embedded models. Run it with that release's Python."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from promptblocks.api import Flow

COMMAND = [sys.executable, "-c", "from promptblocks.cli import main; main()"]
MESSAGES = {
    "recall": [
        "My keys are in the hall.",
        "My keys are in the car.",
        "Where are my keys?",
        "I work at Acme.",
        "I no longer work at Acme.",
        "My locker code is 4417.",
        "Forget my locker code.",
        "What is my dog called?",
    ],
    "agent": ["Where is order 1001?", "Refund order 1002."],
    "smart-home": ["Kitchen light on", "Garage light on"],
    "planning": ['Translate "Good night" into French, and then tell me its sentiment.'],
    "large": ["Say hello."],
}


def command(*arguments):
    subprocess.run([*COMMAND, *arguments], stdin=subprocess.DEVNULL, check=True)


def record():
    for example in ("recall", "agent", "smart-home"):
        command("export", example, "-o", f"{example}.json")
    planning = (
        Flow("planning").add("in", "InputMessage").add("plan", "PlanTasks", method="small questions", shortlist=2)
    )
    planning.add("out", "OutMessage").chain("in", "plan", "out").wire("plan.NoTasks -> out.Invoke").save(
        "planning.json"
    )
    large = Flow("large").add("in", "InputMessage").add("find", "Recall", later_wins="always", system="Sort it.")
    large.add("ask", "Basic", model="embedded-large", max_tokens=8).add("out", "OutMessage")
    large.chain("in", "find", "ask", "out").save("large.json")
    for flow, messages in MESSAGES.items():
        for message in messages:
            command("run", f"{flow}.json", "-m", message, "--user", "ann")
    command("memory", "restore", "1", "--user", "ann")
    command("memory", "export", "-o", "facts.json", "--user", "ann")
    command("models", "use", "embedded-large")
    command("runs")  # closes the journal, which takes its log in


def main(archive):
    os.environ.update(PROMPTBLOCKS_HOME="home")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        record()
        command("models", "stop")
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(Path().rglob("*")):
                if path.is_file() and path.suffix != ".lock" and "journal.owners" not in path.parts:
                    packed.write(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
