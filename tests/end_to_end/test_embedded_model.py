"""The plumbing around a local model, on the small one. Its first use downloads it."""

import json
import os
import time
from datetime import UTC, datetime

import pytest
from dify import published

from promptblocks.flows.journal.store import Journal
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.models.embedded.port_file import port_file_path
from promptblocks.services.models.embedded.shipped import SHIPPED

pytestmark = [pytest.mark.embedded, pytest.mark.timeout(600)]
SMALL = SHIPPED["embedded-small"]


def test_once_downloaded_it_needs_no_network_and_any_gguf_file_can_take_its_place(command, endpoint, tmp_path):
    bare = {name: value for name, value in os.environ.items() if name != "OPENAI_BASE_URL"}
    bare["PROMPTBLOCKS_MODEL"] = "embedded-small"
    command("models", "test", env=bare)
    endpoint.close()
    offline = bare | {"HF_ENDPOINT": endpoint.url}
    assert "Paris" in command("run", "starter", "-m", "What is the capital of France?", env=offline).stdout
    (tmp_path / "mine.gguf").symlink_to(SMALL.path)
    told = command("models", "test", tmp_path / "mine.gguf", env=offline).stdout
    assert told.startswith("mine answered") and told.endswith("Its profile: 8,192 tokens.\n")


def test_a_context_that_is_stated_for_a_file_holds(command):
    command("models", "test")
    command("models", "add", "short", "--gguf", SMALL.path, "--context", "512")
    assert "context" in command("run", "starter", "-m", "word " * 800, "--model", "short", status=1).stderr


async def test_the_embedded_model_of_meaning_finds_a_fact_told_in_other_words(bench, endpoint):
    told = ["I earn my living as a plumber.", *(f"Parcel {number} has stamps." for number in range(25))]
    told += ["The tent is in the attic.", *(f"Parcel {number} has none." for number in range(25))]
    bench.memory.add_all("ann", [(text, "memo", datetime(2026, 1, 1, 9, n, tzinfo=UTC)) for n, text in enumerate(told)])
    answer = (await bench.run(open_flow("recall").flow, "What is my profession?")).end.output
    assert "plumber" in answer and answer.count("Parcel") < 10


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Artifact", ["-m", "What is the capital of France?"]),
        ("SEO Slug Generator", ["-i", "title=How to bake bread"]),
        ("中译英", ["-i", "content=你好"]),
    ],
)
def test_a_published_dify_workflow_runs(name, arguments, command, tmp_path):
    command("import", published()[name], "-o", "flow.json")
    document = json.loads((file := tmp_path / "flow.json").read_bytes())
    for block in (block for block in document["blocks"].values() if block["type"] == "Basic"):
        block["settings"]["max_tokens"] = 30  # these prompts lead a small model to write on and on
    file.write_text(json.dumps(document))
    run = json.loads(command("run", "flow.json", *arguments, "--json").stdout)
    assert run["output"] and run["output"] == next(step for step in run["steps"] if step["calls"])["calls"][0]["reply"]


def test_the_triage_example_looks_an_order_up_and_takes_an_edited_draft(command):
    done = command("chat", "triage", typed="Where is my order 1002?\nyes\nWhere is my order 1001?\nedit: Soon.\n")
    drafted, edited = done.stdout.splitlines()
    assert "lamp" in drafted and edited == "Soon."


def test_the_model_stays_loaded_between_commands_unless_that_is_off(command, tmp_path, home):
    # Another name for the file gives this test a server of its own.
    command("models", "test")
    (model := tmp_path / "warm.gguf").symlink_to(SMALL.path)
    path = port_file_path(model, [model.stat().st_mtime_ns, 0])

    def cached(minutes):
        warm = os.environ | {"PROMPTBLOCKS_WARM_MINUTES": minutes}
        command("run", "recall", "-m", "Where is my bike?", "--model", model, env=warm)
        record = Journal(home / "journal.db").load("last")
        return next(step for step in record.steps if step.calls).calls[0].result["tokens_cached"]

    assert cached("1") == 0
    assert path.stat().st_mode & 0o077 == 0
    assert cached("0") > 100
    while path.exists():
        time.sleep(0.05)
    assert cached("0") == 0
