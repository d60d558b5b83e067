import pytest
from dify import answer, choice, code, condition, imported, said

from promptblocks.runtime import time_travel


def loop(*conditions, times=10, operator="and", parent=None, **variables):
    """A variable's value is a constant, or a selector as a tuple."""
    entries = [
        {"label": name, "var_type": kind, "value_type": "variable" if isinstance(value, tuple) else "constant"}
        | {"value": list(value) if isinstance(value, tuple) else value}
        for name, (kind, value) in variables.items()
    ]
    ending = {"loop_count": times, "break_conditions": list(conditions), "logical_operator": operator}
    return {"type": "loop", "loop_variables": entries, "parent": parent, **ending}


def mark(parent):
    return {"type": "loop-start", "parent": parent}


def assigning(parent, *changes):
    items = [
        {"variable_selector": target.split("."), "operation": how}
        | (
            {"input_type": "variable", "value": value.split(".")}
            if isinstance(value, str)
            else {"input_type": "constant", "value": value}
        )
        for target, how, value in changes
    ]
    return {"type": "assigner", "version": "2", "items": items, "parent": parent}


@pytest.mark.parametrize(
    ("conditions", "options", "output"),
    [
        ([], {"times": 2}, "2 3 - 1\n- 2 hi"),
        ([condition("L.i", "≥", "3")], {}, "3 6 - 1\n- 2\n- 3 hi"),
        ([condition("L.i", "≥", "0")], {}, "0 0  hi"),
        ([condition("L.i", "≥", "1"), condition("L.sum", ">", "1")], {}, "2 3 - 1\n- 2 hi"),
        ([condition("L.i", "≥", "1"), condition("L.sum", ">", "1")], {"operator": "or"}, "1 1 - 1 hi"),
        ([condition("look.out", "=", "20")], {}, "2 3 - 1\n- 2 hi"),
        ([condition("L.i", "=", "{{#limit.out#}}")], {}, "1 1 - 1 hi"),
    ],
)
async def test_variables_change_in_order_until_the_condition_holds(bench, conditions, options, output):
    variables = {
        "i": ("number", "0"),
        "sum": ("number", 0),
        "seen": ("array[number]", "[]"),
        "q": ("string", ("sys", "query")),
    }
    nodes = {"limit": code("1"), "L": loop(*conditions, **options, **variables), "mark": mark("L")}
    nodes["step"] = assigning("L", ("L.i", "+=", 1), ("L.sum", "+=", "L.i"), ("L.seen", "append", "L.i"))
    nodes |= {
        "look": code("i * 10", "number", "L", i="L.i"),
        "say": answer("{{#L.i#}} {{#L.sum#}} {{#L.seen#}} {{#L.q#}}"),
    }
    flow = imported(nodes, "start limit, limit L, L say, mark step, step look").flow
    record = await bench.run(flow)
    assert (record.end.output, flow.blocks["L"].type) == (output, "Repeat")
    assert (await time_travel.replay(bench, bench.journal.load(record.id)).run()).output == output
    assert bench.conversation("ann", record).request("again").variables == {}


async def test_an_end_node_leaves_and_no_round_sees_the_branches_of_another(bench):
    nodes = {"L": loop(i=("number", 0)), "mark": mark("L"), "step": assigning("L", ("L.i", "+=", 1))}
    nodes["if"] = choice(one=condition("L.i", "=", "1"), three=condition("L.i", "=", "3")) | {"parent": "L"}
    nodes |= {
        "a": code("'first'", parent="L"),
        "b": code("'later'", parent="L"),
        "stop": {"type": "loop-end", "parent": "L"},
    }
    nodes["any"] = {"type": "variable-aggregator", "variables": [["a", "out"], ["b", "out"]], "parent": "L"}
    nodes |= {"tell": answer("{{#any.output#}}", parent="L"), "say": answer("{{#L.loop_round#}} rounds")}
    edges = "start L, L say, mark step, step if, if a one, if stop three, if b false, a any, b any, any tell"
    assert (await said(bench, imported(nodes, edges))).split("\n") == ["first", "later", "3 rounds"]


async def test_an_inner_loop_changes_the_outer_ones_variable_and_the_conversations(bench):
    nodes = {"A": loop(condition("conversation.n", "≥", "4"), i=("number", 0)), "a": mark("A")}
    nodes |= {"B": loop(times=2, parent="A", i=("number", 100)), "b": mark("B")}
    nodes["step"] = assigning("B", ("B.i", "+=", 1), ("A.i", "+=", "B.i"), ("conversation.n", "+=", 1))
    nodes["say"] = answer("{{#A.i#}} {{#conversation.n#}}")
    counter = [{"name": "n", "value": 0, "value_type": "number"}]
    assert await said(bench, imported(nodes, "start A, A say, a B, b step", conversation_variables=counter)) == "406 4"


async def test_items_that_run_at_once_each_have_their_own_variables(bench):
    each = {
        "type": "iteration",
        "iterator_selector": ["list", "out"],
        "output_selector": ["L", "n"],
        "is_parallel": True,
    }
    nodes = {"list": code("[1, 10, 100]"), "each": each, "first": {"type": "iteration-start", "parent": "each"}}
    nodes |= {"L": loop(times=3, parent="each", n=("number", ("each", "item"))), "mark": mark("L")}
    nodes |= {
        "twice": code("n * 2", "number", "L", n="L.n"),
        "step": assigning("L", ("L.n", "over-write", "twice.out")),
    }
    result = imported(
        nodes | {"say": answer("{{#each.output#}}")}, "start list, list each, each say, first L, mark twice, twice step"
    )
    assert await said(bench, result) == "- 8\n- 80\n- 800"
