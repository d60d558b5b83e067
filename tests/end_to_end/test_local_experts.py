"""Real expert models, which download once. The recording is spoken by one of them."""

import asyncio
import json
from pathlib import Path

import pytest
from inference import started

from promptblocks.common.errors import UserError
from promptblocks.services.experts.answers import BadInputError

pytestmark = [pytest.mark.experts, pytest.mark.timeout(1200)]


async def asked(bench, task, **given):
    bench.reload_settings()
    return await bench.experts.run(task, bench.experts.offers(task)[0].entry.name, given)


async def test_the_embedded_model_plans_a_recordings_sentiment_and_entities(bench):
    speech = await asked(bench, "text-to-speech", text="I had a wonderful week in London with my friend David.")
    Path("call.wav").write_bytes(speech.content)
    message = "Transcribe the recording, then give its sentiment and its named entities."
    record = await started(bench, Path("call.wav"), message=message).run_recorded()
    assert record.status == "done", record.end.error
    account = record.end.output.partition("How it was done:")[2]
    assert all(part in account for part in ("wonderful week", "POSITIVE", "London (location)", "David (person)"))
    with pytest.raises(BadInputError, match="damaged"):
        await asked(bench, "automatic-speech-recognition", audio=b"#EXTM3U\n#EXTINF:1,\ncall.wav\n")


async def test_the_cap_makes_experts_take_turns_and_stops_one_that_outgrows_it(bench, home):
    bench.settings_file.change_experts({"memory_gb": 1.1})
    mood, speech = await asyncio.gather(
        asked(bench, "text-classification", text="Dreadful. " * 300), asked(bench, "text-to-speech", text="Hello")
    )
    assert (mood.data[0]["label"], speech.content[:4], len(bench.experts.workers.loaded)) == ("NEGATIVE", b"RIFF", 1)
    await bench.experts.close()
    entry = bench.experts.offers("text-classification")[0].entry
    with pytest.raises(UserError, match="past their memory cap"):
        await bench.experts.workers.run(entry, {"text": "Fine"}, cap=150)
    assert bench.experts.workers.loaded == []


async def test_a_models_own_code_is_never_run(bench, home, tmp_path):
    (folder := tmp_path / "coded").mkdir()
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    home.mkdir(exist_ok=True)
    (home / "experts.jsonl").write_text(json.dumps({"id": str(folder), "task": "text-classification"}))
    with pytest.raises(UserError, match="custom code"):
        await asked(bench, "text-classification", text="Fine")
    assert not (tmp_path / "ran").exists()
