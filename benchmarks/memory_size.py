"""A lookup among 100,000 facts beside one among 100, with the built-in embedding model.

    python benchmarks/memory_size.py [FACTS]

The time leaves out the question's own embedding, which is model time.
"""

import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from promptblocks.runtime.workspace import Workspace
from promptblocks.services.search.hybrid import QueryEmbedding

THINGS = ["key", "book", "lamp", "coat", "ticket", "drill", "scarf", "letter", "charger", "mug"]
FORMS = ["The {} {} is in the shed.", "I lent Ada {} {} yesterday.", "I like {} {}.", "We paid for {} {} last week."]
NEEDLE = "My brother keeps goats near Cork."
QUESTIONS = [
    *("Which animals does my brother have?", "What did I do yesterday?", "What do I like?", "What is my shoe size?"),
    *(f"Where is the {thing} 12?" for thing in THINGS[:3]),
    *(f"Who has my {thing}?" for thing in THINGS[:3]),
]


async def measure(workspace: Workspace, total: int) -> float:
    user, order, now, store = str(total), Random(0), datetime.now().astimezone(), workspace.memory
    texts = [NEEDLE, *(order.choice(FORMS).format(order.choice(THINGS), n) for n in range(total - 1))]
    store.add_all(user, [(text, "memo", now - timedelta(minutes=20 * (total - n))) for n, text in enumerate(texts)])
    embedder = await workspace.models.embedder()
    assert embedder is not None
    await store.search.embed_new(user, embedder)
    times, lengths, found = [], [], False
    for text in itertools.chain.from_iterable([QUESTIONS] * 5):
        meaning = await QueryEmbedding.of(embedder, text)
        start = time.perf_counter()
        await store.search.embed_new(user, embedder)
        facts = store.best(user, text, 40, meaning).facts
        times.append(1000 * (time.perf_counter() - start))
        lengths.append(len(facts))
        found |= any(fact.text == NEEDLE for fact in facts)
    median = statistics.median(times)
    print(f"{total:,} facts: median {median:.1f} ms, slowest {max(times):.1f} ms, at most {max(lengths)} recalled")
    print(f"  the oldest fact was {'found' if found else 'missed'}")
    return median


async def main(total: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(Path(home))
        try:
            small, large = await measure(workspace, 100), await measure(workspace, total)
            print(f"ratio {large / small:.1f}")
        finally:
            await workspace.close()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000))
