import asyncio
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from building import chain, counting_loop, each, essence, flow, order, until
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Stream

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.outcome import Outcome
from promptblocks.flows.editing import edits
from promptblocks.flows.engine.events import StepEnded, StepStarted
from promptblocks.flows.engine.record import Charge, RunSummary
from promptblocks.nodes.data.text import SplitText
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes
from promptblocks.runtime.compare import compare, parting, word_difference
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.prices import cost_of

DELAY = st.sampled_from([0, 0, 0.001, 0.004])
LEAF = st.one_of(
    st.builds(lambda s, n: ("Act", {"seconds": s, "times": n}), DELAY, st.integers(1, 2)),
    st.builds(lambda s: ("Timer", {"seconds": s}), DELAY),
    st.sampled_from([("Dice", {}), ("Basic", {})]),
)
SHAPE = st.recursive(
    LEAF,
    lambda inner: (
        st.tuples(st.sampled_from(["then", "join", "race"]), inner, inner)
        | st.tuples(st.sampled_from(["loop", "child"]), inner)
    ),
    max_leaves=6,
)


def build(shape):
    """A flow of sequences, joins, unjoined branches, loops and child flows."""
    blocks, events, data = {"in": "InputMessage"}, [], []

    def add(*spec):
        blocks[name := f"b{len(blocks)}"] = spec
        return name

    def lay(shape, before):
        kind = shape[0]
        if kind == "then":
            return lay(shape[2], lay(shape[1], before))
        if kind in ("join", "race"):
            meet = add("E_REND" if kind == "join" else "E_MERGE")
            events.extend([f"{lay(shape[1], before)} -> {meet}.EI1", f"{lay(shape[2], before)} -> {meet}.EI2"])
            return f"{meet}.EO"
        if kind == "loop":
            count, done = add("E_CTU", {}, {"PV": 2}), add("E_SWITCH")
            events.extend(
                [
                    f"{before} -> {count}.CU",
                    f"{lay(shape[1], count + '.CUO')} -> {done}.EI",
                    f"{done}.EO0 -> {count}.CU",
                ]
            )
            data.append(f"{count}.Q -> {done}.G")
            return f"{done}.EO1"
        writer = next(name for name in reversed(blocks) if name == "in" or blocks[name][0] in ("Act", "Timer"))
        name = add(*(each(build(shape[1]), split=";") if kind == "child" else shape))
        events.append(f"{before} -> {name}.Invoke")
        data.append(f"{writer}.OutMessage -> {name}.InMessage")
        return f"{name}.Output"

    events.append(f"{lay(shape, 'in.Output')} -> out.Invoke")
    return flow(blocks | {"out": ("OutMessage", {}, {"InMessage": "end"})}, ",".join(events), ",".join(data))


def finished_effects(record):
    return {(s.number, p): e.end for s in record.steps for p, e in s.effects.items() if e.end}


@settings(max_examples=60)
@given(SHAPE, st.integers(1, 40))
def test_random_flows_replay_resume_and_fork_without_repeating_an_effect(endpoint, open_bench, shape, cut):
    async def trial(bench):
        document = build(shape)
        whole = await bench.run(document, "a;b")
        assert whole.status == "done"
        calls, acts = len(endpoint.requests), len(bench.world.acts)
        replayed = await time_travel.replay(bench, bench.journal.load(whole.id)).run_recorded()
        assert (replayed.status, essence(replayed)) == ("done", essence(whole))
        assert (len(endpoint.requests), len(bench.world.acts)) == (calls, acts)

        number = 1 + cut % len(whole.steps)
        forked = await (await time_travel.fork(bench, whole, number, Changes())).run_recorded()
        kept = [s.number for s in whole.steps if s.end.tick < whole.step(number).start.tick]
        assert (forked.status, order(forked)[:number]) == ("done", order(whole)[:number])
        assert [essence(forked)[n - 1] for n in kept] == [essence(whole)[n - 1] for n in kept]
        assert not any(act[2] < number for act in bench.world.acts[acts:])

        bench.world.acts.clear()
        running, moments = bench.start(document, "a;b"), iter(range(1 + cut % (2 * len(whole.steps) - 1)))
        running.listeners.append(
            lambda e: isinstance(e, StepStarted | StepEnded) and next(moments, None) is None and running.stop()
        )
        await running.run()
        before = bench.journal.load("last")
        if before.status == "stopped":
            await (await time_travel.resume(bench, before.id)).run()
        after = bench.journal.load(before.id)
        assert after.status == "done"
        assert finished_effects(before).items() <= finished_effects(after).items()
        assert all(
            essence(after)[s.number - 1] == essence(before)[s.number - 1] for s in before.steps if s.status == "done"
        )
        recorded = {(step, position) for step, position in finished_effects(before)}
        assert all(
            times == 1 for (_, _, step, turn), times in Counter(bench.world.acts).items() if (step, turn) in recorded
        )
        assert essence(await time_travel.replay(bench, after).run_recorded()) == essence(after)

    async def in_own_home():
        with tempfile.TemporaryDirectory() as folder:
            bench = open_bench(Path(folder))
            try:
                await trial(bench)
            finally:
                await bench.close()

    asyncio.run(in_own_home())


