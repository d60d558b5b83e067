"""A table that keeps itself up to date."""

import asyncio
import os
import time
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from building import until
from invoicing import clerk, invoice_text, invoicing, write_invoice
from labwork import asking, read_csv, write_csv
from scripted import Plain, Stream

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.running.rows import RowOptions
from promptblocks.lab.scoring.case import CaseTurn
from promptblocks.lab.table.source import SourceOptions
from promptblocks.lab.watching import stable_files
from promptblocks.lab.watching.schedule import Schedule, zone_named
from promptblocks.lab.watching.state import WatchLimits
from promptblocks.lab.watching.watcher import Watch, Watcher

BERLIN = ZoneInfo("Europe/Berlin")


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def table(column="file"):
    with suppress(FileNotFoundError):
        return [row[column] for row in read_csv("out.csv")]
    return []


@pytest.fixture
def watching(bench, saved, endpoint, monkeypatch):
    monkeypatch.setattr(stable_files, "QUIET_SECONDS", 0.2)
    endpoint.script = clerk
    Path("in").mkdir()

    @asynccontextmanager
    async def started(document=None, source="in", clock=time.time, **options):
        named = bench.flow_of(FlowFile.open(saved(document or invoicing())))
        watch = Watch(BERLIN, source and Path(source).absolute(), Path("out.csv"), **options)
        watcher = Watcher(bench, lambda: named, watch, RowOptions(concurrency=1), clock=clock)
        watcher.task = asyncio.ensure_future(watcher.run())
        try:
            yield watcher
        finally:
            watcher.stop()
            await watcher.task

    return started


async def test_a_file_is_run_once_it_is_whole_and_found_if_it_came_meanwhile(watching, endpoint):
    async with watching() as watcher:
        with open("in/slow.txt", "w") as copying:
            print(invoice_text(1)[:20], end="", file=copying, flush=True)
            Path("in/page.txt.crdownload").write_text("half")
            write_invoice("in/quick.txt", 2)
            await until(lambda: table() == ["quick.txt"])
            copying.write(invoice_text(1)[20:])
        await until(lambda: table("total") == ["3.5", "2.5"])
        assert watcher.state.last_good_check and len(endpoint.requests) == 4
    os.rename("in/quick.txt", "in/renamed.txt")
    write_invoice("in/later.txt", 3)
    async with watching():
        await until(lambda: table() == ["later.txt", "renamed.txt", "slow.txt"])
    assert len(endpoint.requests) == 6


async def test_a_sheets_new_row_is_run_and_an_open_output_is_written_once_it_is_closed(watching, endpoint):
    now = [time.time()]
    rows = write_csv([["message"], ["one"]])
    async with watching(asking(), rows, clock=lambda: now[0] + time.monotonic()) as watcher:
        await until(lambda: table("message") == ["one"])
        (lock := Path("~$out.csv")).touch()
        write_csv([["message"], ["two"], ["one"]])
        await until(lambda: "open in Excel" in watcher.state.trouble)
        lock.unlink()
        now[0] += 60
        await until(lambda: table("message") == ["two", "one"] and not watcher.state.trouble)
    assert len(endpoint.requests) == 2


async def test_a_second_watcher_is_refused(watching):
    async with watching() as first:
        await until(lambda: first.state.last_good_check)
        with pytest.raises(UserError, match="watched already"):
            async with watching() as second:
                await second.task


async def test_the_daily_cap_holds_over_a_restart_and_no_call_is_lost(watching, endpoint):
    days = [0]
    options = {"limits": WatchLimits(calls=3), "clock": lambda: time.time() + 86_400 * days[0]}
    for number in range(3):
        write_invoice(f"in/{number}.txt", number)
    for _ in range(2):
        async with watching(**options) as watcher:
            await asyncio.sleep(0)
            await until(lambda: "cap of 3 calls" in watcher.state.trouble)
            assert (len(endpoint.requests), table()) == (3, ["0.txt"])
    async with watching(**options) as watcher:
        await asyncio.sleep(0)
        await until(lambda: watcher.state.trouble)
        days[0] = 1
        await until(lambda: len(table()) == 3 and not watcher.state.trouble)
    assert len(endpoint.requests) == 6


