"""The same work on other engines. SQLite is in WAL mode with synchronous=NORMAL for all, as ours is."""

import asyncio
import operator
import sqlite3
import time
from collections.abc import Awaitable, Callable
from itertools import pairwise
from typing import Annotated, Any, TypedDict

from sides import Figures


def tuned(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")
    return connection


def a_step(count_to: Callable[[int], int], steps: int) -> Figures:
    count_to(100)
    start = time.perf_counter()
    assert count_to(steps) == steps
    return {"us": 1e6 * (time.perf_counter() - start) / steps}


class Count(TypedDict):
    count: int
    limit: int


def langgraph_loop(steps: int) -> Figures:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(Count).add_node("add", lambda state: {"count": state["count"] + 1}).add_edge(START, "add")
    graph.add_conditional_edges("add", lambda state: END if state["count"] >= state["limit"] else "add")
    app = graph.compile(checkpointer=SqliteSaver(tuned(sqlite3.connect("peer.db", check_same_thread=False))))

    def count_to(limit: int) -> int:
        settings = {"recursion_limit": limit + 10, "configurable": {"thread_id": str(limit)}}
        return app.invoke({"count": 0, "limit": limit}, settings, durability="async")["count"]

    return a_step(count_to, steps)


def burr_loop(steps: int) -> Figures:
    from burr.core import ApplicationBuilder, Condition, Result, State, action, default
    from burr.core.persistence import SQLitePersister

    @action(reads=["count"], writes=["count"])
    def add(state: State) -> State:
        return state.update(count=state["count"] + 1)

    persister = SQLitePersister.from_values("peer.db")
    tuned(persister.connection)
    persister.initialize()

    def count_to(limit: int) -> int:
        going_on = Condition.lmda(lambda state: state["count"] < limit, ["count"])
        builder = ApplicationBuilder().with_actions(add=add, done=Result("count")).with_state(count=0)
        builder = builder.with_transitions(("add", "add", going_on), ("add", "done", default)).with_entrypoint("add")
        return builder.with_state_persister(persister).build().run(halt_after=["done"])[2]["count"]

    return a_step(count_to, steps)


def pydantic_graph_loop(steps: int) -> Figures:
    """It has no SQLite persistence, so it runs with none."""
    from pydantic_graph import GraphBuilder, StepContext

    def count_to(limit: int) -> int:
        builder = GraphBuilder(input_type=int, output_type=int)

        @builder.step
        async def add(context: StepContext[None, None, int]) -> int:
            return context.inputs + 1

        choice = builder.decision().branch(builder.match(int, matches=lambda count: count < limit).to(add))
        choice = choice.branch(builder.match(int).to(builder.end_node))
        builder.add(builder.edge_from(builder.start_node).to(add), builder.edge_from(add).to(choice))
        return asyncio.run(builder.build().run(inputs=0))

    return a_step(count_to, steps)


def caller(url: str) -> Callable[[float], Awaitable[str]]:
    """The same client as ours, streaming plain dictionaries as ours does."""
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="none")

    async def call(seconds: float) -> str:
        body = {"model": "scripted", "messages": [{"role": "user", "content": f"{seconds} 1"}], "stream": True}
        kind = openai.AsyncStream[object]
        async with await client.post(
            "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=kind
        ) as stream:
            return "".join([frame["choices"][0]["delta"].get("content", "") async for frame in stream])

    return call


async def best_of_three(work: Callable[[], Awaitable[Any]]) -> Figures:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        await work()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times[1:])}


async def gather_branches(url: str, shape: list[list[float]]) -> Figures:
    call = caller(url)

    async def branch(parts: list[float]) -> list[str]:
        return [await call(seconds) for seconds in parts]

    return await best_of_three(lambda: asyncio.gather(*map(branch, shape)))


class Replies(TypedDict):
    replies: Annotated[list[str], operator.add]


async def langgraph_branches(url: str, shape: list[list[float]]) -> Figures:
    """A branch of several calls is a subgraph, as its nodes would else wait for those of the others."""
    from langgraph.graph import START, StateGraph

    call, whole = caller(url), StateGraph(Replies)

    def node(seconds: float) -> Callable[[Replies], Awaitable[Replies]]:
        async def ask(_: Replies) -> Replies:
            return {"replies": [await call(seconds)]}

        return ask

    for number, parts in enumerate(shape):
        branch = StateGraph(Replies).add_sequence([(str(i), node(s)) for i, s in enumerate(parts)]).add_edge(START, "0")
        whole.add_node(str(number), branch.compile() if parts[1:] else node(parts[0])).add_edge(START, str(number))
    app = whole.compile()
    return await best_of_three(lambda: app.ainvoke({"replies": []}))


async def pydantic_graph_branches(url: str, shape: list[list[float]]) -> Figures:
    from pydantic_graph import GraphBuilder, reduce_list_append

    call, builder = caller(url), GraphBuilder(output_type=list)
    join, firsts = builder.join(reduce_list_append, initial_factory=list), []
    for number, parts in enumerate(shape):
        steps = [builder.step(lambda _, s=s: call(s), node_id=f"{number}_{i}") for i, s in enumerate(parts)]
        builder.add(*(builder.edge_from(a).to(b) for a, b in pairwise([*steps, join])))
        firsts.append(steps[0])
    builder.add(builder.edge_from(builder.start_node).to(*firsts), builder.edge_from(join).to(builder.end_node))
    return await best_of_three(builder.build().run)


LANGGRAPH_RUN = """
from langgraph.graph import START, StateGraph
graph = StateGraph(dict).add_node("say", lambda state: state).add_edge(START, "say")
print(graph.compile().invoke({"text": "hi"}))
"""
