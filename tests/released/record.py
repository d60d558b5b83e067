"""Makes the archive of what a release stores. Run it with that release's Python: `python record.py COMMIT.zip`."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import urllib.request
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
HELPERS = HERE.parent / "helpers"
sys.path.insert(0, str(HELPERS))

from scripted import Endpoint, Stream, sensible  # noqa: E402
from website import Reply, Website  # noqa: E402

from promptblocks.api import Flow  # noqa: E402

COMMAND = [sys.executable, "-c", "from promptblocks.cli import main; main()"]


def command(*arguments, status=0):
    assert status in (subprocess.run([*COMMAND, *arguments], stdin=subprocess.DEVNULL).returncode, None)


def killed(arrived, *arguments):
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        assert arrived.wait(60)
        threading.Event().wait(0.5)
        process.kill()


def chained(name, **middle):
    flow = Flow(name).add("in", "InputMessage")
    for block, (kind, settings) in middle.items():
        flow.add(block, kind, **settings)
    flow.add("out", "OutMessage").chain("in", *middle, "out").save(f"{name}.json")
    return f"{name}.json"


def record_the_lab():
    echoing = chained("echoing", ask=("Basic", {"prompt": "Say:\n{{InMessage}}"}))
    Path("echoing.cases.yaml").write_text("- name: tea\n  message: tea\n  expect: {contains: tea}\n")
    command("test", echoing)
    Path("rows.csv").write_text("message,expected\nscored,scored\n")
    command("eval", echoing, "rows.csv", "--metric", "contains")


def record_a_served_chat(flow):
    with subprocess.Popen([*COMMAND, "serve", flow, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        url = next(line for line in server.stderr if line.startswith("Serving")).split(" at ")[1].split()[0]
        body = json.dumps({"user": "bo", "messages": [{"role": "user", "content": "served"}]}).encode()
        run = urllib.request.urlopen(f"{url}/v1/chat/completions", body).headers["X-Run-Id"]
        urllib.request.urlopen(f"{url}/runs/{run}/feedback", b'{"rating": "down", "comment": "Too slow"}')
        server.terminate()


def record(endpoint, site):
    ann = ("--user", "ann")
    command("models", "add", "mine", "--url", "http://localhost:11434/v1", "--model", "big", "--no-default")
    command("tools", "allow", "example.org")
    command("run", "recall", "-m", "My bike is behind the library.", *ann)
    command("run", "recall", "-m", "Where is my bike?", *ann)
    command("show", "last", "-o", "exported-run.json")
    Path("bees.txt").write_text("Bees swarm in May.\n\nHoney is taken in August.\n")
    command("run", "documents", "-m", "When do bees swarm?", "--attach", "bees.txt", *ann)
    for example in ("agent", "starter", "debate", "rag", "react", "whole-history"):
        command("run", example, "-m", f"finished {example}", *ann)
    command("export", "revise", "-o", "revise.json")

    asking = chained("asking", ask=("AskUser", {"question": "Which colour?"}), say=("Basic", {}))
    command("run", asking, "-m", "waiting", *ann, status=None)
    record_the_lab()
    record_a_served_chat(asking)

    paying = chained("paying", pay=("HTTP", {"url": f"{site.url}/pay", "method": "POST", "body": '"{{InMessage}}"'}))
    allowed = ("--allow-host", site.host, *ann)
    command("run", paying, "-m", "paid", *allowed)
    for message, status in (("failed unsure", 503), ("failed for sure", 402)):
        site.routes["/pay"] = Reply("no", status)
        command("run", paying, "-m", message, *allowed, status=1)
    arrived = threading.Event()
    site.routes["/pay"] = lambda seen: arrived.set() or site.stall(seen)
    killed(arrived, "run", paying, "-m", "killed in an action", *allowed)

    arrived = threading.Event()
    endpoint.reply_with("first reply", Stream([arrived.set], stall=True))
    killed(arrived, "run", chained("twice", one=("Basic", {}), two=("Basic", {})), "-m", "killed in a call", *ann)
    endpoint.script = sensible

    subprocess.run([sys.executable, HELPERS / "till.py"], env=os.environ | {"DIE_AFTER_CHARGING": "1"})
    command("runs")  # closes the journal, which takes its log in
    with tempfile.TemporaryDirectory() as elsewhere:
        apart = os.environ | {"PROMPTBLOCKS_HOME": elsewhere}
        printed = subprocess.check_output([sys.executable, HERE / "program.py"], env=apart, cwd=elsewhere)
    Path("program-output.json").write_text(json.dumps(json.loads(printed), indent=1))


def main(archive):
    endpoint = Endpoint()
    os.environ.update(PROMPTBLOCKS_HOME="home", OPENAI_BASE_URL=endpoint.url, PROMPTBLOCKS_MODEL="scripted")
    os.environ.update(PROMPTBLOCKS_EMBEDDINGS="none", LOGNAME="ann")
    with tempfile.TemporaryDirectory() as folder, Website() as site:
        os.chdir(folder)
        record(endpoint, site)
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for path in sorted(Path().rglob("*")):
                if path.is_file() and path.suffix != ".lock" and "journal.owners" not in path.parts:
                    packed.write(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
