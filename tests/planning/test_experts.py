import base64
import json
import os
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from building import flow
from inference import MODELS, png, recording, started, wav

from promptblocks.common.errors import UserError
from promptblocks.services.experts.catalogue import ExpertCatalogue
from promptblocks.services.experts.local import workers
from promptblocks.services.experts.tasks import TASKS

SCORES = [{"label": "cat", "score": 0.8}]
BOX = {"xmin": 1, "ymin": 2, "xmax": 30, "ymax": 40}
REMOTE = {
    "text-classification": ([SCORES], "cat (80%)"),
    "token-classification": (MODELS["names"][1], "Ann (person)"),
    "zero-shot-classification": (SCORES, "cat (80%)"),
    "summarization": ([{"summary_text": "Short"}], "Short"),
    "translation": ([{"translation_text": "Kurz"}], "Kurz"),
    "question-answering": ({"answer": "Ann", "score": 1, "start": 0, "end": 3}, "Ann"),
    "sentence-similarity": ([0.5], "Similarity 0.50"),
    "tabular-classification": (["5"], "5"),
    "image-classification": (SCORES, "cat (80%)"),
    "object-detection": ([{"label": "cat", "score": 0.9, "box": BOX}], "1 × cat"),
    "text-recognition": ([{"generated_text": "EXIT"}], "EXIT"),
    "image-to-text": ([{"generated_text": "a cat"}], "a cat"),
    "visual-question-answering": ([{"answer": "red", "score": 1}], "red"),
    "document-question-answering": ([{"answer": "42", "score": 1, "start": 0, "end": 0}], "42"),
    "image-segmentation": ([SCORES[0] | {"mask": base64.b64encode(png("white")).decode()}], "cat"),
    "image-to-image": (png(), ".png"),
    "image-editing": (png(), ".png"),
    "text-to-image": (png(), ".png"),
    "text-to-video": (b"film", ".mp4"),
    "automatic-speech-recognition": ({"text": "Hello"}, "Hello"),
    "text-to-speech": (wav(), ".wav"),
    "audio-classification": (SCORES, "cat (80%)"),
    "audio-to-audio": (
        [{"blob": base64.b64encode(wav()).decode(), "content-type": "audio/flac", "label": "a"}],
        ".flac",
    ),
}
TEXTS = {"InMessage": "Ann,b\n1,2", "labels": "cat, dog", "language": "German", "question": "Who?", "other": "Bob"}


def expert(task, **inputs):
    texts = {pin: TEXTS[pin] for name in TASKS[task].arguments if (pin := name.replace("text", "InMessage")) in TEXTS}
    return flow({"in": "InputMessage", "it": ("Expert", {"task": task}, texts | inputs)}, "in.Output -> it.Invoke")


async def outcome(bench, task, *files, **inputs):
    return (await started(bench, *files, flow=expert(task, **inputs)).run_recorded()).step(2).outcome


async def test_every_remote_task_follows_the_protocol(bench, inference, home):
    assert REMOTE.keys() == {task.name for task in TASKS.values() if task.remote}
    inference.offer(home, {task: (task, reply) for task, (reply, _) in REMOTE.items()})
    Path("cat.png").write_bytes(png())
    for task, (_, wanted) in REMOTE.items():
        found = await outcome(bench, task, Path("cat.png"), recording())
        assert found.error is None, task
        result = found.outputs["Result"]
        assert (result["text"] or Path(result["file"]["name"]).suffix).startswith(wanted), task
        assert inference.requests[-1][0] == f"/models/org/{task}"
        assert inference.requests[-1][1]["Content-Type"].startswith(("application/json", "image/", "audio/"))


async def test_a_video_comes_through_a_provider(bench, inference, home, monkeypatch):
    from huggingface_hub import constants, hf_api
    from huggingface_hub.inference._providers import PROVIDERS

    inference.offer(home, {"film": ("text-to-video", None)})
    bench.settings_file.change_experts({"address": "", "token_variable": "TOKEN"})
    monkeypatch.setenv("TOKEN", "hf_canary")
    monkeypatch.setattr(constants, "ENDPOINT", inference.url)
    monkeypatch.setattr(hf_api.api, "endpoint", inference.url)
    monkeypatch.setattr(constants, "INFERENCE_PROXY_TEMPLATE", inference.url + "/{provider}")
    monkeypatch.setattr(PROVIDERS["replicate"]["text-to-video"], "base_url", inference.url)
    way = {"status": "live", "providerId": "maker/film", "task": "text-to-video"}
    inference.replies |= {
        "film": {"id": "org/film", "inferenceProviderMapping": {"replicate": way}},
        "predictions": {"output": f"{inference.url}/out.mp4"},
        "out.mp4": b"frames",
    }
    found = await outcome(bench, "text-to-video")
    assert found.error is None
    assert bench.journal.files.content(found.outputs["File"]) == b"frames"


