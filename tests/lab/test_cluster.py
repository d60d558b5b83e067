import json
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest
from acting import http
from building import chain
from dask_cluster import DaskCluster
from invoicing import clerk, invoicing, write_invoice
from labwork import asking, read_csv, write_csv
from scripted import Plain, last_message
from website import Reply, Website

from promptblocks.flows.journal.store import Journal
from promptblocks.services.settings.named_models import save_model
from promptblocks.services.settings.store import ModelSettings, SettingsFile


@pytest.fixture
def cluster(endpoint, tmp_path, monkeypatch):
    """Only the workers know the endpoint and its key."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("PROMPTBLOCKS_MODEL")
    started = DaskCluster(tmp_path / "cluster", WORKER_KEY="sk-CANARY")
    for home in started.homes:
        model = ModelSettings(base_url=endpoint.url, model="m", key_variable="WORKER_KEY", max_in_flight=6)
        save_model(SettingsFile(home), "theirs", model, make_default=True)
    yield started
    started.close()


def numbered(count):
    return write_csv([["message", "expected"], *([f"m{n}", f"echo: m{n}"] for n in range(count))])


@pytest.mark.timeout(600)
def test_every_row_comes_once_and_in_order_though_a_worker_is_killed(cluster, command, endpoint, saved, home, size):
    count, killing = size(400, 10_000), threading.Lock()

    def script(body):
        if len(endpoint.requests) >= count // 2 and killing.acquire(blocking=False):
            cluster.workers[0].kill()
        return f"echo: {last_message(body)}"

    endpoint.script = script
    command(
        "batch", saved(asking()), numbered(count), "-o", "out.csv", "--scheduler", cluster.address, "--concurrency", 5
    )
    rows = read_csv("out.csv")
    assert cluster.workers[0].poll() == -signal.SIGKILL
    assert [row["output"] for row in rows] == [f"echo: m{n}" for n in range(count)]
    assert sorted(run.run for run in Journal(home / "journal.db").runs()) == sorted(row["run"] for row in rows)
    assert count <= len(endpoint.requests) <= count + 5
    assert command("replay", rows[7]["run"]).stdout == "echo: m7\n"
    assert set(endpoint.keys) == {"Bearer sk-CANARY"}
    assert not any(b"CANARY" in path.read_bytes() for path in home.rglob("*.*") if path.is_file())
    assert not list(cluster.homes[0].parent.rglob("journal.db"))


def test_the_limit_on_calls_holds_for_all_workers_and_a_job_goes_on_where_it_was(
    cluster, command, endpoint, saved, tmp_path
):
    at_once, counts, there = [], [], ("--scheduler", cluster.address)

    def counting(body):
        at_once.append(body)
        counts.append(len(at_once))
        time.sleep(0.05)
        at_once.pop()
        return f"echo: {last_message(body)}"

    endpoint.script = counting
    scores = command("eval", saved(asking()), numbered(80), "--model", "theirs", "--json", *there)
    assert (json.loads(scores.stdout)["score"], max(counts)) == (1, 6)
    assert (
        "no model named 'mine'" in command("eval", "flow.json", "rows.csv", "--model", "mine", *there, status=2).stderr
    )

    (tmp_path / "note.txt").write_text("attached")
    twice = saved(chain(first="Basic", second="Basic"))
    arguments = ("batch", twice, numbered(4), "-o", "out.csv", "-a", "note.txt", *there)
    endpoint.script = lambda body: Plain(400, "no") if last_message(body) == "m2!" else f"{last_message(body)}!"
    assert "Row 3: second:" in command(*arguments, status=1).stderr
    endpoint.requests.clear()
    endpoint.reply_with("mended")
    command(*arguments)
    assert (endpoint.prompts, [row["output"] for row in read_csv("out.csv")]) == (
        ["m2!"],
        ["m0!!", "m1!!", "mended", "m3!!"],
    )

    endpoint.script = lambda _: cluster.scheduler.kill() or "too late"
    assert "Start it again" in command(*arguments, "--force", "--restart", status=2).stderr


def test_a_row_that_had_begun_to_act_on_a_lost_worker_does_not_act_again(cluster, command, saved):
    with Website() as site:

        def kill_the_sender(seen):
            next(worker for worker in cluster.workers if connected(worker, site.server_port)).kill()

        site.routes["/pay"] = kill_the_sender
        flow = saved(http(f"{site.url}/pay", method="POST", body="5"))
        arguments = (
            "batch",
            flow,
            numbered(1),
            "-o",
            "out.csv",
            "--scheduler",
            cluster.address,
            "--allow-host",
            site.host,
        )
        assert "A worker was lost" in command(*arguments, status=1).stderr
        assert "It may have happened" in command(*arguments, status=1).stderr
        assert len(site.seen) == 1
        with command.start(*arguments, "--restart") as process:
            assert any("No worker is left" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 1 and "Stopped after 0" in process.stderr.read()


def test_rows_in_flight_when_the_job_is_killed_do_not_act_again_unasked(cluster, command, saved, site):
    arrived = threading.Event()
    site.routes["/pay"] = lambda seen: arrived.set() or site.stall(seen)
    flow = saved(http(f"{site.url}/pay", method="POST", body="5"))
    batch = ("batch", flow, numbered(1), "-o", "out.csv", "--allow-host", site.host)
    with command.start(*batch, "--scheduler", cluster.address) as process:
        came = arrived.wait(60)
        process.kill()
    site.routes["/pay"] = Reply("paid")
    assert came and "lost on a cluster" in command(*batch, status=1).stderr and len(site.seen) == 1
    command(*batch, "--act-again", "--force")
    assert len(site.seen) == 2


def connected(process, port):
    return any(link.raddr and link.raddr.port == port for link in psutil.Process(process.pid).net_connections())


def test_a_folder_is_run_and_written_there_and_an_edit_pays_for_its_block_alone(cluster, command, endpoint, saved):
    endpoint.script = clerk
    for number in range(6):
        write_invoice(f"in/{number}.txt", number)
    Path("kept").mkdir()
    for summary, calls in (("Sum up: {{InMessage}}", 12), ("Shorten: {{InMessage}}", 18)):
        flow = saved(invoicing(summary, write={"path": "book.csv"}))
        command("batch", flow, "in", "-o", "out.csv", "--folder", "kept", "--scheduler", cluster.address)
        assert len(endpoint.requests) == calls
        firms = [[row["company"] for row in read_csv(path)] for path in ("out.csv", "kept/book.csv")]
        assert firms[0] == sorted(firms[1]) == [f"Firm {number}" for number in range(6)]