async def test_the_cap_on_money_stops_it_too(watching, endpoint, command, bench):
    command("models", "add", "dear", "--url", endpoint.url, "--model", "m", "--price", "1000000/1000000")
    bench.reload_settings()
    write_csv([["message"], ["a"], ["b"], ["c"]])
    async with watching(asking(model="dear"), "rows.csv", limits=WatchLimits(cost=0.5)) as watcher:
        await until(lambda: "$0.5 a day" in watcher.state.trouble)
    assert len(endpoint.requests) == 1


async def test_repeated_failures_stop_it_where_that_is_seen_and_a_restart_goes_on(watching, endpoint, command):
    endpoint.script = lambda _: Plain(400, "no")
    for number in range(4):
        write_invoice(f"in/{number}.txt", number)
    async with watching(limits=WatchLimits(failures=2)) as watcher:
        assert await watcher.task is False
    assert table("status") == ["failed"] * 2 and "2 failures in a row" in Path("out HAS STOPPED.txt").read_text()
    assert "It has stopped" in command("watchers", status=1).stdout
    endpoint.script = clerk
    async with watching(limits=WatchLimits(failures=2)):
        await until(lambda: table("status") == ["done"] * 4)
    assert not Path("out HAS STOPPED.txt").exists()


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 2 * * *", at(2026, 3, 28, 12), [at(2026, 3, 29, 1), at(2026, 3, 30, 0, 30)]),
        ("30 2 * * *", at(2026, 10, 24, 12), [at(2026, 10, 25, 0, 30), at(2026, 10, 26, 1, 30)]),
        ("30 2 * * *", at(2026, 10, 25, 1, 10), [at(2026, 10, 26, 1, 30), at(2026, 10, 27, 1, 30)]),
        ("0 * * * *", at(2026, 10, 24, 23, 30), [at(2026, 10, 25, 0), at(2026, 10, 25, 1)]),
        ("0 7 * * *", at(2026, 3, 28, 0), [at(2026, 3, 28, 6), at(2026, 3, 29, 5)]),
    ],
)
def test_a_schedule_is_right_across_both_changes_of_the_clock(cron, start, times):
    schedule, last, fired = Schedule(cron, BERLIN), start, []
    assert [each.timestamp() for each in schedule.after(start, 2)] == times
    for now in range(int(start), int(times[1]) + 600, 600):
        if come := schedule.due(last, now):
            last, fired = now, [*fired, come.timestamp()]
    assert fired == times


def test_a_bad_schedule_or_zone_is_named():
    for make, told in ((lambda: Schedule("0 25 * * *", BERLIN), "bad hour"), (lambda: zone_named("Berlin"), "Europe/")):
        with pytest.raises(UserError, match=told):
            make()


async def test_a_schedule_catches_up_once_and_never_overlaps_itself(watching, endpoint):
    now, running, most = [at(2026, 5, 1, 0, 30)], [], []

    def sleep_meanwhile():
        running.append(1)
        most.append(len(running))
        now[0] += 3 * 3600 * (len(most) == 1)
        time.sleep(0.6)
        running.pop()

    endpoint.script = lambda _: Stream([sleep_meanwhile, "ok"])
    options = {
        "source": None,
        "schedule": Schedule("0 * * * *", BERLIN),
        "reading": SourceOptions(given=CaseTurn("Report")),
    }
    async with watching(asking(), clock=lambda: now[0], **options) as watcher:
        await until(lambda: watcher.state.next_times)
        assert (watcher.state.next_times[0], endpoint.requests) == ("2026-05-01 03:00 CEST", [])
        now[0] += 3600
        await until(lambda: len(table("time")) == 2)
    now[0] += 30 * 86_400
    async with watching(asking(), clock=lambda: now[0], **options):
        await until(lambda: len(table("time")) == 3)
    assert table("time") == ["2026-05-01 03:00 CEST", "2026-05-01 06:00 CEST", "2026-05-31 06:00 CEST"]
    assert most == [1, 1, 1]


def test_the_command_shows_its_zone_and_next_times_and_ends_cleanly(command, saved, endpoint):
    assert "--schedule" in command("watch", saved(asking()), status=2).stderr
    arguments = ("--schedule", "* * * * * *", "--zone", "Asia/Tokyo", "-m", "hi", "-o", "out.csv")
    with command.start("watch", "flow.json", *arguments) as process:
        first = process.stderr.readline()
        assert "done" in process.stderr.readline() and "Asia/Tokyo. Next at" in first and "JST" in first
        process.terminate()
        assert process.wait() == 0
    assert table("output")[0] == "echo: hi"
