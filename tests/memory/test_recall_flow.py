import json
from datetime import UTC, datetime, timedelta

import pytest
from acting import stored
from building import chain, flow
from scripted import Plain, last_message, options_of, sensible

from promptblocks.flows.engine.pending import open_questions
from promptblocks.runtime import time_travel
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.settings.named_models import save_model, use_for_embeddings
from promptblocks.services.settings.store import ModelSettings

RECALL = open_flow("recall").flow
SENSES = [("physician", "doctor"), ("river",), ("bus",), ("cello",), ("printer",), ("lentils",), ("tax",), ("shoe",)]


def by_senses(body):
    if "input" not in body:
        return sensible(body)
    vectors = [[float(any(word in text for word in sense)) for sense in SENSES] for text in body["input"]]
    return Plain(200, {"data": [{"index": i, "embedding": [*v, float(not any(v))]} for i, v in enumerate(vectors)]})


@pytest.fixture
def embeddings(bench, endpoint, monkeypatch):
    monkeypatch.delenv("PROMPTBLOCKS_EMBEDDINGS")
    model = ModelSettings(base_url=endpoint.url, model="senses", retries=0)
    save_model(bench.settings_file, "senses", model, make_default=False)
    use_for_embeddings(bench.settings_file, "senses")
    bench.reload_settings()
    endpoint.script = by_senses


FILLER = [f"Parcel {n:04} has stamps." for n in range(60)]


def tell(bench, *texts, user="ann"):
    start = datetime(2026, 2, 27, 9, tzinfo=UTC)
    bench.memory.add_all(user, [(text, "memo", start + timedelta(minutes=n)) for n, text in enumerate(texts)])


def held(bench, user="ann"):
    return [fact.text for fact in reversed(bench.memory.facts(user))]


async def say(bench, *messages, user="ann"):
    return [(await bench.run(RECALL, message, user=user)).end.output for message in messages][-1]


def warnings_of(record):
    return [text for step in record.steps for text in step.outcome.warnings or ()]


def test_the_example_has_at_most_eight_cards():
    assert len(RECALL.blocks) <= 8


async def test_a_fact_reaches_the_model_word_for_word_with_its_day(bench, endpoint):
    tell(bench, "My dog is named Friday", "我明天去成都")
    await say(bench, "What is my dog called?")
    assert "- [Friday 2026-02-27] My dog is named Friday\n- [Friday 2026-02-27] 我明天去成都\n" in endpoint.prompts[-1]


async def test_a_small_memory_is_shown_whole_and_oldest_first(bench, endpoint):
    allergies = [
        f"I am allergic to {food}."
        for food in ["nuts", "eggs", "soy", "fish", "milk", "kiwi", "celery", "sesame", "lupin", "oats"]
    ]
    told = ["I cannot eat gluten", *allergies, "I love jazz.", "I no longer love jazz."]
    tell(bench, *told)
    record = await bench.run(RECALL, "What food should I avoid?")
    shown = [line.partition("] ")[2] for line in endpoint.prompts[-1].splitlines() if line.startswith("- [")]
    assert (shown, warnings_of(record)) == (told, [])


async def test_what_changes_comes_after_the_facts_so_that_a_cache_serves_them(bench, endpoint):
    tell(bench, "I keep bees.")
    await say(bench, "What do I keep?")
    sent = "".join(each["content"] for each in endpoint.requests[-1]["messages"])
    assert sent.index("I keep bees.") < sent.index("Date:") < sent.index("Time:") < sent.index("What do I keep?")


async def test_a_large_memory_is_searched_and_says_what_did_not_fit(bench, endpoint):
    tell(bench, *(f"I am allergic to food {n}." for n in range(10)), *FILLER)
    record = await bench.run(RECALL, "What am I allergic to?")
    assert (record.end.output.count("allergic to food"), warnings_of(record)) == (10, [])
    (warning,) = warnings_of(await bench.run(RECALL, "Which parcels have stamps?"))
    assert "20 more facts" in warning


async def test_long_facts_make_a_memory_large(bench, endpoint):
    tell(bench, *(f"Essay {n}: {'word ' * 1000}" for n in range(5)))
    record = await bench.run(RECALL, "What is in the essays?")
    assert (record.end.output.count("Essay"), "4 more facts" in warnings_of(record)[0]) == (1, True)


async def test_in_a_large_memory_a_fact_is_found_by_meaning(bench, embeddings, home):
    tell(bench, "Rao became my physician.", *FILLER[:5], "I practise the cello.", *FILLER[5:])
    for _ in range(2):
        answer = await say(bench, "Who is my doctor?")
        assert ("Rao" in answer, "cello" in answer) == (True, False)
        bench.memory.close()
        (home / "memory-vectors.db").unlink()  # it is made again


async def test_when_embeddings_fail_words_are_searched_and_the_user_is_told(bench, embeddings, endpoint):
    endpoint.script = lambda body: Plain(200, {"data": []}) if "input" in body else sensible(body)
    tell(bench, "I practise the cello.", *FILLER)
    record = await bench.run(RECALL, "Do I practise?")
    assert "cello" in record.end.output
    assert "Only words were searched" in warnings_of(record)[0]


