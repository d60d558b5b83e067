import asyncio
import json
import os
from pathlib import Path

import pytest
from building import errors_of, flow, registry
from routing import MANY, TOPICS, chats, embed_at, embedded_texts, router
from scripted import Plain, options_of

from promptblocks.flows.checking.check import check
from promptblocks.flows.document.flow import BlockSpec
from promptblocks.flows.editing import auto_wiring
from promptblocks.runtime import time_travel


@pytest.fixture
def words(bench, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    bench.reload_settings()


async def sorted_by(bench, document, message):
    record = await bench.run(document, message)
    assert record.status == "done", record.end.error
    return record.step(2)


async def test_it_learns_from_the_examples_and_asks_no_model(bench, endpoint, words):
    record = await bench.run(router(), "where is my parcel")
    outcome = record.step(2).outcome
    assert (record.end.output, outcome.fired, chats(endpoint)) == ("delivery", ["delivery"], [])
    assert outcome.outputs["Confidence"] > 0.9
    assert outcome.outputs["Nearest"] == ["track my parcel", "the parcel is late", "courier lost the box"]
    endpoint.requests.clear()
    assert (await time_travel.replay(bench, record).run()).status == "done"
    assert endpoint.requests == []


async def test_a_class_with_a_wire_takes_it_and_the_others_share_one(bench, words):
    document = router()
    document = document.changed(
        blocks=document.blocks | {"own": BlockSpec(type="OutMessage", inputs={"InMessage": "Sorry!"})},
        events=(*document.events, "sort.billing -> own.Invoke"),
    )
    replies = [(await bench.run(document, text)).end.output for text in ("wrong invoice", "new password")]
    assert (replies, check(document, registry())) == (["Sorry!", "login"], [])


def test_the_check_warns_once_of_many_classes_that_lead_nowhere():
    document = router(MANY)
    assert check(document, registry()) == []
    (problem,) = check(document.changed(events=(document.events[0], "sort.topic_0 -> out.Invoke")), registry())
    assert "Output" in str(problem)


def test_put_into_a_hop_it_passes_every_class_on():
    document = router().changed(events=("in.Output -> out.Invoke",), data=("in.OutMessage -> out.InMessage",))
    inserted = auto_wiring.insert(document, registry(), "sort", document.wires("events")[0])
    assert (inserted.events, set(inserted.data)) == (router().events, set(router().data))


def test_the_card_of_many_classes_is_as_small_as_any(command, saved):
    cards = json.loads(command("draw", saved(router(MANY)), "--json").stdout)["cards"]
    assert cards["sort"][3] < 140


def test_a_block_that_names_no_method_keeps_its_pins():
    pins = registry().build(flow({"sort": "Check"}), "sort").pins
    assert pins.names("events", "out") == ["Ask", "Statement", "Request", "Error"]
    assert pins.names("data", "out") == ["OutMessage", "ErrorMessage"]


async def test_a_class_may_be_named_output(bench, words):
    assert (await bench.run(router(TOPICS | {"Output": ["printer jam"]}), "printer jam")).end.output == "Output"


async def test_when_unsure_it_guesses_or_takes_the_fallback_or_asks_among_the_best(bench, endpoint, words):
    vague, topics = "word3 word5", MANY | {"other": []}
    assert (await sorted_by(bench, router(topics), vague)).outcome.fired[0] in ("topic_3", "topic_5")
    careful = router(topics, when_unsure="fallback", fallback="other")
    assert (await sorted_by(bench, careful, vague)).outcome.fired == ["other"]
    assert (await sorted_by(bench, careful, "word3 other3")).outcome.fired == ["topic_3"]
    await sorted_by(bench, asking := router(topics, when_unsure="ask"), "word3 other3")
    assert chats(endpoint) == []
    step = await sorted_by(bench, asking, vague)
    (request,) = chats(endpoint)
    assert len(options_of(request)) == 3 and {"topic_3", "topic_5"} < set(options_of(request))
    assert len(request["messages"]) <= 2 + 2 * 9
    assert step.outcome.fired == [options_of(request)[1]]


async def test_a_message_that_is_like_neither_of_two_classes_is_unsure(bench, words):
    two = {name: TOPICS[name] for name in ("billing", "login")}
    assert (await sorted_by(bench, router(two), "zebra quartz")).outcome.outputs["Confidence"] < 0.6


async def test_examples_are_embedded_once_also_by_runs_at_once_and_by_a_new_process(bench, open_bench, endpoint, words):
    await asyncio.gather(*(bench.run(router(), "parcel") for _ in range(4)))
    assert embedded_texts(endpoint).count("track my parcel") == 1
    endpoint.requests.clear()
    later = open_bench()
    step = await sorted_by(later, router(TOPICS | {"praise": ["splendid"]}), "splendid work")
    await later.close()
    assert step.outcome.fired == ["praise"]
    assert ("splendid" in embedded_texts(endpoint), "track my parcel" in embedded_texts(endpoint)) == (True, False)


async def test_a_damaged_store_of_vectors_only_costs_time(bench, home, words):
    (home / "examples.db").write_bytes(b"not a database" * 100)
    assert (await bench.run(router(), "parcel")).end.output == "delivery"


async def test_with_embeddings_off_the_model_gets_every_class_and_the_examples_that_fit(bench, endpoint):
    topics = {name: [f"{text} {'filler ' * 9}" for text in texts] for name, texts in MANY.items()}
    step = await sorted_by(bench, router(topics), "word40 other40")
    (request,) = endpoint.requests
    assert len(options_of(request)) == 77 and len(request["messages"]) == 2 + 2 * 12
    assert "word40 other40 note1" in json.dumps(request["messages"])
    assert "Embeddings are off" in step.outcome.warnings[0]
    assert step.outcome.outputs["Confidence"] == 0


async def test_an_endpoint_that_fails_fails_the_step(bench, endpoint, words):
    endpoint.script = lambda _: Plain(400, {"error": {"message": "no such model"}})
    assert "no such model" in str((await bench.run(router(), "parcel")).end.error)


def test_too_many_examples_are_refused():
    (error,) = errors_of(router({"a": [f"a{n}" for n in range(5000)], "b": ["b"]}))
    assert "at most 1,000 classes and 5,000 examples" in str(error)


def test_cases_run_offline_until_an_example_changes(command, endpoint, saved, words):
    path = saved(router(MANY))
    Path("flow.cases.yaml").write_text("- name: seven\n  message: word7 other7\n  expect:\n    fired: sort.topic_7\n")
    done = command("test", path)
    assert "topic_8" not in done.stdout + done.stderr
    recording = Path("flow.recording.jsonl").read_text()
    assert len(recording) < 1000 and "127.0.0.1" not in recording
    endpoint.requests.clear()
    command("test", path, "--offline")
    assert endpoint.requests == []
    saved(router(MANY | {"topic_70": ["changed"]}))
    done = command("test", path, "--offline", status=1)
    assert "never recorded" in done.stdout + done.stderr


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("message", "is_read"),
    [
        ("The package never showed up", True),
        ("courrier never deliverd my pakage to Wojciech Szczepanski", True),
        ("我的包裹还没有到", False),
        ("Mein Päckchen ist immer noch nicht angekommen", False),
        ("Je n'ai toujours pas reçu mon colis", False),
    ],
)
async def test_the_built_in_embeddings_read_english_and_the_model_the_rest(bench, endpoint, message, is_read):
    step = await sorted_by(bench, router(), message)
    assert (not step.calls, not step.outcome.warnings) == (is_read, is_read)
    assert not is_read or step.outcome.fired == ["delivery"]