async def forked(bench, record, number, **changes):
    return await (await time_travel.fork(bench, record, number, Changes(**changes))).run_recorded()


async def test_a_fork_inside_a_child_repeats_only_what_follows(bench):
    first = await bench.run(chain(sub=each(chain(A="Act", B="Act", C="Act"))))
    await forked(bench, first, order(first).index("sub[0]/C") + 1)
    assert Counter(act[0][-1] for act in bench.world.acts) == {"A": 1, "B": 1, "C": 2}
    assert bench.journal.load(first.id).steps == first.steps


async def test_a_fork_with_another_input_prompt_or_reply(bench, endpoint):
    document = chain(one="Basic", two="Basic")
    first = await bench.run(document)
    assert (await forked(bench, first, 3, inputs={"InMessage": "x"})).end.output == "echo: x"
    for name in ("one", "two"):
        document = edits.set_settings(document, bench.registry, name, {"prompt": "new {{InMessage}}"})
    second = await forked(bench, first, 3, flow=document)
    assert second.end.output == "echo: new echo: hi"
    assert (await forked(bench, first, 2, reply="mine")).end.output == "echo: mine"
    assert endpoint.prompts == ["hi", "echo: hi", "x", "new echo: hi", "mine"]
    assert (first.summary().tokens, bench.journal.load(second.id).summary().tokens) == (30, 15)
    assert parting(compare(first, second)).block == "two"
    assert essence(await time_travel.replay(bench, second).run_recorded()) == essence(second)


async def test_a_fork_follows_a_renamed_block(bench):
    first = await bench.run(chain(a="Act", b="Act"))
    assert order(
        await forked(bench, first, 3, flow=chain(z="Act", b="Act"), new_path=lambda path: {"a": "z"}.get(path, path))
    ) == [
        "in",
        "z",
        "b",
        "out",
    ]


async def test_a_flow_that_no_longer_fits_is_refused_and_nothing_is_written(bench):
    first = await bench.run(chain(a="Act", b="Act"))
    with pytest.raises(UserError, match=r"does not fit recorded step 2 \(a\)"):
        await forked(bench, first, 3, flow=chain(b="Act"))
    with pytest.raises(UserError, match="steps 1 to 4"):
        await forked(bench, first, 5)
    assert len(bench.journal.runs()) == 1


async def test_a_replay_keeps_what_another_revision_of_a_block_recorded(bench, monkeypatch):
    splitting = flow({"in": "InputMessage", "cut": ("SplitText", {}, {"InMessage": "a"})}, "in.Output -> cut.Invoke")
    first = await bench.prepare(splitting, bench.conversation("ann").request("a\nb")).run_recorded()
    monkeypatch.setattr(SplitText, "handle", lambda self, step: step.fire("Output"))
    assert (await time_travel.replay(bench, first).run_recorded()).status == "failed"
    monkeypatch.setattr(SplitText, "revision", 1)
    assert essence(await time_travel.replay(bench, first).run_recorded()) == essence(first)


async def test_a_changed_request_fails_a_replay(bench, endpoint):
    first = await bench.run(chain(ask="Basic"))
    record = await time_travel.replay(bench, first, chain(ask=("Basic", {"prompt": "other"}))).run_recorded()
    assert (record.status, record.end.error.block, len(endpoint.requests)) == ("failed", "ask", 1)


async def test_forks_never_store_a_fact_twice_or_bring_a_deleted_one_back(bench, endpoint):
    first = await bench.run(open_flow("recall").flow, "I keep bees.")
    for number in (1, 3, 4):
        await forked(bench, first, number)
    (fact,) = bench.memory.facts("ann")
    bench.memory.forget("ann", [fact.id])
    await forked(bench, first, 3)
    await forked(bench, first, 3, inputs={"InMessage": "I keep hens."})
    assert [fact.text for fact in bench.memory.facts("ann")] == ["I keep hens."]


async def test_resume_retries_the_failed_step_only_even_inside_a_child(bench):
    bench.world.broken.add("e[1]/b")
    failed = await bench.run(chain(e=each(chain(a="Act", b="Act"))), "x y")
    bench.world.broken.clear()
    resumed = await (await time_travel.resume(bench, failed.id)).run_recorded()
    assert (resumed.id, resumed.end.output) == (failed.id, "x y")
    assert set(Counter(act[0] for act in bench.world.acts).values()) == {1}
    with pytest.raises(UserError, match="nothing to resume"):
        await time_travel.resume(bench, failed.id)


async def test_a_run_past_its_budget_resumes_with_a_larger_one_and_still_replays(bench):
    failed = await bench.run(counting_loop(20, budgets={"steps": 10}))
    assert (await (await time_travel.resume(bench, failed.id, max_steps=100)).run()).output == "20"
    assert (await time_travel.replay(bench, bench.journal.load(failed.id)).run()).output == "20"


