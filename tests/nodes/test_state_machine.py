import pytest
from building import errors_of, essence, flow, run

from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes
from promptblocks.runtime.flow_files import open_flow


def machine(states, transitions, sends=1, **settings):
    """A transition is (source, target, event, guard). The output N is sent on with each Output."""
    chart = {
        "data_out": [{"name": "N", "type": "integer"}],
        "states": [{"name": name, "actions": actions} for name, actions in states.items()],
        "transitions": [dict(zip(("source", "target", "event", "guard"), t, strict=False)) for t in transitions],
        **settings,
    }
    splits = {f"s{n}": "E_SPLIT" for n in range(sends)}
    return flow(
        {"in": "InputMessage", **splits, "m": ("StateMachine", chart), "out": "OutMessage"},
        ",".join([*(f"in.Output -> {s}.EI, {s}.EO1 -> m.Invoke" for s in splits), "m.Output -> out.Invoke"]),
        "m.N -> out.InMessage",
    )


async def test_each_event_carries_the_values_of_its_own_moment():
    states = {"Idle": [], "Count": [{"code": "N += 1", "fire": "Output"}]}
    document = machine(states, [("Idle", "Count", "Invoke"), ("Count", "Count", "", "N < 3"), ("Count", "Idle")])
    assert (await run(document)).end.output == "1\n2\n3"


async def test_an_event_is_spent_on_one_transition_and_the_first_that_holds_wins():
    states = {"A": [], "B": [{"code": "N = 1", "fire": "Output"}], "C": [{"code": "N = 2", "fire": "Output"}]}
    transitions = [("A", "C", "Invoke", "N > 0"), ("A", "B", "Invoke"), ("A", "C", "Invoke"), ("B", "C", "Invoke")]
    assert (await run(machine(states, transitions))).end.output == "1"
    assert (await run(machine(states, transitions, sends=3))).end.output == "1\n2"


async def test_a_chart_that_never_rests_or_assigns_the_wrong_type_fails_by_name():
    endless = machine({"A": [], "B": []}, [("A", "B"), ("B", "A")])
    assert "without rest, through" in (await run(endless)).end.error.message
    wrong = machine({"A": [], "B": [{"code": "N = 'many'"}]}, [("A", "B", "Invoke")])
    assert "The variable N must be a whole number" in (await run(wrong)).end.error.message


@pytest.mark.parametrize(
    ("actions", "transition", "words"),
    [
        ([], ("A", "Z"), "state 'Z'"),
        ([], ("A", "A", "invoke"), "Did you mean 'Invoke'"),
        ([], ("A", "A", "", "n > 1"), "variable 'n'"),
        ([], ("A", "A", "", "N = 1"), "Compare with =="),
        ([{"fire": "Nope"}], ("A", "A"), "output event 'Nope'"),
        ([{"prompt": "Hi"}], ("A", "A"), "no variable for the reply"),
        ([{"code": "import numpy"}], ("A", "A"), "imports 'numpy'"),
    ],
)
def test_the_check_names_a_charts_faults(actions, transition, words):
    (error,) = errors_of(machine({"A": actions}, [transition]))
    assert words in error


async def test_no_other_event_comes_between_the_steps_of_one_transition_chain(bench, endpoint):
    endpoint.reply_with('{"N": 1}', '{"N": 2}', '{"N": 3}', '{"N": 4}')
    ask = [{"prompt": "After {{N}}?", "into": "N", "fire": "Output"}]
    document = machine({"Idle": [], "A": ask, "B": ask}, [("Idle", "A", "Invoke"), ("A", "B"), ("B", "Idle")], sends=2)
    record = await bench.run(document)
    assert [s.start.event for s in record.steps if s.block == "m"] == ["Invoke", "state.A", "state.B"] * 2
    assert (record.end.output, endpoint.prompts[3][:8]) == ("1\n2\n3\n4", "After 3?")


async def test_the_revise_example_loops_until_ready_and_forks_at_a_state(bench, endpoint):
    endpoint.reply_with("first", "too dull", '{"verdict": "needs work"}', "second", "fine", '{"verdict": "ready"}')
    record = await bench.run(open_flow("revise").flow, "tea")
    assert record.end.output == "Draft 1: first\nCritique: too dull\nsecond"
    assert essence(await time_travel.replay(bench, record).run_recorded()) == essence(record)
    revising = next(step.number for step in record.steps if step.start.event == "state.Revise")
    endpoint.reply_with("fine", '{"verdict": "ready"}')
    forked = await time_travel.fork(bench, record, revising, Changes(reply="mine"))
    # The critique is new. It comes out as before, so the verdict on it is reused.
    assert ((await forked.run()).output.splitlines()[-1], len(endpoint.requests)) == ("mine", 7)
