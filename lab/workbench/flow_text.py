"""Describes a flow in few words, for a model to read."""

from collections.abc import Iterator

from ...flows.blocks.registry import Registry
from ...flows.checking.check import check
from ...flows.document.flow import WIRE_KINDS, Flow
from ...flows.document.own_types import body_of, used_types
from ...flows.sharing.removing_keys import without_secrets
from ...flows.values.json_values import as_text
from ...runtime.block_reference import pins_line


def flow_text(flow: Flow, registry: Registry) -> str:
    """Return the flow as text, without any secret that is written into it."""
    flow = without_secrets(flow, registry)[0]
    about = flow.model_dump(mode="json", include={"description", "opening_statement", "budgets"}, exclude_defaults=True)
    lines = [f"Flow {as_text({'name': flow.name} | about)}", *_diagram(flow, registry, "")]
    for name, path in used_types(flow).items():
        if (own := flow.types[name]).base:
            lines.append(f"The type {name} is {own.base} with {as_text(own.settings)}")
        else:
            lines += [
                f"Inside {path}, which is of the type {name}:",
                *_diagram(body_of(flow, name), registry, f"{path}/"),
            ]
    problems = [f"{problem.severity}: {problem}" for problem in check(flow, registry)]
    return "\n".join([*lines, *(problems or ["No problems."])])


def _diagram(flow: Flow, registry: Registry, prefix: str) -> Iterator[str]:
    for name, spec in flow.blocks.items():
        given = spec.model_dump(mode="json", exclude={"type"}, exclude_defaults=True)
        yield f"{prefix}{name}: {spec.type} {as_text(given) if given else ''}".rstrip()
        yield f"  {pins_line(registry.build(flow, name).pins)}"
    for title, kind in zip(("Event wires", "Data wires"), WIRE_KINDS, strict=True):
        wires = [wire._replace(source=prefix + wire.source, target=prefix + wire.target) for wire in flow.wires(kind)]
        yield f"{title}: {'; '.join(map(str, wires)) or 'none'}"
