"""A condition that is worked out in this process gives what the sandbox's CPython gives."""

import asyncio
import json

import pytest
from building import chain, flow, python, run
from hypothesis import given, settings
from hypothesis import strategies as st

from promptblocks.nodes.code.comparing import needs_sandbox
from promptblocks.nodes.code.simple_expressions import compiled, value_of

pytestmark = pytest.mark.timeout(600)
LEAVES = (
    st.none() | st.booleans() | st.integers(-9, 2**70) | st.sampled_from([0.5, -1e300, "", " 12 ", "İß", "a", "１"])
)
VALUES = LEAVES | st.lists(LEAVES, max_size=3) | st.dictionaries(st.just("a"), LEAVES)
FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%", "<", "<=", "==", "!=", "in", "and", "or")),
    *(f"{name}({{}})" for name in ("len", "bool", "int", "float", "abs", "min", "max")),
    *(f"({{}}).{call}" for call in ("strip()", "lower()", "upper()", "get('a')", "startswith({})", "endswith({})")),
    *("(not {})", "(-{})", "({} is None)", "[{}, {}]", "[{}][0]", "(x if {} else y)[{}:]", "({} < {} < 9)"),
]
EXPRESSIONS = st.recursive(
    st.sampled_from("xy") | LEAVES.map(repr),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)


def test_what_is_worked_out_here_is_what_the_sandbox_gives():
    answered = []

    @settings(max_examples=1500)
    @given(EXPRESSIONS, VALUES, VALUES)
    def collect(expression, x, y):
        code = compiled(expression)
        assert code, expression
        try:
            answered.append([expression, {"x": x, "y": y}, repr(value_of(code, {"x": x, "y": y}))])
        except (TypeError, ValueError, ArithmeticError, LookupError, AttributeError):
            return  # the sandbox then decides

    collect()
    assert len(answered) > 500
    there = python("[repr(eval(code, names)) for code, names, _ in __import__('json').loads(InMessage)]", seconds=60)
    record = asyncio.run(run(chain(py=there), json.dumps(answered)))
    assert record.step(2).outcome.outputs["OutMessage"] == [value for _, _, value in answered]


@pytest.mark.parametrize(
    "expression",
    ["x.__class__", "x.format(x)", "9 ** x", "[a for a in x]", "open(x)", "x is y", "re.match(x, x)", "(lambda: 1)()"],
)
def test_all_else_goes_to_the_sandbox(expression):
    assert needs_sandbox(expression) and not needs_sandbox("x.strip().lower() == 'a' or len(y) + 1 > 3")


@pytest.mark.parametrize(
    ("condition", "outcome"), [("x + 'b' == 'ab'", "Then"), ("x * 300000000", "256 MB"), ("x[3]", "IndexError")]
)
async def test_what_cannot_be_worked_out_here_is_left_to_the_sandbox(condition, outcome):
    blocks = {"in": "InputMessage", "if": ("If", {"condition": condition}, {"x": "a"})}
    ended = (await run(flow(blocks, "in.Output -> if.Invoke"))).step(2).outcome
    assert outcome in (ended.error or ended.fired)