async def test_a_waiting_run_survives_an_exit_and_a_replay_does_not_wait(bench, open_bench):
    waiting = await bench.run(chain(q="Question"))
    later = open_bench()
    assert (await (await time_travel.resume(later, waiting.id, answers={"q": "yes"})).run()).output == "yes"
    assert (await time_travel.replay(later, later.journal.load(waiting.id)).run()).output == "yes"
    await later.close()


async def test_a_run_that_another_owns_is_not_resumed(bench, open_bench):
    running, other = bench.start(chain(a=("Act", {"seconds": 60}))), open_bench()
    task = asyncio.create_task(running.run())
    await until(lambda: running.step_count == 2)
    with pytest.raises(UserError, match="still running"):
        await time_travel.resume(other, "last")
    running.stop()
    await task
    mine, theirs = await time_travel.resume(bench, "last"), await time_travel.resume(other, "last")
    task = asyncio.create_task(mine.run())
    await until(lambda: mine.step_count == 2)
    assert "another process" in (await theirs.run()).error.message
    mine.stop()
    await task
    await other.close()


async def test_trying_a_block_alone_uses_its_recorded_inputs_and_facts(bench, endpoint):
    recall = open_flow("recall").flow
    await bench.run(recall, "I keep bees.")
    asked = await bench.run(recall, "What do I keep?")
    trial = await time_travel.try_block(bench, asked, 4, Changes()).run_recorded()
    assert order(trial) == ["answer"]
    assert endpoint.requests[-1] == endpoint.requests[-2]


async def test_a_pinned_block_is_not_run_and_the_run_still_replays(bench):
    record = await bench.run(chain(a="Act"), pinned={"a": Outcome({"OutMessage": "pinned"}, ["Output"])})
    assert (record.end.output, bench.world.acts, record.step(2).end.source) == ("pinned", [], "pinned")
    assert (await time_travel.replay(bench, bench.journal.load("last")).run()).output == "pinned"


@given(st.text(alphabet="ab 茶水\n,"), st.text(alphabet="ab 茶水\n,"))
def test_a_word_difference_holds_both_texts(left, right):
    pieces = word_difference(left, right)
    assert "".join(text for kind, text in pieces if kind != "added") == left
    assert "".join(text for kind, text in pieces if kind != "removed") == right


def test_a_call_that_was_stored_without_its_cost_is_priced_by_itself():
    def cost(*calls):
        charges = [Charge(*call, None) for call in calls]
        return cost_of(RunSummary("", "", "", "", 1.77e9, "done", "", {}, None, 0, 0, charges, None))

    assert cost(("api.openai.com gpt-4o-mini", 1_000_000, 0), ("local x", 9, 9)) == pytest.approx(0.15)
    assert cost(*[("api.anthropic.com claude-sonnet-4-5", 80_000, 0)] * 4) == pytest.approx(0.96)
    assert cost(("local x", 9, 9)) == 0
    assert cost(("api.openai.com gpt-4o-mini", 1, 1), ("models.invalid x", 9, 9)) is None


async def test_a_replay_fails_if_the_flow_ends_sooner_or_goes_on_longer(bench):
    blocks = {"in": "InputMessage", "a": "E_MERGE", "b": "E_MERGE"}
    short, long = flow(blocks, "in.Output -> a.EI1"), flow(blocks, "in.Output -> a.EI1, a.EO -> b.EI1")
    for recorded, other in ((short, long), (long, short)):
        assert "does not fit" in (await time_travel.replay(bench, await bench.run(recorded), other).run()).error.message


async def test_a_wakeup_that_is_due_but_not_delivered_can_still_be_cancelled(bench):
    slow = ("Act", {"times": 0})
    document = flow(
        {"in": "InputMessage", "t": "Timer", "a": slow, "b": slow, "c": slow},
        "in.Output -> t.Invoke, in.Output -> a.Invoke, in.Output -> b.Invoke, in.Output -> c.Invoke,"
        "a.Output -> t.Cancel",
    )
    record = await bench.run(document)
    assert [step.start.event for step in record.steps if step.block == "t"][-1] == "Cancel"
    assert essence(await time_travel.replay(bench, record).run_recorded()) == essence(record)


async def test_resume_asks_again_for_the_cut_off_reply_that_failed_the_run(bench, endpoint):
    endpoint.reply_with(Stream(['{"ty'], "length"), "Request", "done")
    assert (await bench.run(open_flow("recall").flow)).status == "failed"
    assert (await (await time_travel.resume(bench, "last")).run()).output == "done"


async def test_a_fork_with_another_message_changes_the_query_too(bench):
    first = await bench.run(chain(t=("Template", {"text": "{{InMessage}} {{#query#}}"})))
    assert (await forked(bench, first, 1, inputs={"OutMessage": "new"})).end.output == "new new"
