"""An endpoint that fails at seeded random moments, in every way that we know of."""

import socket
from collections import Counter
from random import Random

import httpx2
import pytest
from building import chain
from scripted import Plain, Stream, last_message

from promptblocks.common.certificates import trusted_certificates
from promptblocks.runtime import time_travel
from promptblocks.services.models.transport import AiohttpTransport
from promptblocks.services.settings.named_models import save_model
from promptblocks.services.settings.store import ModelSettings

FAULTS = [
    *(Stream(pieces, stall=True) for pieces in ([], ["ha"])),
    *(Stream(pieces, drop=True) for pieces in ([], ["ha"])),
    *(Plain(429, {}, {"Retry-After": "0.01"}), Plain(500, "", {"Retry-After": "0.01"}), Plain(200, {"choices": []})),
    *(Stream(["ha", frame]) for frame in (b"data: {broken\n\n", b"data: [1]\n\n", b'data: {"choices": [3]}\n\n')),
    *(Stream([b"data: \xff\xfe\n\n"]), Stream([b'data: {"choices": []}\n\n'], finish=None)),
    Stream([{"content": 7}]),
]


@pytest.mark.timeout(3600)
async def test_each_fault_fails_clearly_and_a_resume_asks_only_for_what_is_missing(bench, endpoint, size):
    model = ModelSettings(base_url=endpoint.url, model="m", timeout=0.5, retries=1)
    save_model(bench.settings_file, "flaky", model, make_default=False)
    bench.reload_settings()
    document, rng, unused = chain(**dict.fromkeys("abc", ("Basic", {"model": "flaky"}))), Random(0), list(FAULTS)

    def script(body):
        if rng.random() < 0.5:
            return unused.pop() if unused else rng.choice(FAULTS)
        return f"{last_message(body)}+"

    endpoint.script = script
    for number in range(size(8, 200)):
        record = await bench.run(document, str(number))
        while record.status != "done":
            assert record.end.error.message.startswith(f"The model 'flaky' at {endpoint.url} ")
            answered = Counter(last_message(c.start.request) for s in record.steps for c in s.calls if not c.end.error)
            endpoint.requests.clear()
            record = await (await time_travel.resume(bench, record.id)).run_recorded()
            assert not answered & Counter(endpoint.prompts)
        assert record.end.output == f"{number}+++"
    assert not unused


async def test_a_server_that_never_reads_a_large_request_times_out():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        transport = AiohttpTransport(trusted_certificates())
        async with httpx2.AsyncClient(transport=transport, timeout=0.2) as client:
            with pytest.raises(httpx2.TimeoutException):
                await client.post(f"http://127.0.0.1:{deaf.getsockname()[1]}", content=bytes(50_000_000))