async def test_the_prompt_is_no_longer_with_many_facts(bench, endpoint):
    lengths = []
    for user, total in (("ann", 100), ("bob", 3000)):
        tell(bench, *(f"Parcel {n:04} has stamps." for n in range(total)), user=user)
        answer = await say(bench, "What does parcel 0007 have?", user=user)
        assert "Parcel 0007" in answer
        lengths.append(len(answer))
    assert lengths[1] <= lengths[0]


@pytest.mark.parametrize(("source", "fired"), [("not told", "Unknown"), ("facts", "Output")])
async def test_the_model_says_whether_a_question_is_unknown(bench, endpoint, source, fired):
    tell(bench, "I keep bees.")
    endpoint.reply_with(json.dumps({"source": source}))
    blocks = {"in": "InputMessage", "find": ("Recall", {"admit": True})}
    record = await bench.run(flow(blocks, "in.Output -> find.Invoke", "in.OutMessage -> find.InMessage"), "My dog?")
    assert record.step(2).outcome.fired == [fired]
    assert "I keep bees." in endpoint.requests[0]["messages"][0]["content"]


def forgetting(endpoint, meant, numbers=()):
    """The model sorts every message as one about deleting, and then says what it means by it."""

    def script(body):
        if "response_format" not in body:
            return last_message(body)
        if "These facts are stored" in body["messages"][0]["content"]:
            return json.dumps({"forget": numbers})
        return json.dumps({"type": "delete" if "delete" in options_of(body) else meant})

    endpoint.script = script


async def answered(bench, record, answer):
    (question,) = open_questions(record)
    return await (await time_travel.resume(bench, record.id, answers={question.block: answer})).run_recorded()


@pytest.mark.parametrize(("answer", "left"), [("yes", 1), ("no", 2)])
async def test_forgetting_shows_what_would_go_and_asks(bench, endpoint, answer, left):
    told = ["My sister's name is Lena.", "My name is Ann."]
    tell(bench, *told)
    tell(bench, *told, user="bob")
    forgetting(endpoint, "erase one topic", [2])
    record = await bench.run(RECALL, "Forget my name")
    assert (open_questions(record)[0].text, held(bench)) == ("Forget 1 fact for good?\n- My name is Ann.", told)
    record = await answered(bench, record, "Where is my bike?")
    assert (record.status, held(bench)) == ("waiting", told)
    record = await answered(bench, record, answer)
    assert (record.status, held(bench), held(bench, "bob")) == ("done", told[:left], told)
    assert (await time_travel.replay(bench, record).run()).output == record.end.output


async def test_a_yes_deletes_only_what_was_shown(bench, endpoint):
    tell(bench, "I keep bees.", "I swim.")
    forgetting(endpoint, "erase all")
    record = await bench.run(RECALL, "Forget everything.")
    bench.memory.forget("ann", [1])
    tell(bench, "I row.")
    assert ((await answered(bench, record, "yes")).status, held(bench)) == ("done", ["I row."])


async def test_a_figure_of_speech_is_answered(bench, endpoint):
    tell(bench, "My bike is in the shed.")
    forgetting(endpoint, "other")
    assert "My bike is in the shed." in await say(bench, "Forget it. Where is my bike?")
    assert held(bench) == ["My bike is in the shed."]


async def test_by_default_forget_asks_no_model_about_other_messages(bench, endpoint):
    blocks = {"in": "InputMessage", "forget": "Forget"}
    record = await bench.run(flow(blocks, "in.Output -> forget.Invoke", "in.OutMessage -> forget.InMessage"), "Hello")
    assert (record.step(2).outcome.fired, endpoint.requests) == (["Other"], [])


async def test_a_memory_with_one_kind_asks_no_model(bench, endpoint):
    await bench.run(chain(keep=("Memory", {"kinds": [{"name": "note"}]})), "I keep bees.")
    assert ([fact.kind for fact in bench.memory.facts("ann")], endpoint.requests) == (["note"], [])


async def test_a_forgotten_fact_is_gone_from_the_disk_though_its_runs_are_not(bench, endpoint, home):
    await say(bench, "My safe word is xylophonic.")
    forgetting(endpoint, "erase all")
    await answered(bench, await bench.run(RECALL, "Forget everything."), "yes")
    bench.memory.close()
    assert all(b"xylophon" not in path.read_bytes() for path in home.glob("memory*"))
    assert b"xylophonic" in stored(home)


def test_a_memory_moves_to_another_user_with_its_times_and_only_once(command, tmp_path):
    def listed(user):
        return [fact | {"id": 0} for fact in json.loads(command("memory", "list", "--user", user, "--json").stdout)]

    facts = [{"text": f"茶 {n}\n=1+1", "kind": "memo", "told_at": f"202{n}-01-01T10:00:00+08:00"} for n in range(2)]
    (given := tmp_path / "given.json").write_text(json.dumps({"promptblocks_memory": 1, "facts": facts}))
    command("memory", "import", given, "--user", "ann")
    command("memory", "export", "-o", "out.json", "--user", "ann")
    assert json.loads((tmp_path / "out.json").read_bytes())["facts"] == facts
    assert "Added 0 of" in command("memory", "import", "out.json", "--user", "ann").stderr
    given.write_text(json.dumps({"promptblocks_memory": 1, "facts": [facts[0], {"text": "x", "told_at": "soon"}]}))
    assert "told_at" in command("memory", "import", given, "--user", "bob", status=2).stderr
    assert listed("bob") == []
