import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from acting import stored
from scripted import Plain, sensible
from website import Website

from promptblocks.flows.document.flow import Flow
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


async def say(bench, *messages, user="ann"):
    return [(await bench.run(RECALL, message, user=user)).end.output for message in messages][-1]


async def test_a_fact_is_found_by_meaning_and_an_unrelated_one_is_not(bench, embeddings, home):
    await say(bench, "Rao became my physician.", "I practise the cello.")
    for _ in range(2):
        answer = await say(bench, "Who is my doctor?")
        assert ("Rao" in answer, "cello" in answer) == (True, False)
        bench.memory.close()
        (home / "memory-vectors.db").unlink()  # it is made again
    assert "I found nothing" in await say(bench, "What is my shoe size?")


async def test_when_embeddings_fail_words_are_searched_and_the_user_is_told(bench, embeddings, endpoint):
    endpoint.script = lambda body: Plain(200, {"data": []}) if "input" in body else sensible(body)
    await say(bench, "I practise the cello.")
    record = await bench.run(RECALL, "Do I practise?")
    assert "cello" in record.end.output
    assert "Only words were searched" in record.step(4).outcome.warnings[0]


async def test_only_a_question_about_the_user_gets_the_admission(bench, endpoint):
    await say(bench, "I keep bees.")
    assert "I found nothing" in await say(bench, "Where does my sister live?")
    assert "echo" in await say(bench, "Who wrote Hamlet?")


async def test_a_command_to_remember_is_stored(bench, endpoint):
    await say(bench, "Remember that the boiler is serviced in May!", "Write a poem!")
    assert [fact.text for fact in bench.memory.facts("ann")] == ["Remember that the boiler is serviced in May!"]


async def test_forget_deletes_the_facts_on_a_subject_and_says_what_remains(bench, endpoint):
    await say(bench, "My bike is in the shed.", user="bob")
    await say(bench, "My bike is in the shed.", "I moved my bike to the loft.", "I keep bees.")
    record = await bench.run(RECALL, "Please forget where my bike is.")
    assert "forgotten 2 facts" in record.end.output
    assert "run history" in record.end.output
    assert [fact.text for fact in bench.memory.facts("ann")] == ["I keep bees."]
    assert bench.memory.count("bob") == 1
    await say(bench, "My bike is in the yard.")
    assert (await time_travel.replay(bench, record).run()).output == record.end.output
    assert bench.memory.count("ann") == 2


@pytest.mark.parametrize("message", ["Forget it.", "Forget", "Forget the red bees.", "I forget where the bees are."])
async def test_a_vague_forget_deletes_nothing(bench, endpoint, message):
    await say(bench, "I keep bees.", message)
    assert "I keep bees." in [fact.text for fact in bench.memory.facts("ann")]


async def test_a_forgotten_fact_is_gone_from_the_disk_though_its_runs_are_not(bench, endpoint, home):
    await say(bench, "My safe word is xylophonic.", "Forget everything.")
    bench.memory.close()
    assert all(b"xylophon" not in path.read_bytes() for path in home.glob("memory*"))
    assert b"xylophonic" in stored(home)


async def test_the_prompt_is_no_longer_with_many_facts(bench, endpoint):
    lengths = []
    for user, total in (("ann", 100), ("bob", 3000)):
        facts = [(f"Parcel {n:04} has stamps.", "memo", datetime(2026, 1, 1, tzinfo=UTC)) for n in range(total)]
        bench.memory.add_all(user, facts)
        answer = await say(bench, "What does parcel 0007 have?", user=user)
        assert "Parcel 0007" in answer
        lengths.append(len(answer))
    assert lengths[1] <= lengths[0]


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


def test_a_replacement_is_listed_and_its_undoing_is_exported(command):
    texts = ["I work at Acme.", "I no longer work at Acme."]
    facts = [{"text": text, "told_at": f"2026-01-0{day}T10:00:00Z"} for day, text in enumerate(texts, 1)]
    Path("in.json").write_text(json.dumps({"promptblocks_memory": 1, "facts": facts}))
    command("memory", "import", "in.json")
    assert "(replaced by 2)" in command("memory", "list").stdout
    command("memory", "restore", "1")
    command("memory", "export", "-o", "out.json")
    command("memory", "import", "out.json", "--user", "bob")
    assert [
        fact["replaced_by"] for fact in json.loads(command("memory", "list", "--json", "--user", "bob").stdout)
    ] == [None] * 2


def recall_where(later_wins):
    document = RECALL.model_dump(exclude_defaults=True, by_alias=True)
    document["blocks"]["recall"]["settings"]["later_wins"] = later_wins
    return Flow(**document)


@pytest.mark.parametrize(("later_wins", "is_shown"), [("auto", True), ("never", True), ("always", False)])
async def test_an_endpoint_is_shown_both_facts_unless_the_later_is_set_to_win(bench, endpoint, later_wins, is_shown):
    await say(bench, "My bike is in the shed.", "My bike is in the yard.")
    step = (await bench.run(recall_where(later_wins), "Where is my bike?")).step(4)
    assert ("shed" in endpoint.prompts[-1], "yard" in endpoint.prompts[-1]) == (is_shown, True)
    assert ('"My bike is in the shed."' in str(step.outcome.warnings)) != is_shown
    assert "shed" in step.outcome.outputs["Facts"]
    assert [fact.replaced_by for fact in bench.memory.facts("ann")] == [None, None]


async def test_a_fact_that_is_marked_as_still_true_gives_way_no_more(bench, endpoint, command):
    await say(bench, "My daughter is Mia.", "My daughter is Zoe.")
    assert "Mia" not in (await bench.run(recall_where("always"), "Who is my daughter?")).end.output
    command("memory", "restore", "1", "--user", "ann")
    assert "Mia.  (still true)" in command("memory", "list", "--user", "ann").stdout
    answer = (await bench.run(recall_where("always"), "Who is my daughter?")).end.output
    assert "Mia" in answer and "Zoe" in answer


async def test_without_the_model_that_rates_facts_the_wording_decides(bench, embeddings, monkeypatch, tmp_path):
    monkeypatch.setattr("promptblocks.services.models.embedded.download.model_cache", lambda: tmp_path)
    await say(bench, "My bike is in the shed.", "My bike is in the yard.")
    with Website() as hub:  # it has no such file
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        record = await bench.run(recall_where("always"), "Where is my bike?")
    assert ("shed" in record.end.output, "yard" in record.end.output) == (False, True)
    assert "wording alone" in record.step(4).outcome.warnings[0]
