import asyncio

import pytest
from building import flow, run
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.nodes.documents.chunking import Cutter


def splitting(documents, **settings):
    return flow(
        {"in": "InputMessage", "split": ("SplitDocuments", settings, {"Documents": documents})},
        "in.Output -> split.Invoke",
    )


async def split(text, source="", **settings):
    record = await run(splitting({"text": text, "source": source}, **settings))
    return [passage["text"] for passage in record.step(2).outcome.outputs["Passages"]]


@given(st.text("ab 茶.\n#", max_size=400), st.integers(1, 12))
async def test_splitting_loses_no_text_and_keeps_to_the_size(text, times):
    parts = await split(text * times, size=50, overlap=0)
    assert "".join("".join(parts).split()) == "".join((text * times).split())
    assert all(len(part) <= 50 for part in parts)


LINES = ["# W", "## W W", "### W", "W W.", "", "| W | W |", "|---|---|", "W,W", '"W', "```", "---", "W " * 30, "| | |"]


@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=30), st.sampled_from(["markdown", "rows", ""]))
def test_every_word_is_in_a_passage_whatever_the_outline(lines, form):
    pieces = "\n".join([*lines, "W"]).split("W")
    words = [f"w{number}x" for number in range(len(pieces) - 1)]
    text = "".join(piece + word for piece, word in zip(pieces, words, strict=False))
    passages = [passage for passage, _ in Cutter(60, 10).cut(text, form)]
    assert all(len(passage) <= 60 for passage in passages)
    assert [word for word in words if word not in " ".join(passages)] == []


async def test_rows_come_whole_under_their_header_and_headings():
    rows = [f"| {number} | part {number} |" for number in range(200)]
    table = "\n".join(["|  Id  |  Name |", "|:--|--:|", *rows])
    *parts, last = await split(f"Stock\n=====\n\n## Bolts\n\n{table}\n\n## Care\n```\n# oil\n```", "a.md")
    above = "# Stock\n## Bolts\n| Id | Name |\n| --- | --- |\n"
    assert all(part.startswith(above) for part in parts)
    assert [row for part in parts for row in part.removeprefix(above).split("\n")] == rows
    assert last == "# Stock\n## Care\n```\n# oil\n```"


@pytest.mark.parametrize(("rows", "passages"), [(5, 1), (200, 100)])
async def test_the_limit_on_rows_leaves_a_short_table_whole(rows, passages):
    assert len(await split("Id,Name\n" + "1,bolt\n" * rows, "a.csv", rows=2)) == passages


async def test_a_row_too_wide_for_its_header_names_each_column():
    lines = [["Who", *(f"Month {n}" for n in range(99))], ["Ann", *map(str, range(99))]]
    parts = await split("Hours;;\n" + "\n".join(map(";".join, lines)), "a.csv")
    assert (parts[0].strip(), parts[-1][:9], parts[-1][-12:]) == ("Hours", "Who: Ann\n", "Month 98: 98")


@pytest.mark.parametrize(("source", "starts"), [("a.md", True), ("a.py", False)])
async def test_only_markdown_has_headings(source, starts):
    assert (await split("# Leave\n\n" + "A sentence. " * 99, source))[-1].startswith("# Leave\n") == starts


async def test_a_long_split_can_be_stopped(bench):
    engine = bench.prepare(splitting("word " * 400_000), bench.conversation("ann").request(""))
    running = asyncio.ensure_future(engine.run_recorded())
    while 2 not in engine.running and not running.done():
        await asyncio.sleep(0)
    engine.stop()
    assert (await running).step(2).status == "stopped"
