"""A batch does each row's action once, however it is started again."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from acting import approval
from building import flow
from hypothesis import given
from hypothesis import strategies as st
from labwork import asking, read_csv, write_csv
from website import Reply

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.journal.row_tries import RowTry
from promptblocks.lab.dataset.table import Dataset
from promptblocks.lab.running.rows import RowOptions
from promptblocks.lab.table.batch import Batch
from promptblocks.lab.table.export import export
from promptblocks.lab.table.matching import Match, cells_of, match_rows
from promptblocks.lab.table.results import Results
from promptblocks.lab.table.source import of_dataset


def posting(site, *bodies, reply="Sent.", fields=(), name="Mailer"):
    """It posts each body in turn. A body may read the message, and the fields."""
    bodies = bodies or ("{{who}}",)
    posts = {
        f"post{n}": ("HTTP", {"url": f"{site.url}/send", "method": "POST", "body": body, "body_type": "text"})
        for n, body in enumerate(bodies)
    }
    names, sources = ["in", *posts, "out"], {"who": "OutMessage"} | {field: field for field in fields}
    wires = [
        f"in.{pin} -> post{n}.{key}" for n, body in enumerate(bodies) for key, pin in sources.items() if key in body
    ]
    entry = ("InputMessage", {"fields": [{"name": field} for field in fields]})
    events = ",".join(f"{a}.Output -> {b}.Invoke" for a, b in pairwise(names))
    return flow({"in": entry, **posts, "out": ("OutMessage", {"text": reply})}, events, ",".join(wires), name=name)


@pytest.fixture
def batch(bench, site, tmp_path):
    """Runs one, and gives its status and what it sent. `decide` answers its question."""
    bench.access.allow([site.host])
    site.routes["/send"] = lambda seen: Reply("no", 400) if "bad" in seen.body else Reply(f"got {seen.body}")

    async def run(document, rows, columns=("message",), decide=None, name="rows.csv", **options):
        async def on_repeat(doubt):
            run.doubts.append(doubt)
            return decide

        site.seen.clear()
        run.doubts = []
        table = Dataset(list(columns), [dict(zip(columns, row.split(","), strict=True)) for row in rows], name)
        named = bench.flow_of(FlowFile.create(tmp_path / "flow.json", document))
        options = RowOptions(concurrency=1, on_repeat=on_repeat, **options)
        results = Results(bench, named, of_dataset(bench, named, table), options)
        await (work := Batch(results)).run()
        await export(results, Path("out.csv"))
        return work.status, [seen.body for seen in site.seen]

    return run


def test_a_mended_row_alone_is_sent_and_an_edit_needs_a_flag(command, saved, site):
    site.routes["/send"] = lambda seen: Reply("no", 500) if seen.body == "cyy" else Reply()

    def sent(names, *flags, status=0):
        site.seen.clear()
        rows = write_csv([["message"], *([name] for name in names.split())])
        told = command("batch", "flow.json", rows, "-o", "out.csv", "--allow-host", site.host, *flags, status=status)
        return sorted(seen.body for seen in site.seen), told.stderr

    saved(posting(site))
    assert sent("ann bob cyy", status=1)[0] == ["ann", "bob", "cyy"]
    posts, told = sent("ann bob cy", "--force")
    assert posts == ["cy"] and "2 rows kept the result" in told
    assert [row["status"] for row in read_csv("out.csv")] == ["done"] * 3
    saved(posting(site, "Dear {{who}}"))
    posts, told = sent("ann bob cy", "--force", status=1)
    assert not posts and "--act-again" in told and "/send ann" in told
    assert sent("ann bob cy", "--act-again")[0] == ["Dear ann", "Dear bob", "Dear cy"]
    assert sent("ann", "--force", "--restart")[0] == ["Dear ann"]


async def test_a_row_is_known_wherever_it_stands_and_equal_rows_are_each_run(batch, site):
    assert await batch(posting(site), ["ann", "bob", "ann"]) == ("done", ["ann", "bob", "ann"])
    assert await batch(posting(site), ["cy", "bob", "ann", "ann", "ann"], name="b.csv") == ("done", ["cy", "ann"])
    assert await batch(posting(site), ["x,bob"], ("note", "Message")) == ("done", [])
    assert await batch(posting(site).changed(name="New", layout={"in": (5, 5)}), ["bob"]) == ("done", [])


async def test_after_an_edit_the_same_action_is_reused_and_a_further_one_is_sent(batch, site):
    await batch(posting(site), ["ann"])
    assert await batch(posting(site, reply="Gone.", name="Renamed"), ["ann"]) == ("done", [])
    assert read_csv("out.csv")[0]["output"] == "Gone."
    assert await batch(posting(site, "{{who}}", "log {{who}}"), ["ann"]) == ("done", ["log ann"])
    assert not batch.doubts


async def test_a_changed_action_waits_for_one_answer_that_holds_for_all_rows(batch, site):
    await batch(posting(site), ["ann", "bob"])
    edited, rows, columns = posting(site, "{{who}} {{tone}}", fields=["tone"]), ["ann,a", "bob,b"], ("message", "tone")
    assert await batch(edited, [*rows, "cy,c"], columns) == ("failed", ["cy c"])
    assert await batch(edited, rows, columns, "done") == ("done", []) and len(batch.doubts) == 1
    assert await batch(posting(site), ["ann", "bob"]) == ("done", []) and not batch.doubts


async def test_a_row_that_differs_only_where_the_flow_does_not_read_is_asked_about(batch, site):
    columns = ("message", "month")
    await batch(posting(site), ["ann,May"], columns)
    assert await batch(posting(site), ["ann,May", "ann,June"], columns) == ("done", ["ann"])
    assert await batch(posting(site), ["ann,July"], columns) == ("failed", [])
    assert await batch(posting(site), ["ann,July"], columns, "again") == ("done", ["ann"])
    assert await batch(posting(site), ["ann,May", "ann,June", "ann,July"], columns) == ("done", [])


async def test_a_mended_row_does_not_repeat_what_it_had_done_before_it_failed(batch, site):
    document, columns = posting(site, "open {{who}}", "bill {{sum}}", fields=["sum"]), ("message", "sum")
    assert await batch(document, ["ann,bad"], columns) == ("failed", ["open ann", "bill bad"])
    assert await batch(document, ["bob,1", "ann,2"], columns) == ("done", ["open bob", "bill 1", "bill 2"])


async def test_an_action_in_doubt_is_not_sent_by_a_rerun_or_an_edit(batch, site):
    site.routes["/send"] = Reply("late", 504)
    await batch(posting(site), ["ann"])
    assert await batch(posting(site), ["ann"], decide="again") == ("failed", [])
    assert await batch(posting(site, reply="Gone."), ["ann"]) == ("failed", []) and batch.doubts


async def test_pruning_the_runs_does_not_make_a_row_act_again(batch, bench, site):
    await batch(posting(site), ["ann"])
    bench.journal.prune()
    assert await batch(posting(site), ["ann"]) == ("failed", []) and "deleted" in batch.doubts[0]
    assert await batch(posting(site), ["ann"], restart=True) == ("done", ["ann"])


async def test_a_row_is_run_again_only_for_a_model_that_it_asked(batch, site, endpoint, monkeypatch):
    for model in ("one", "one", "two"):
        monkeypatch.setenv("PROMPTBLOCKS_MODEL", model)
        await batch(asking(), ["hello"])
        assert (await batch(posting(site), ["ann"]))[0] == "done" and not batch.doubts
    assert [body["model"] for body in endpoint.requests] == ["one", "two"]


async def test_a_long_number_that_a_spreadsheet_has_rounded_is_not_sent(batch, site):
    assert await batch(posting(site), ["9.12346E+18", "ann"]) == ("failed", ["ann"])
    assert "Write out its digits" in read_csv("out.csv")[0]["error"]


def test_a_batch_that_waits_exits_with_3_and_takes_up_the_answer(command, saved):
    arguments = ("batch", saved(approval()), write_csv([["message"], ["it"]]), "-o", "out.csv")
    command(*arguments, status=3)
    command("resume", read_csv("out.csv")[0]["run"], "--answer", "ask=yes")
    command(*arguments)
    assert read_csv("out.csv")[0]["output"] == "sent"


@given(*[st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), min_size=1, max_size=8)] * 2)
def test_each_row_gets_a_key_of_its_own_and_as_many_old_ones_as_are_equal(first, second):
    def matched(rows, earlier):
        found = [Match(cells_of(dict(zip("mn", row, strict=True)), "mn"), row[0]) for row in rows]
        match_rows(found, earlier, [], "flow")
        return found

    before = matched(first, [])
    after = matched(second, [RowTry(m.row, "", "", "", "", m.given, json.dumps(m.cells), False) for m in before])
    assert len({match.row for match in after}) == len(second)
    kept = sum(min(first.count(row), second.count(row)) for row in set(second))
    assert len({match.row for match in after} & {match.row for match in before}) == kept
