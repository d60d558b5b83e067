import asyncio
from pathlib import Path

import pytest

from promptblocks.common.errors import UserError
from promptblocks.services.workers.pool import WorkerPool
from promptblocks.services.workers.worker import WorkerEndedError


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "helpers"))
    return lambda *arguments, **options: WorkerPool("napping_worker", *arguments, **options)


async def until_gone(workers):
    async with asyncio.timeout(20):
        while workers.pids:
            await asyncio.sleep(0.01)


async def test_a_worker_is_kept_between_requests_and_ends_when_it_has_been_idle(pool):
    workers = pool()
    first, second = [await workers.ask({}, 60, content=b"\n\0" * size) for size in (1, 100_000)]
    assert (first["pid"], first["size"], second["size"]) == (second["pid"], 2, 200_000)
    workers.close_idle()
    impatient = pool(idle_seconds=0.05)
    first = await impatient.ask({}, 60)
    await until_gone(impatient)
    assert (await impatient.ask({}, 60))["pid"] != first["pid"]


async def test_each_way_of_failing_is_told_apart_and_the_next_request_gets_a_new_worker(pool):
    workers = pool()
    with pytest.raises(TimeoutError):
        await workers.ask({"naps": [60], "each": 0.05}, 60)
    with pytest.raises(WorkerEndedError, match="exit status 7"):
        await workers.ask({"exit": 7}, 60)
    with pytest.raises(UserError, match="could not start"):
        await pool("broken").ask({}, 60)
    assert workers.pids == [] and [(await workers.ask({}, 60))["pid"]] == workers.pids
    workers.close_idle()


async def test_cancelling_a_call_ends_its_worker_and_no_other(pool):
    workers = pool()
    doomed, spared = (asyncio.ensure_future(workers.ask({"naps": [seconds]}, 90)) for seconds in (60, 0.5))
    async with asyncio.timeout(30):
        while len(workers.pids) < 2:
            await asyncio.sleep(0.01)
    doomed.cancel()
    assert [(await spared)["pid"]] == workers.pids
    workers.close_idle()
