"""Fills a block's templates from its step."""

from dataclasses import replace
from typing import Any

from ..common.errors import UserError
from ..flows.blocks.pins import DataPin, Pins
from ..flows.blocks.request import Request
from ..flows.blocks.step import Step
from ..flows.values.json_values import Values, as_text
from ..flows.values.templates import ENVIRONMENT, HISTORIES, QUERY, fill, variables

IN_MESSAGE, OUT_MESSAGE = "InMessage", "OutMessage"
FACTS = "facts"
PASSED_ON = DataPin(OUT_MESSAGE, passes=IN_MESSAGE)


def variable_pins(*templates: str, message: bool = False) -> tuple[DataPin, ...]:
    """Return a data input for each variable. With `message`, InMessage comes first and is always there."""
    names = variables(*templates)
    pins = [DataPin(IN_MESSAGE, needed=IN_MESSAGE in names)] if message else []
    return (*pins, *(DataPin(name, needed=True) for name in names if not (message and name == IN_MESSAGE)))


def template_reading(pins: Pins) -> str:
    """Return a text that has these data inputs as its variables."""
    return "\n".join(f"{{{{{pin.name}}}}}" for pin in pins.data_in) or "{{#query#}}"


def filled(template: str, step: Step, instead: Values | None = None, *, turns: int | None = None) -> str:
    """Return the template, filled from the step. With `turns`, {{#histories#}} holds only that many of the newest."""
    inputs, request = step.inputs | (instead or {}), step.request
    if turns is not None:
        request = replace(request, history=newest(request.history, turns))

    def value_of(name: str) -> str | None:
        value = template_value(name, inputs, request, step.environment if name == ENVIRONMENT else {})
        if value is None and step.is_wired(name):
            warn_of_unwritten(step, name)
            return ""
        if value is None:
            step.warn(f"{{{{{name}}}}} has no value, so it stays as typed.")
        elif name in inputs and inputs[name] is None:
            step.warn(f"{{{{{name}}}}} has no value, so it reads 'null'. Give it a default where it comes from.")
        return value

    return fill(template, value_of)


def newest(history: list[dict[str, str]], turns: int) -> list[dict[str, str]]:
    return history[-turns:] if turns else []


def warn_of_unwritten(step: Step, name: str) -> None:
    step.warn(f"Nothing has written {{{{{name}}}}} and it has no default, so it is empty.")


def template_value(name: str, inputs: Values, request: Request, environment: Values) -> str | None:
    if name == QUERY:
        return request.message
    if name == HISTORIES:
        return "\n".join(f"User: {turn['user']}\nAssistant: {turn['assistant']}" for turn in request.history)
    if name == ENVIRONMENT:
        return environment_text(environment)
    return as_text(inputs[name]) if name in inputs else None


def message_of(step: Step) -> str:
    if IN_MESSAGE not in step.inputs:
        step.warn(f"{IN_MESSAGE} has no value, so it is taken as empty.")
    return as_text(step.inputs.get(IN_MESSAGE, ""))


def required(step: Step, pin: str) -> Any:
    if pin not in step.inputs:
        raise UserError(f"The input {pin} has no value. Wire it, or type one in.")
    return step.inputs[pin]


def environment_text(environment: Values) -> str:
    lines = [f"{key.capitalize()}: {as_text(value)}" for key, value in environment.items() if key != FACTS]
    if not (facts := environment.get(FACTS)):
        return "\n".join(lines)
    told = sorted(facts, key=lambda fact: (fact["told_at"], fact["id"]))
    listing = ["What the user has told you, oldest first:", *map(fact_line, told)]
    # The time of day comes last, so that a model's cache serves the facts. A run whose facts have no weekday has the
    # time first in its recorded prompts, and must replay.
    return "\n".join([*listing, "", *lines] if "weekday" in told[0] else [*lines, *listing])


def fact_line(fact: Values) -> str:
    day = f"{fact.get('weekday', '')} {fact['told_at'][:10]}".strip()
    return f"- [{day}] {' '.join(fact['text'].split())}"
