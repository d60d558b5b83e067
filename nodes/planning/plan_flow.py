"""Builds an ordinary flow from a plan. The flow that runs and the flow that is saved are built alike."""

from collections.abc import Sequence

from ...flows.document.flow import BlockSpec, Flow, free_name
from ...flows.values.attachments import medium_of
from ...flows.values.json_values import Values
from ...services.experts.tasks import TASKS, kind_of
from ..prompting import OUT_MESSAGE
from .collect import RESULTS
from .expert import FILE, RESULT, pin_for
from .plan import REFERENCE, Planned


def plan_flow(plan: Sequence[Planned], files: Sequence[Values]) -> Flow:
    builder = _Builder(plan, files)
    for task in plan:
        builder.add(task)
    return builder.finished()


def standalone(flow: Flow, request: str, responder: BlockSpec) -> Flow:
    """Return a plan's flow, with a block added that answers in words."""
    events = [wire for wire in flow.events if not wire.endswith("out.Invoke")]
    data = [wire for wire in flow.data if not wire.endswith(f"out.{RESULTS}")]
    return flow.changed(
        name="Saved plan",
        description=f"Planned for: {request[:500]}",
        suggestions=(request,) if len(request) <= 500 else (),
        blocks=flow.blocks | {"respond": responder, "out": BlockSpec(type="OutMessage")},
        events=(*events, "collect.Output -> respond.Invoke", "respond.Output -> out.Invoke"),
        data=(
            *(*data, f"collect.{RESULTS} -> respond.{RESULTS}", "in.OutMessage -> respond.InMessage"),
            "respond.OutMessage -> out.InMessage",
        ),
    )


class _Builder:
    def __init__(self, plan: Sequence[Planned], files: Sequence[Values]) -> None:
        self._plan, self._files = plan, files
        self._names: dict[int, str] = {}
        for task in plan:
            self._names[task.id] = free_name(TASKS[task.task].word, self._names.values())
        self._blocks: dict[str, BlockSpec] = {}
        self._events: list[str] = []
        self._data: list[str] = []
        self._labels: list[str] = []
        # This maps each of the plan's own texts to a field's name, so that a saved flow can be given other texts.
        self._fields: dict[str, str] = {}

    def add(self, task: Planned) -> None:
        name, inputs = self._names[task.id], {}
        sender = self._after(name, [f"{self._names[number]}.Output" for number in task.dep])
        for argument, value in task.args.items():
            pin, kind = f"{name}.{pin_for(argument)}", kind_of(argument)
            if whole := REFERENCE.fullmatch(value):
                self._data.append(f"{self._names[int(whole[1])]}.{OUT_MESSAGE if kind == 'text' else FILE} -> {pin}")
            elif kind != "text":
                inputs[argument] = [f["name"] for f in self._files if medium_of(f["name"]) == kind].index(value) + 1
            elif REFERENCE.search(value):
                sender = self._composed(f"{name}_{argument}", value, sender)
                self._data.append(f"{name}_{argument}.{OUT_MESSAGE} -> {pin}")
            else:
                field = self._fields.setdefault(value, free_name(argument, self._fields.values()))
                self._data.append(f"in.{field} -> {pin}")
        settings = {"task": task.task} | ({"experts": task.models} if task.models else {})
        self._blocks[name] = BlockSpec(type="Expert", settings=settings, inputs=inputs)
        self._events.append(f"{sender} -> {name}.Invoke")

    def finished(self) -> Flow:
        awaited = []
        for task in self._plan:
            name, after = self._names[task.id], [self._names[number] for number in task.dep]
            awaited.append({"name": name, "task": task.task, "after": after, "reason": task.reason})
            self._events += [f"{name}.{event} -> collect.{name}" for event in ("Output", "Error")]
            self._labels += [f"{name}.{pin} -> collect.{name}" for pin in (RESULT, "ErrorMessage")]
        fields = [{"name": name, "default": text} for text, name in self._fields.items()]
        return Flow(
            name="Plan",
            blocks={
                "in": BlockSpec(type="InputMessage", settings={"fields": fields} if fields else {}),
                **self._blocks,
                "collect": BlockSpec(type="CollectResults", settings={"tasks": awaited}),
                "out": BlockSpec(type="OutMessage", settings={"results": [RESULTS]}),
            },
            events=(*self._events, "collect.Output -> out.Invoke"),
            data=(*self._data, *self._labels, f"collect.{RESULTS} -> out.{RESULTS}"),
            labels=tuple(self._labels),
        )

    def _after(self, name: str, senders: list[str]) -> str:
        """Return the one event that follows all the senders, and add a Join if there are several."""
        if len(senders) < 2:
            return senders[0] if senders else "in.Output"
        self._blocks[join := f"before_{name}"] = BlockSpec(type="Join", settings={"branches": len(senders)})
        self._events += [f"{sender} -> {join}.In{number}" for number, sender in enumerate(senders, 1)]
        return f"{join}.Output"

    def _composed(self, name: str, value: str, sender: str) -> str:
        """Add a Template that puts results into a text, and return its event.

        The words around the results are inputs too, so that none is read as a template.
        """
        parts, inputs = {}, {}
        for place, part in enumerate(REFERENCE.split(value)):
            if place % 2:
                parts[place] = source = self._names[int(part)]
                self._data += {f"{source}.{OUT_MESSAGE} -> {name}.{source}"} - set(self._data)
            elif part:
                parts[place] = f"words{place // 2 + 1}"
                inputs[parts[place]] = part
        text = "".join(f"{{{{{variable}}}}}" for variable in parts.values())
        self._blocks[name] = BlockSpec(type="Template", settings={"text": text}, inputs=inputs)
        self._events.append(f"{sender} -> {name}.Invoke")
        return f"{name}.Output"
