"""Runs every `promptblocks` command that the manual shows, page by page, on files and servers of its own."""

import json
import re
import shlex
import shutil
import signal
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from acting import WORKSHOP, approval
from assisting import assistant
from building import flow
from dask_cluster import DaskCluster
from guarded_server import guarded
from inference import CALL, planning, recording, task
from papers import write_docx, write_pdf, write_xlsx
from scripted import last_message

ROOT = Path(__file__).parents[2]
SHELL = re.compile(r"^ *```sh\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ *(?:echo (\w+) \| |(\w+)=(\S+) |uv run )?promptblocks (.*)", re.MULTILINE)
ADDRESS = re.compile(r"https?://[\w.:-]+(?:/mcp)?")
# A command with one of these words asks for something.
TYPED = {"secret": "sesame-sesame", "--ask-key": "sesame-sesame", "--break": "c\n" * 9}
SYSTEM = """<System Name="Plant"><Application Name="Filling"><SubAppNetwork><SubApp Name="Valve">
<SubAppInterfaceList/><SubAppNetwork><FB Name="E_PERMIT" Type="E_PERMIT" x="0" y="0"/></SubAppNetwork>
</SubApp></SubAppNetwork></Application></System>"""
CLASSES = [{"name": "Yes"}, {"name": "No"}]
SORTING = flow(
    {"in": "InputMessage", "sort": ("Check", {"classes": CLASSES}), "ask": "Basic", "out": "OutMessage"},
    "in.Output -> sort.Invoke, sort.Yes -> ask.Invoke, sort.No -> ask.Invoke, ask.Output -> out.Invoke",
    "in.OutMessage -> sort.InMessage, in.OutMessage -> ask.InMessage, ask.OutMessage -> out.InMessage",
)


def commands_of(page):
    return COMMAND.findall("".join(SHELL.findall(page.read_text("utf-8"))))


def fitting(schema):
    """Return a value that a schema allows."""
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return fitting(schema["anyOf"][0])
    if "properties" in schema:
        return {name: fitting(part) for name, part in schema["properties"].items()}
    kind = schema.get("type")
    simple = {"array": [], "boolean": True, "integer": 1, "number": 1}
    return simple.get(kind[0] if isinstance(kind, list) else kind, "1")


def obliging(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return json.dumps(fitting(schema)) if schema else f"<prompt>No: {str(last_message(body))[:20]}</prompt>"


class Reader:
    """Has the files that the pages name, and whatever a page says that its reader has done before."""

    def __init__(self, request, stack):
        self.command, self.endpoint, self.saved = map(request.getfixturevalue, ("command", "endpoint", "saved"))
        self._request, self._stack = request, stack
        self.endpoint.script = obliging
        # These words stand for something of the reader's own.
        self.own = {"RUN": "last", "python": WORKSHOP[0], "/path/to/notes_server.py": WORKSHOP[1]}
        # Every address is replaced, so that nothing leaves this machine.
        self.address = self.endpoint.url.removesuffix("/v1")
        for name in ("flow.json", "tickets.json", "shop.json", "report.json"):
            self.saved(SORTING, name)
        for name in ("tickets.csv", "rows.csv"):
            Path(name).write_text("message,expected\nIs it open?,Yes\nIt broke.,No\nMay I pay?,Yes\n")
        for name in ("prices.txt", "notes.md", "faq.md", "scans/a.txt", "inbox/a.txt", "my-receipts/a.txt"):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text("Tea is 1 pound.")
        Path("reports").mkdir()
        Path("Plant.sys").write_text(SYSTEM)
        Path("Poem.yaml").write_text("prompt: Write a poem.\nqa:\n  - question: Tea\n")

    def documents(self):
        write_docx(Path("handbook.docx"))
        write_xlsx(Path("stock.xlsx"))
        write_pdf(Path("printer.pdf"), "Press the green button.")

    def dify(self):
        write_pdf(Path("handbook.pdf"), "Leave is 30 days.")

    def approvals(self):
        self.command("run", self.saved(approval()), "-m", "hi", status=3)

    def changes(self):
        self.command("export", "starter", "-o", "triage.json")
        Path("triage.cases.yaml").write_text("- {name: late parcel, message: Where is it, expect: {contains: soon}}")
        self.command("run", "triage.json", "-m", "hi")
        edit = {"set": "out", "settings": {"text": "{{InMessage}} soon"}}
        self.endpoint.script = assistant(("patch_flow", {"edits": [edit]}))

    def chat_page(self):
        self.command("run", "shop.json", "-m", "hi")

    def cluster(self):
        self.own["tcp://10.0.0.1:8786"] = self._stack.enter_context(closing(DaskCluster(Path("dask")))).address

    def evaluating(self):
        def knowing(body):
            answer = "No" if "broke" in last_message(body) else "Yes"
            return obliging(body) if "response_format" in body else answer

        self.endpoint.script = knowing

    def first_fix(self):
        self.command("export", "triage", "-o", "triage.json")

    def first_table(self):
        shutil.copytree(ROOT / "resources/examples/receipts.files", "resources/examples/receipts.files")

    def mcp(self):
        self.address = self._stack.enter_context(guarded()).url
        self.command("tools", "secret", "work", typed="sesame-sesame")

    def tools(self):
        self.mcp()

    def models(self):
        Path("model.gguf").write_bytes(b"GGUF")
        self.own["~/models/model.gguf"] = "model.gguf"

    def planning(self):
        self._request.getfixturevalue("inference")
        planning(self.endpoint, [*CALL, task("text-to-image", 3, text="a barn")])
        recording("call.wav"), recording("other.wav")

    def prompt_lab(self):
        self.command("run", "flow.json", "-m", "hi")

    def run(self, line, typed):
        words = [ADDRESS.sub(self.address, self.own.get(word, word)) for word in shlex.split(line, comments=True)]
        if words[0] not in ("serve", "watch"):
            with self.command.start(*words) as process:
                _, errors = process.communicate(typed)
            # A batch or a chat may be left waiting for an answer, which is 3.
            assert process.returncode in ((1,) if "# fails" in line else (0, 3)), f"{line}\n{errors}"
            assert "Traceback" not in errors
            return
        with self.command.start(*words, *(["--port", 0] if words[0] == "serve" else [])) as process:
            first = next(said for said in process.stderr if not said.startswith("warning"))
            process.send_signal(signal.SIGTERM)
            assert first.startswith(("Serving", "Watching")), f"{line}\n{first}"
            assert "Traceback" not in process.communicate()[1]


PAGES = [page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if commands_of(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_of_a_page_work_in_its_order(page, request, monkeypatch):
    for name in ("PROMPTBLOCKS_SERVE_KEY", "NOTES_KEY", "SHOP_KEY", "HF_TOKEN"):
        monkeypatch.setenv(name, "sesame-sesame")
    with ExitStack() as stack:
        reader = Reader(request, stack)
        if prepare := getattr(reader, page.stem.replace("-", "_"), None):
            prepare()
        for typed, variable, value, line in commands_of(page):
            if variable:
                monkeypatch.setenv(variable, ADDRESS.sub(reader.address, value))
            reader.run(line, typed or next((text for word, text in TYPED.items() if word in line), ""))
