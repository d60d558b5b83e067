"""The real embedded model. Its first use downloads it."""

import json
import os
import re
import runpy
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from dify import published
from shopkeeping import kill_and_resume_an_agent

from promptblocks.flows.journal.store import Journal
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.models.embedded.card import card_path
from promptblocks.services.models.embedded.shipped import SMALL

pytestmark = [pytest.mark.embedded, pytest.mark.timeout(600)]
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "recall.py"))


@pytest.fixture
def cases():
    if "PROMPTBLOCKS_TEST_DATA" not in os.environ:
        pytest.skip("PROMPTBLOCKS_TEST_DATA is not set")
    return Path(os.environ["PROMPTBLOCKS_TEST_DATA"], "recall")


def test_check_routes_held_out_sentences(cases):
    right, total = BENCHMARK["routing"](cases)
    assert right / total >= 0.9


def test_recall_answers_from_facts_told_in_an_earlier_process(cases):
    right, total = BENCHMARK["answering"](cases)
    # The prompt holds the time of day, which can tip one close answer either way.
    assert right / total >= 0.8


def test_once_downloaded_it_needs_no_network_and_any_gguf_file_can_take_its_place(command, endpoint, tmp_path):
    bare = {name: value for name, value in os.environ.items() if name not in ("OPENAI_BASE_URL", "PROMPTBLOCKS_MODEL")}
    command("models", "test", env=bare)
    endpoint.close()
    offline = bare | {"HF_ENDPOINT": endpoint.url}
    assert "Paris" in command("run", "starter", "-m", "What is the capital of France?", env=offline).stdout
    (tmp_path / "mine.gguf").symlink_to(SMALL.path)
    assert command("models", "test", tmp_path / "mine.gguf", env=offline).stdout.startswith("mine answered")


def test_smart_home_gets_its_held_out_english_requests_right():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "smart_home.py"))
    right, total = benchmark["score"](benchmark["HELD_OUT"], "en")
    assert (total, right >= 17) == (20, True)


async def test_the_embedded_model_of_meaning_finds_a_fact_told_in_other_words(bench, endpoint):
    for message in ("I earn my living as a plumber.", "We adopted a puppy.", "The tent is in the attic."):
        await bench.run(open_flow("recall").flow, message)
    answer = (await bench.run(open_flow("recall").flow, "What is my profession?")).end.output
    assert ("plumber" in answer, "tent" in answer) == (True, False)


async def test_a_change_in_other_words_wins_and_a_second_fact_hides_nothing(bench):
    told = [
        *("My passport is in the safe.", "My passport is in good condition."),
        *("My daughter is called Mia.", "My daughter is called Zoe."),
        *("My bike is in the shed.", "The roof leaks, so the bike lives in the hallway."),
    ]
    bench.memory.add_all(
        "ann", [(text, "memo", datetime(2026, 1, day, tzinfo=UTC)) for day, text in enumerate(told, 1)]
    )

    async def answer(question):
        return (await bench.run(open_flow("recall").flow, question)).end.output

    assert "safe" in await answer("Where is my passport?")
    assert {"Mia", "Zoe"} <= set(re.findall(r"\w+", await answer("What are my daughters called?")))
    assert "hallway" in await answer("Where is my bike?")
    # Only the prompt is checked, as the model can misread three facts about one thing.
    bench.memory.add_all("ann", [("My wife's passport is in her bag.", "memo", datetime(2026, 2, 1, tzinfo=UTC))])
    record = await bench.run(open_flow("recall").flow, "Where is my passport?")
    (call,) = next(step for step in record.steps if step.block == "answer").calls
    prompt = call.start.request["messages"][-1]["content"]
    assert ("in the safe" in prompt, "in her bag" in prompt) == (True, True)


async def test_the_rater_gives_the_figures_of_the_published_model(bench):
    # From transformers, with the same weights.
    ratings = await bench.models.ratings("Where is my bike?", ["My bike is in the shed.", "My bike is in good repair."])
    assert ratings == pytest.approx([6.5, -6.2], abs=0.1)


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


def test_an_agent_works_with_no_function_calling(command, saved):
    parcel, _ = kill_and_resume_an_agent(command, saved)
    assert "Lisbon" in parcel["output"]


def test_the_model_stays_loaded_between_commands_unless_that_is_off(command, tmp_path, home):
    # Another name for the file gives this test a server of its own.
    command("models", "test")
    (model := tmp_path / "warm.gguf").symlink_to(SMALL.path)
    path = card_path(model, model.stat().st_mtime_ns)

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
