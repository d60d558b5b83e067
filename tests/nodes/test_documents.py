import asyncio
import base64
import io
import json
import re
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from acting import error_of
from building import flow
from papers import write_docx, write_pdf, write_photo, write_pptx, write_xlsx
from PIL import Image
from routing import embed_at, embedded_texts
from scripted import Plain, last_message, options_of

from promptblocks.flows.journal.files import MAX_FILE_BYTES
from promptblocks.runtime import time_travel
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.documents.store import Passage
from promptblocks.services.reading import reader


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
    record = await send(bench, "押金是多少?", tmp_path / "a.txt")
    assert "[1] Café “Zoë”\n押金是两个月。" in record.end.output


async def test_unreadable_files_are_named_and_the_others_are_still_read(bench, tmp_path):
    scan, cut, huge, good = (tmp_path / name for name in ("scan.pdf", "cut.docx", "huge.txt", "good.txt"))
    write_pdf(scan, "")
    cut.write_bytes(b"PK\x03\x04word")
    good.write_text("The rent is 900.")
    with huge.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    error = error_of(await send(bench, "", scan, cut))
    assert ("scan.pdf has no text" in error, "cut.docx is damaged" in error) == (True, True)
    record = await send(bench, "", scan, cut, huge, good)
    assert record.end.output == "Indexed good.txt."
    (warning,) = record.step(2).outcome.warnings
    assert [line.split()[0] for line in warning.splitlines()] == ["scan.pdf", "cut.docx", "huge.txt"]
    assert (await time_travel.replay(bench, record).run()).output == record.end.output


@pytest.mark.parametrize(
    ("question", "passage", "source"),
    [
        ("G71 salary?", "[1] # Pay\n| Grade | Salary |\n| --- | --- |\n", "handbook.docx, section Pay"),
        ("Mascot?", "otter", "deck.pptx, slide 3"),
        ("Zoë?", "[1] ## Staff\n| Name | Desk |\n", "book.xlsx, sheet Staff"),
    ],
)
async def test_office_files_are_cited_by_section_slide_and_sheet(bench, endpoint, tmp_path, question, passage, source):
    writers = {"handbook.docx": write_docx, "deck.pptx": write_pptx, "book.xlsx": write_xlsx}
    path = tmp_path / source.partition(",")[0]
    record = await send(bench, question, writers[path.name](path))
    assert passage in endpoint.prompts[-1]
    assert f"Sources consulted:\n[1] {source}" in record.end.output


def test_an_encoding_can_be_named_for_one_file_or_for_all(command, endpoint, tmp_path):
    (tmp_path / "a.txt").write_bytes("Price: £5".encode("cp1252"))
    (tmp_path / "b.txt").write_bytes("Price: €6".encode())
    assert "a.txt is not plain Unicode" in command("run", "documents", "-a", "a.txt").stderr
    assert "Unicode" not in command("run", "documents", "-a", "a.txt", "--encoding", "cp1252").stderr
    command("run", "documents", "-a", "a.txt", "-a", "b.txt", "--encoding", "a.txt=cp1252", "-m", "Price?")
    assert ("£5" in endpoint.prompts[-1], "€6" in endpoint.prompts[-1]) == (True, True)
    assert "Unicode" not in command("documents", "add", "a.txt", "--encoding", "cp1252").stderr
    for wrong, cause in (("rot13", "no encoding 'rot13'"), ("c.txt=utf-8", "c.txt, which is not among")):
        assert cause in command("run", "documents", "-a", "a.txt", "--encoding", wrong, status=2).stderr


@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_the_words_of_a_document_leave_the_disk_while_the_store_is_open(bench, home, how):
    def held():
        return b"".join(path.read_bytes() for path in home.glob("documents*.db*"))

    bench.documents.put("ann", "documents", [Passage(f"The zyzzogeton {n}", "a.txt") for n in range(50)])
    bench.documents.put("ann", "documents", [Passage("The quokka", "b.txt")])
    assert b"zzogeton" in held()
    if how == "deleted":
        bench.documents.delete("ann", "documents", ["a.txt"])
    else:
        bench.documents.put("ann", "documents", [Passage("Nothing", "a.txt")])
    assert (b"zzogeton" in held(), b"a.txt" in held(), b"quokka" in held()) == (False, how == "replaced", True)


async def test_a_file_does_not_wait_for_a_stopped_runs_passages(bench, endpoint, home, monkeypatch, tmp_path):
    embed_at(endpoint, home, monkeypatch)
    bench.reload_settings()
    bench.documents.put("ann", "documents", [Passage(f"Left over {n}", "big.txt") for n in range(100)])
    (tmp_path / "a.txt").write_text("The rent is 900.")
    await send(bench, "", tmp_path / "a.txt")
    embedded = embedded_texts(endpoint)
    assert ("The rent is 900." in embedded, "Left over 0" in embedded) == (True, False)


async def test_stopping_a_run_ends_the_process_that_reads(bench, tmp_path):
    reader.workers.close_idle()
    earlier = psutil.Process().children()

    def readers():
        return [
            each for each in psutil.Process().children() if each not in earlier and "reading.worker" in command_of(each)
        ]

    def command_of(process):
        with suppress(psutil.Error):
            return " ".join(process.cmdline())
        return ""

    (tmp_path / "long.html").write_text("<p>a <b>b</b></p>" * 3_000_000)
    request = bench.conversation("ann").request("", files=bench.journal.files.attach([tmp_path / "long.html"]))
    engine = bench.prepare(open_flow("documents").flow, request)
    running = asyncio.ensure_future(engine.run_recorded())
    while not (found := readers()):
        await asyncio.sleep(0.01)
    engine.stop()
    assert (await running).status == "stopped"
    for _ in range(200):
        await asyncio.sleep(0.01 * bool(command_of(found[0])))
    assert not readers()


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


