import base64
import io
import json

import pytest
from acting import error_of
from building import flow, run
from hypothesis import given
from hypothesis import strategies as st
from papers import write_pdf, write_photo
from PIL import Image

from promptblocks.runtime import time_travel
from promptblocks.runtime.flow_files import open_flow


async def send(bench, message, *paths, example="documents", user="ann"):
    request = bench.conversation(user).request(message, files=bench.journal.files.attach(paths))
    return await bench.prepare(open_flow(example).flow, request).run_recorded()


def test_an_answer_cites_the_file_and_page_in_a_later_process(command, endpoint, tmp_path):
    write_pdf(tmp_path / "lease.pdf", "The rent is 900 a month.", "Pets need written consent.")
    (tmp_path / "notes.md").write_text("# Garden\n\nThe hedge is cut in June.")
    assert command("run", "documents", "-a", "lease.pdf", "-a", "notes.md").stdout == "Indexed lease.pdf, notes.md.\n"
    answer = command("run", "documents", "-m", "Are pets allowed?").stdout
    assert "written consent" in endpoint.prompts[-1]
    assert answer.endswith("Sources consulted:\n[1] lease.pdf, page 2\n")
    command("documents", "delete", "lease.pdf")
    assert [source["name"] for source in json.loads(command("documents", "list", "--json").stdout)] == ["notes.md"]


async def test_a_new_version_replaces_the_old_and_other_users_see_neither(bench, endpoint, tmp_path):
    for rent in (900, 950):
        (tmp_path / "lease.txt").write_text(f"The rent is {rent}.")
        record = await send(bench, "What is the rent?", tmp_path / "lease.txt")
    assert ("950" in record.end.output, "900" in record.end.output) == (True, False)
    assert "I found nothing" in (await send(bench, "What is the rent?", user="bob")).end.output
    (tmp_path / "lease.txt").unlink()
    assert (await time_travel.replay(bench, record).run()).output == record.end.output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_text_reads_alike_however_it_was_saved(bench, endpoint, tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("Café “Zoë”\r\n押金是两个月。".encode(encoding))
    record = await send(bench, "押金是多少？", tmp_path / "a.txt")
    assert "[1] Café “Zoë”\n押金是两个月。" in record.end.output


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda path: write_pdf(path, ""), "OCR"),
        ("locked.pdf", lambda path: write_pdf(path, "x", password="p"), "password"),
        ("cut.pdf", lambda path: path.write_bytes(write_pdf(path, "x").read_bytes()[:200]), "cannot be read"),
        ("word.docx", lambda path: path.write_bytes(b"PK\x03\x04word"), "not a text"),
        ("empty.txt", lambda path: path.touch(), "no text"),
    ],
)
async def test_an_unreadable_file_is_named_with_its_cause(bench, tmp_path, name, make, cause):
    make(tmp_path / name)
    error = error_of(await send(bench, "", tmp_path / name))
    assert (name in error, cause in error, bench.documents.sources("ann")) == (True, True, [])


@given(st.text("ab 茶.\n#", max_size=400))
async def test_splitting_loses_no_text_and_keeps_to_the_size(text):
    split = ("SplitDocuments", {"size": 50, "overlap": 0}, {"Documents": text})
    record = await run(flow({"in": "InputMessage", "split": split}, "in.Output -> split.Invoke"))
    parts = [passage["text"] for passage in record.step(2).outcome.outputs["Passages"]]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(len(part) <= 50 for part in parts)


async def test_an_image_reaches_the_model_upright_and_bare_and_goes_with_its_run(bench, endpoint, tmp_path, home):
    endpoint.reply_with("A red square.")
    record = await send(bench, "What is this?", write_photo(tmp_path / "photo.jpg"), example="starter")
    text, picture = endpoint.prompts[0]
    content = base64.b64decode(picture["image_url"]["url"].removeprefix("data:image/jpeg;base64,"))
    assert (text["text"], Image.open(io.BytesIO(content)).size) == ("What is this?", (20, 30))
    assert b"taken at home" not in content
    (kept,) = home.rglob(record.start.request.files[0]["sha256"])
    bench.journal.delete([record.id])
    assert not kept.exists()


async def test_a_damaged_image_is_named(bench, endpoint, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"no image")
    assert "photo.png is damaged" in error_of(await send(bench, "?", tmp_path / "photo.png", example="starter"))
