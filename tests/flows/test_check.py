import pytest
from building import chain, flow, registry
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.flows.checking.check import InvalidFlowError, check
from promptblocks.flows.engine.network import Network
from promptblocks.flows.values.templates import fill, variables


def test_every_problem_is_listed_at_once_with_its_block_and_pin():
    document = flow(
        {
            "in": "InputMessage",
            "a": ("Basic", {"promt": "x", "temperature": 9}, {"nope": 1}),
            "b": "Basik",
            "n": ("E_CTU", {}, {"PV": "many"}),
        },
        "in.Output -> a.invoke, in.OutMessage -> a.Invoke, a.Output -> ghost.Invoke, nonsense, a.Invoke -> n.CU",
    )
    errors = "\n".join(str(problem) for problem in check(document, registry()) if problem.severity == "error")
    for expected in (
        "a: Unknown setting 'promt'. Did you mean 'prompt'?",
        "a: Setting temperature: Input should be less than or equal to 2",
        "a.nope: A value is given for a data input that is not there",
        "b: Unknown block type 'Basik'",
        "n.PV: The value must be a whole number, not 'many'",
        "a.invoke: There is no such event input. Did you mean 'Invoke'?",
        "in.OutMessage: This is a data pin",
        "There is no block 'ghost'",
        "'nonsense' must read",
        "a.Invoke: A wire runs from an output to an input",
    ):
        assert expected in errors
    assert len(errors.splitlines()) == 10


def test_a_missing_plugin_is_one_error_that_refuses_the_run():
    with pytest.raises(InvalidFlowError, match=r"absent\.Thing") as refusal:
        Network(chain(middle="absent.Thing"), registry())
    assert len(str(refusal.value).splitlines()) == 2


def test_warnings():
    document = flow(
        {"in": "InputMessage", "a": ("Template", {"text": "{{topic}}"}), "b": "Template", "idle": "E_MERGE"},
        "in.Output -> a.Invoke, in.Output -> b.Invoke",
        "a.OutMessage -> b.InMessage",
    )
    problems = {problem.place: problem for problem in check(document, registry())}
    assert {place: p.severity for place, p in problems.items()} == dict.fromkeys(
        ["a.topic", "idle", "b.InMessage"], "warning"
    )
    assert "in.Output starts both" in problems["b.InMessage"].message


@pytest.mark.parametrize(
    "settings", [{"model": "https://host/v1"}, {"model": "/models/a.gguf"}, {"parameters": {"stream": False}}]
)
def test_a_flow_holds_no_endpoint_or_path(settings):
    assert [problem.severity for problem in check(chain(a=("Basic", settings)), registry())] == ["error"]


def test_only_well_formed_variables_count():
    template = 'Answer as {"a": {"b": 1}} about {{topic}} {{ 主题 }} {{1x}} {{a b}} {{#context#}} {{#query#}}'
    assert variables(template, "{{" + "x" * 31 + "}}") == ["topic", "主题", "context"]
    assert fill(template, {"topic": "tea"}.get) == template.replace("{{topic}}", "tea")


@given(st.text(alphabet="{}ab#\\1 "))
def test_a_value_is_never_read_as_a_template(value):
    assert fill("<{{a}}|{{b}}>", {"a": value, "b": "{{a}}"}.get) == f"<{value}|{{{{a}}}}>"
