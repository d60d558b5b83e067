"""Shows a block's data inputs, each with its sources and its default."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.pins import DataPin
from ...flows.blocks.titles import Sources, input_words
from ...flows.document.flow import Flow, Wire
from ...flows.editing import edits
from ...flows.editing.readable_values import Offer
from ...flows.editing.wiring import End, wire_between
from ...flows.values.json_values import as_text, from_typed
from ..document import Document
from ..theme import icon
from ..widgets.basics import button, clear, column, icon_button, label, row, tooltip
from ..widgets.picker import Option, Picker
from .form import line_box

_NO_WIRE = "none"


class InputsPanel(QWidget):
    def __init__(
        self,
        document: Document,
        name: str,
        offers: Callable[[], list[Offer]],
        on_typed: Callable[[Flow, str], None],
        on_fault: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._document, self._name = document, name
        self._offers, self._on_typed, self._on_fault = offers, on_typed, on_fault
        self._shown: object = None
        # These hold, by input, the box for its value and the button that chooses its first source.
        self.boxes: dict[str, QWidget] = {}
        self.choosers: dict[str, QPushButton] = {}
        self._rows = column(spacing=3)
        self.setLayout(self._rows)

    def refresh(self) -> None:
        flow, registry = self._document.flow, self._document.registry
        pins, sources = registry.build(flow, self._name).pins.data_in, Sources(flow, registry)
        wires = sources.into.get(self._name, {})
        if (pins, wires) == self._shown:
            return
        self._shown, self.boxes, self.choosers = (pins, wires), {}, {}
        clear(self._rows)
        self.setVisible(bool(pins))
        self._rows.addWidget(label("Inputs", "name"))
        for pin in pins:
            self._add_row(pin, wires.get(pin.name, []), sources)
        self._rows.addSpacing(8)

    def _add_row(self, pin: DataPin, wires: list[Wire], sources: Sources) -> None:
        chips = column(spacing=2)
        for wire in wires or [None]:
            text = one_line(sources.label(wire.source, wire.output), 34) if wire else "Choose a value…"
            chip = button(text, partial(self._choose, pin, wire), "value")
            chip.setMinimumWidth(40)
            chip.setToolTip(tooltip(f"{wire}\nClick to take it from elsewhere." if wire else "From an earlier block"))
            self.choosers.setdefault(pin.name, chip)
            chips.addWidget(chip)
        title = label(one_line(input_words(pin.name), 16), wrap=False)
        title.setToolTip(tooltip(f"{pin.name} ({pin.type})"))
        title.setMinimumWidth(64)
        line = row(title, chips, spacing=4)
        line.setStretch(1, 1)
        if wires:
            line.addWidget(
                icon_button("plus", "Add a source. The latest one written counts.", partial(self._choose, pin, None))
            )
        hint = (
            "default, if nothing wrote it" if wires else "or type one" if pin.initial is None else as_text(pin.initial)
        )
        given = self._document.flow.blocks[self._name].inputs.get(pin.name)
        box = self.boxes[pin.name] = line_box(given, partial(self._typed, pin), hint)
        box.setAccessibleName(pin.name)
        below = row(box)
        below.setContentsMargins(68, 0, 0, 4)
        self._rows.addLayout(line)
        self._rows.addLayout(below)

    def _choose(self, pin: DataPin, old: Wire | None) -> None:
        document, target = self._document, End(self._name, pin.name, "data", "in")
        rest = edits.remove(document.flow, wires=[("data", str(old))]) if old else document.flow
        wires, options = {}, []
        for offer in self._offers():
            try:
                wire = wire_between(rest, document.registry, End(offer.block, offer.output, "data", "out"), target)
            except UserError:
                continue
            wires[str(wire)] = wire
            options.append(Option(offer.label, offer.sample, icon("variable"), str(wire), words=(str(wire),)))
        if old:
            options.append(Option("No wire", "", icon("close"), _NO_WIRE))

        def pick(key: str) -> None:
            document.apply("Change wire", edits.connect(rest, "data", wires[key]) if key in wires else rest)

        hint = "Take the value from…" if wires else "Nothing that runs before this block has such a value"
        chooser = self.choosers[pin.name]
        Picker(self.window(), hint, options, pick, chooser.mapToGlobal(chooser.rect().bottomLeft()))

    def _typed(self, pin: DataPin, text: str) -> None:
        flow = self._document.flow
        inputs = dict(flow.blocks[self._name].inputs)
        try:
            if text:
                inputs[pin.name] = from_typed(text, pin.type, pin.name)
            else:
                inputs.pop(pin.name, None)
        except UserError as error:
            self._on_fault(f"Not applied. {error}")
            return
        self._on_fault("")
        self._on_typed(edits.set_inputs(flow, self._name, inputs), pin.name)