def taking_notes(body):
    """Takes every question to be about a whole document, has a short context, and keeps the animals it reads of."""
    if options := options_of(body):
        return json.dumps({"type": options[1]})
    if len(text := last_message(body)) > 6500:
        return Plain(400, {"error": {"message": "maximum context length exceeded", "code": "context_length_exceeded"}})
    return " ".join(re.findall("otter|heron|newt", text)) + " and so on." * 40


@pytest.mark.parametrize(("paragraphs", "calls"), [(3, 1), (1300, 20)])
async def test_a_whole_document_reaches_the_answer_whatever_its_length(bench, endpoint, tmp_path, paragraphs, calls):
    endpoint.script = taking_notes
    text = [
        f"Paragraph {number} tells of the river, and of what lives by its banks all year."
        for number in range(paragraphs)
    ]
    text[0], text[paragraphs // 2], text[-1] = "An otter.", "A heron.", "A newt."
    (tmp_path / "river.txt").write_text("\n\n".join(text))
    await send(bench, "", tmp_path / "river.txt")
    record = await send(bench, "What is this about?")
    assert record.end.output.startswith("otter heron newt and so on.")
    assert record.end.output.endswith("Sources consulted:\n[1] river.txt")
    assert calls <= len(endpoint.requests) - 1 < 2 * calls
    assert (await time_travel.replay(bench, record).run()).output == record.end.output


async def test_with_no_document_to_sum_up_the_example_says_so(bench, endpoint, tmp_path):
    endpoint.script = taking_notes
    assert "I found nothing" in (await send(bench, "Summarize this file")).end.output
    (tmp_path / "river.txt").write_text("An otter.")
    await send(bench, "", tmp_path / "river.txt")
    assert "I found nothing" in (await send(bench, "Summarize scan.pdf")).end.output


async def whole(bench, message, *paths, **settings):
    blocks = {"in": "InputMessage", "whole": ("WholeDocument", settings, {"InMessage": message})}
    request = bench.conversation("ann").request("", files=bench.journal.files.attach(paths))
    record = await bench.prepare(flow(blocks, "in.Output -> whole.Invoke"), request).run_recorded()
    return record.step(2).outcome.outputs


async def test_the_document_meant_is_the_one_named_or_else_the_last(bench, tmp_path):
    async def meant(message, *paths):
        return re.findall(r"\] (.*)", (await whole(bench, message, *paths))["Sources"])

    report, lease, a = paths = [tmp_path / name for name in ("report.txt", "flat_lease.txt", "a.txt")]
    for path in paths:
        path.write_text(f"The {path.stem}.")
    assert await meant("Sum it up") == []
    await send(bench, "", report)
    await send(bench, "", lease, a)
    assert await meant("Give a summary") == ["flat_lease.txt", "a.txt"]
    assert await meant("Sum up the Flat Lease") == ["flat_lease.txt"]
    assert await meant("Sum up the report in a.txt") == ["a.txt"]
    assert await meant("总结report") == ["report.txt"]
    assert await meant("Sum up this report", a) == ["a.txt"]
    assert await meant("What does it say of notes.md?", a) == ["a.txt"]
    assert await meant("Sum up scan.pdf") == []
    (unread := tmp_path / "scan.pdf").write_text("no")
    assert await meant("Sum up scan.pdf", unread, a) == []
    await send(bench, "", report)
    assert await meant("Sum it up") == ["report.txt"]


async def test_a_whole_document_has_nothing_twice_and_tells_what_is_left_out(bench, tmp_path):
    sentences, rows = [f"Sentence {n} is here." for n in range(99)], [f"| row {n} | x |" for n in range(99)]
    (tmp_path / "a.md").write_text("\n".join(["# Title", " ".join(sentences), "", "| A | B |", "|-|-|", *rows]))
    await send(bench, "", tmp_path / "a.md")
    ((text,),) = (part.values() for part in (await whole(bench, "?"))["Parts"])
    assert {text.count(each) for each in ["# Title", "| A | B |", *sentences, *rows]} == {1}
    found = await whole(bench, "?", size=700, most=2)
    first, last = (part["text"] for part in found["Parts"])
    assert (sentences[0] in first, rows[-1] in last, "| A | B |" in last) == (True, True, True)
    assert "Only 2 of " in found["Sources"]


def test_the_questions_that_measure_the_example_are_not_among_its_examples():
    lines = (Path(__file__).parents[2] / "benchmarks/data/document-questions.jsonl").read_text("utf-8").splitlines()
    classes = open_flow("documents").flow.blocks["scope"].settings["classes"]
    examples = {example.casefold().strip(".?？。") for each in classes for example in each["examples"]}
    assert not examples & {json.loads(line)["message"].casefold().strip(".?？。") for line in lines}


def test_adding_documents_fails_if_one_is_left_out_and_keeps_the_others(command):
    for name, content in (
        ("a.txt", b"The gate code is 12."),
        ("copy.txt", b"The gate code is 12."),
        ("b.pdf", b"%PDF"),
    ):
        Path(name).write_bytes(content)
    command("documents", "add", "a.txt", "copy.txt")
    assert "Not added: b.pdf." in command("documents", "add", "a.txt", "b.pdf", "--collection", "x", status=1).stderr
    assert command("documents", "list").stdout.count(".txt") == 3