@pytest.mark.embedded
async def test_jargon_that_the_examples_have_is_not_taken_for_another_language(bench, endpoint):
    document = router(TOPICS | {"cluster": ["kubectl rollout hangs", "ingress misconfigured"]})
    assert (await sorted_by(bench, document, "kubectl ingress rollout")).outcome.fired == ["cluster"]


@pytest.mark.embedded
async def test_a_class_that_cannot_be_read_is_not_passed_over(bench, endpoint):
    step = await sorted_by(bench, router(TOPICS | {"退货": ["我要退货"]}), "I want to send it back")
    assert "退货" in options_of(endpoint.requests[0]) and "one of the classes" in step.outcome.warnings[0]


@pytest.mark.embedded
@pytest.mark.skipif("PROMPTBLOCKS_TEST_DATA" not in os.environ, reason="needs Banking77")
async def test_it_tells_77_real_classes_apart(bench):
    """On training rows alone, so that the test rows stay unseen."""
    lines = Path(os.environ["PROMPTBLOCKS_TEST_DATA"], "intents/banking-train.jsonl").read_text("utf-8").splitlines()
    topics = {}
    for row in map(json.loads, lines):
        topics.setdefault(row["label"], []).append(row["text"])
    document = router({name: texts[2:] for name, texts in topics.items()})
    asked = [(name, text) for name, texts in topics.items() for text in texts[:2]]
    assert sum([(await bench.run(document, text)).end.output == name for name, text in asked]) > 0.78 * len(asked)