async def test_the_token_is_sent_and_never_recorded(bench, inference, home, monkeypatch):
    bench.settings_file.change_experts({"token_variable": "TOKEN"})
    assert "TOKEN, which is not set" in (await outcome(bench, "text-classification")).error
    monkeypatch.setenv("TOKEN", "hf_canary")
    inference.replies["mood"] = (401, {"error": "Bad token hf_canary"})
    assert "401" in (await outcome(bench, "text-classification")).error
    assert inference.requests[0][1]["Authorization"] == "Bearer hf_canary"
    assert not any(b"hf_canary" in path.read_bytes() for path in home.glob("journal.db*"))


async def test_a_slow_or_senseless_server_fails_the_task(bench, inference):
    inference.replies["painter"] = {"not": "a picture"}
    assert "org/painter failed." in (await outcome(bench, "text-to-image")).error
    bench.settings_file.change_experts({"timeout": 0.2})
    inference.replies["mood"] = lambda _: time.sleep(2)
    assert "did not answer in 0.2 seconds" in (await outcome(bench, "text-classification")).error


async def test_only_a_sound_attached_file_is_sent(bench, inference):
    Path("cat.png").write_bytes(png())
    assert "No image file" in (await outcome(bench, "image-to-text", image=str(Path("cat.png").resolve()))).error
    assert "Attach one" in (await outcome(bench, "image-to-text")).error
    Path("cat.png").write_bytes(png()[:40])
    assert "cat.png: The picture is damaged" in (await outcome(bench, "image-to-text", Path("cat.png"))).error
    assert inference.asked == []


async def test_what_cannot_run_says_how_to_get_it(bench, monkeypatch):
    monkeypatch.setattr(workers, "installed", lambda: False)
    assert "pip install '.[experts]'" in (await outcome(bench, "text-classification")).error
    assert "experts set --remote" in (await outcome(bench, "text-to-image")).error
    monkeypatch.setattr(workers, "installed", lambda: True)
    bench.settings_file.change_experts({"memory_gb": 1})
    assert "memory cap is 1 GB" in (await outcome(bench, "zero-shot-classification")).error


def test_a_fault_in_the_catalogue_names_its_line(home):
    path = ExpertCatalogue(home).editable()
    assert ExpertCatalogue(home).entries() == ExpertCatalogue(home / "none").entries()
    path.write_text('{"id": "a", "task": "Summarization"}\n\n{"id": "b", "task": "sumarization"}\n')
    with pytest.raises(UserError, match=r"Line 3 .*Did you mean 'summarization'"):
        ExpertCatalogue(home).entries()


@pytest.mark.skipif("PROMPTBLOCKS_TEST_DATA" not in os.environ, reason="needs the outside test data")
def test_the_catalogue_of_hugginggpt_reads_unchanged(home):
    (catalogue := ExpertCatalogue(home)).path = Path(os.environ["PROMPTBLOCKS_TEST_DATA"]) / "planning" / "models.jsonl"
    assert len(catalogue.entries()) == 238


def test_refreshing_adds_what_can_run_and_keeps_edits(command, inference, home, monkeypatch):
    plain = {"library_name": "transformers", "safetensors": {"total": 25_000_000, "parameters": {}}, "downloads": 7}
    served = [{"provider": "hf-inference", "status": "live", "providerId": "x", "task": "text-classification"}]
    listed = [
        plain | {"id": "org/coded", "tags": ["custom_code"]},
        plain | {"id": "org/mood", "downloads": 999},
        plain | {"id": "org/new"},
        {"id": "org/served", "inferenceProviderMapping": served},
        plain | {"id": "org/fourth"},
    ]
    inference.replies["models"] = lambda path: (
        listed * (parse_qs(urlsplit(path).query)["pipeline_tag"] == ["text-classification"])
    )
    monkeypatch.setenv("HF_ENDPOINT", inference.url)
    monkeypatch.setenv("HF_HOME", str(home / "hub"))
    assert "Added 2 models" in command("experts", "refresh", "--top", "3").stderr
    found = json.loads(command("experts", "list", "sentiment", "--json").stdout)
    assert [(e["id"], e["downloads"], e["runs"], e["megabytes"], e["description"]) for e in found] == [
        ("org/mood", 999, ["remote"], 0, "Is mood."),
        ("org/new", 7, ["local"], 100, ""),
        ("org/served", 0, ["remote"], 0, ""),
    ]
    before, inference.replies["models"] = (home / "experts.jsonl").read_bytes(), (403, {})
    assert "unchanged" in command("experts", "refresh", status=2).stderr
    assert (home / "experts.jsonl").read_bytes() == before
