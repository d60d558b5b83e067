import random
import shutil

import gguf
import numpy as np
import pytest
from hubs import repository_of, tiny_weights

from promptblocks.services.models.chat import ModelError
from promptblocks.services.models.embedded import fetch as fetching
from promptblocks.services.models.embedded import model_file, shipped
from promptblocks.services.models.embedded.download import download
from promptblocks.services.models.embedded.fetch import fetch
from promptblocks.services.models.embedded.model_file import ModelFile
from promptblocks.services.models.embedded.process import LocalServer
from promptblocks.services.models.embedded.shipped import Shipped
from promptblocks.services.models.profile import Profile

READY = {"ready.gguf": random.Random(0).randbytes(300_000)}
WEIGHTS, TENSORS = tiny_weights()
MODEL = Shipped("Tiny", "tiny.gguf", 300_000, repository_of(WEIGHTS), "Q4_0", "smollm", repository_of(READY))


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "model_cache", lambda: tmp_path / "cache")


def test_the_ready_made_file_is_taken_and_its_size_is_said_first(hub):
    hub.files, told = READY | WEIGHTS, []
    path = fetch(MODEL, lambda progress: told.append((progress.done, progress.total, len(hub.asked))))
    assert (path.read_bytes(), hub.asked, told[0]) == (READY["ready.gguf"], [("ready.gguf", 0)], (0, 300_000, 0))
    assert not MODEL.is_begun


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_download_goes_on_where_it_stopped_and_takes_no_other_way(hub, ranges):
    hub.files, hub.cut_at, hub.ranges = READY | WEIGHTS, 100_000, ranges
    with pytest.raises(ModelError, match="What has arrived is kept"):
        fetch(MODEL, lambda _: None)
    assert (MODEL.path.exists(), MODEL.is_begun) == (False, True)
    hub.cut_at = None
    assert (fetch(MODEL, lambda _: None).read_bytes(), hub.asked[-1]) == (
        READY["ready.gguf"],
        ("ready.gguf", 100_000 * ranges),
    )


def test_a_damaged_download_is_thrown_away(hub, tmp_path):
    hub.files = {"ready.gguf": READY["ready.gguf"][::-1]}
    with pytest.raises(ModelError, match="damaged"):
        download(MODEL.ready_made, tmp_path / "here", "it", lambda _: None)
    assert list((tmp_path / "here").iterdir()) == []


def test_where_the_file_is_refused_the_weights_are_converted(hub):
    hub.files = WEIGHTS
    read = {tensor.name: tensor for tensor in gguf.GGUFReader(fetch(MODEL, lambda _: None)).tensors}
    values = {name: gguf.dequantize(tensor.data, tensor.tensor_type) for name, tensor in read.items()}
    halves = TENSORS["model.layers.0.self_attn.q_proj.weight"].reshape(2, 2, 16, 64)
    assert np.allclose(values["blk.0.attn_q.weight"], halves.swapaxes(1, 2).reshape(64, 64), atol=1)
    assert np.allclose(values["token_embd.weight"], TENSORS["model.embed_tokens.weight"], atol=0.1)
    assert np.array_equal(values["output_norm.weight"], TENSORS["model.norm.weight"])
    assert read["blk.0.ffn_up.weight"].tensor_type == gguf.GGMLQuantizationType.Q4_0


def test_an_interrupted_conversion_goes_on_at_its_tensor(hub):
    hub.files, later = WEIGHTS, []
    whole = fetch(MODEL, lambda _: None).read_bytes()
    MODEL.path.unlink()

    def interrupt(progress):
        if progress.stage.startswith("Preparing") and progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(MODEL, interrupt)
    with (MODEL.download_folder / "converted.gguf").open("ab") as draft:
        draft.write(b"half a tensor")
    assert fetch(MODEL, later.append).read_bytes() == whole
    assert [progress.done for progress in later if progress.stage.startswith("Preparing")] == [2, 3]


def test_with_too_little_disk_or_memory_nothing_is_downloaded(hub, monkeypatch, tmp_path):
    hub.files = READY
    too_large = MODEL.ready_made.files[0]._replace(size=2 * shutil.disk_usage(tmp_path).total)
    with pytest.raises(ModelError, match="GB of room in"):
        fetch(MODEL._replace(ready_made=MODEL.ready_made._replace(files=(too_large,))), lambda _: None)
    monkeypatch.setattr(fetching, "total_memory", lambda: 100_000)
    with pytest.raises(ModelError, match=r"of memory.*embedded-small"):
        fetch(MODEL, lambda _: None)
    assert (hub.asked, MODEL.is_begun) == ([], False)


@pytest.mark.parametrize(
    ("template", "profile"),
    [
        ("{{ messages }}", Profile(2048, tools=False, images=False, reasoning=False)),
        ("{{ tools }}{{ enable_thinking }}", Profile(2048, tools=True, images=False, reasoning=True)),
    ],
)
def test_a_files_profile_is_read_from_it(hub, template, profile):
    hub.files = tiny_weights(template)[0]
    path = fetch(MODEL._replace(weights=repository_of(hub.files)), lambda _: None)
    assert ModelFile.read(path).profile == profile


@pytest.mark.parametrize(("gigabytes", "context"), [(2, 4096), (16, 28_672), (64, 65_536)])
def test_the_context_is_the_models_own_as_far_as_the_memory_allows(monkeypatch, gigabytes, context):
    monkeypatch.setattr(model_file, "total_memory", lambda: gigabytes * 2**30)
    assert ModelFile(65_536, 73_728, "").profile.context == context


@pytest.mark.parametrize(
    ("content", "words"), [(None, "No such file"), (b"text", "not a GGUF"), (b"GGUF\3\0\0\0", "cut off")]
)
async def test_a_bad_model_file_is_a_message_and_not_a_crash(tmp_path, content, words):
    if content:
        (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=words):
        await LocalServer(tmp_path / "bad.gguf", lambda _: None).address()


async def test_a_file_that_llama_cpp_cannot_load_is_a_message_too(hub):
    hub.files = WEIGHTS
    with pytest.raises(ModelError, match=r"llama\.cpp"):
        await LocalServer(fetch(MODEL, lambda _: None), lambda _: None).address()
