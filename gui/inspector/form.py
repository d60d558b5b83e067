"""Builds a form from a pydantic model. The form edits plain JSON, and reports every keystroke."""

import json
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFrame, QLineEdit, QSizePolicy, QWidget

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.blocks.forms import box_for, item_model, language_of, plain_type, source_of
from ...flows.document.flow import free_name
from ...flows.values.json_values import Values, as_text
from ..widgets.basics import button, clear, column, icon_button, label, row, tooltip
from .code_editor import CodeEdit
from .names_box import NamesBox
from .prompt_editor import GrowingEdit, PromptEdit, PromptHelp, leaves_undo_to_window

OnEdit = Callable[[Any], None]


@dataclass
class FormContext:
    models: list[str] = field(default_factory=list)
    prompt_help: PromptHelp = field(default_factory=PromptHelp)
    # This takes a top-level prompt's title and box, and returns the widget that the form shows in their place.
    around_prompt: Callable[[str, PromptEdit], QWidget] | None = None
    # This is called with the old and the new name when a name in a list is retyped, just before the edit.
    on_rename: Callable[[str, str], None] = lambda _old, _new: None
    # These are the options of the boxes that choose among names, by the field's source.
    options: dict[str, list[str]] = field(default_factory=dict)
    # This returns the settings model of a block type by its name, for a nested form.
    settings_of: Callable[[str], type[BaseModel] | None] = lambda _: None
    around_code: Callable[[str, CodeEdit], QWidget] | None = None


class Form(QWidget):
    def __init__(
        self,
        model: type[BaseModel],
        values: Values,
        context: FormContext,
        on_edit: Callable[[Values, str], None],
        only: Collection[str] | None = None,
        *,
        nested: bool = False,
        first: Sequence[str] = (),
    ) -> None:
        """`on_edit` gets all the values, and the name of the one that changed."""
        super().__init__()
        self.values = dict(values)
        self.boxes: dict[str, QWidget] = {}
        self._on_edit = on_edit
        self._keep_defaults = nested
        layout = column(spacing=3)
        self.setLayout(layout)
        # This layout holds what belongs right under the main setting.
        self.after_first = column(spacing=3)
        for name, info in ({name: model.model_fields[name] for name in first} | model.model_fields).items():
            if (only is not None and name not in only) or box_for(info) == "chart":
                continue
            default = default_of(info)
            value, edited = values.get(name, default), partial(self._edited, name, default=default)
            inner = self._inner_model(model, context) if box_for(info) == "settings" else None
            if inner and isinstance(value, dict):
                # The nested block's variables are its own inputs, and no wire leads to them.
                apart = FormContext(context.models, options=context.options, settings_of=context.settings_of)
                box = Form(inner, value, apart, lambda values, _, edited=edited: edited(values), nested=True)
            else:
                box = _box(info, value, context, edited)
            title = info.title or name.replace("_", " ").capitalize()
            box.setAccessibleName(title)
            self.boxes[name] = box
            if isinstance(box, QCheckBox):
                box.setText(title)
                layout.addWidget(box)
            elif isinstance(box, PromptEdit) and context.around_prompt and not nested:
                layout.addWidget(context.around_prompt(title, box))
            elif isinstance(box, CodeEdit) and context.around_code and not nested:
                layout.addWidget(context.around_code(title, box))
            else:
                layout.addWidget(label(title, "hint" if nested else "name"))
                layout.addWidget(box)
            if nested:
                box.setToolTip(tooltip(info.description or ""))
                continue
            if info.description:
                layout.addWidget(label(info.description, "hint"))
            layout.addSpacing(8)
            if len(self.boxes) == 1:
                layout.addLayout(self.after_first)
        if not self.boxes:
            layout.addLayout(self.after_first)

    def offer(self, name: str, options: list[str], value: str) -> None:
        """Replace a box's options after a change of the setting that they come from."""
        if isinstance(box := self.boxes.get(name), QComboBox):
            with QSignalBlocker(box):
                box.clear()
                box.addItems(list(dict.fromkeys([*options, value])))
                box.setCurrentText(value)

    def focus_first(self, *, select: bool) -> None:
        for box in list(self.boxes.values())[:1]:
            box.setFocus()
            if select and isinstance(box, QLineEdit | GrowingEdit):
                box.selectAll()

    def _inner_model(self, model: type[BaseModel], context: FormContext) -> type[BaseModel] | None:
        return context.settings_of(as_text(self.values.get("type", default_of(model.model_fields["type"]))))

    def _edited(self, name: str, value: Any, default: Any) -> None:
        if value == default and type(value) is type(default) and not (self._keep_defaults and value):
            self.values = {key: kept for key, kept in self.values.items() if key != name}
        else:
            self.values = self.values | {name: value}
        self._on_edit(self.values, name)


class Cards(QWidget):
    """Edits a list, with a small form for each item."""

    def __init__(self, model: type[BaseModel], items: list[Values], context: FormContext, on_edit: OnEdit) -> None:
        super().__init__()
        self._model, self._context, self._on_edit = model, context, on_edit
        self._items = list(items)
        self.forms: list[Form] = []
        self._cards = column()
        self.add_button = button("Add", self._add, icon_name="plus")
        self.setLayout(column(self._cards, row(self.add_button, None)))
        self._rebuild()

    def _rebuild(self) -> None:
        clear(self._cards)
        self.forms = []
        for index, item in enumerate(self._items):
            form = Form(self._model, item, self._context, lambda v, _, i=index: self._edited(i, v), nested=True)
            remove = icon_button("trash-can-outline", "Remove", lambda i=index: self._remove(i))
            card = QFrame()
            card.setProperty("role", "card")
            card.setLayout(row(form, column(remove, None), margin=7, spacing=2))
            self._cards.addWidget(card)
            self.forms.append(form)

    def _edited(self, index: int, values: Values) -> None:
        fields = self._model.model_fields
        inner = [name for name, info in fields.items() if box_for(info) == "settings"]
        is_retyped = inner and values.get("type") != self._items[index].get("type")
        self._items[index] = {key: value for key, value in values.items() if not (is_retyped and key in inner)}
        self._on_edit(list(self._items))
        if is_retyped:  # The new type has a different form.
            self._rebuild()

    def _add(self) -> None:
        item = {}
        if "name" in self._model.model_fields:
            wanted = default_of(self._model.model_fields["name"]) or "name"
            item["name"] = free_name(wanted, [other.get("name", wanted) for other in self._items])
        self._items.append(item)
        self._rebuild()
        self._on_edit(list(self._items))
        self.forms[-1].focus_first(select=True)

    def _remove(self, index: int) -> None:
        del self._items[index]
        self._rebuild()
        self._on_edit(list(self._items))


class _Manners(QObject):
    """Leaves undo to the window, and lets the wheel scroll the form instead of changing a choice."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        in_dialog = isinstance(watched, QWidget) and isinstance(watched.window(), QDialog)
        if (leaves_undo_to_window(event) and not in_dialog) or (
            event.type() == QEvent.Type.Wheel and isinstance(watched, QComboBox)
        ):
            event.ignore()
            return True
        return False


def default_of(info: FieldInfo) -> Any:
    return (
        None
        if info.is_required()
        else to_jsonable_python(info.get_default(call_default_factory=True), exclude_none=True)
    )


def loosely(text: str) -> Any:
    """Return the text parsed as JSON, or else unchanged, so that validation can say what is wrong with it."""
    with suppress(UserError):
        return parse_json(text, "")
    return text


def line_box(value: Any, on_edit: Callable[[str], None], placeholder: str = "") -> QLineEdit:
    box = QLineEdit("" if value is None else as_text(value), placeholderText=placeholder, maxLength=1_000_000)
    box.setCursorPosition(0)
    box.textEdited.connect(on_edit)
    box.installEventFilter(_Manners(box))
    return box


def _box(info: FieldInfo, value: Any, context: FormContext, on_edit: OnEdit) -> QWidget:
    kind, default = box_for(info), default_of(info)
    item = item_model(info)
    if (
        kind in ("cards", "names")
        and item
        and isinstance(value, list)
        and all(isinstance(v, dict | str) for v in value)
    ):
        entries = [{"name": each} if isinstance(each, str) else each for each in value]
        return (Cards if kind == "cards" else _names_box)(item, entries, context, on_edit)
    if kind == "group" and isinstance(value, dict):
        return Form(plain_type(info), value, context, lambda values, _: on_edit(values), nested=True)
    if kind == "flag":
        flag = QCheckBox()
        flag.setChecked(bool(value))
        flag.toggled.connect(on_edit)
        return flag
    if kind in ("choice", "model"):
        options = [str(option) for option in get_args(plain_type(info))] if kind == "choice" else ["", *context.models]
        return _choice_box(options, as_text(value), on_edit, editable=kind == "model")
    if kind == "offered":
        return _choice_box(
            list(dict.fromkeys([*context.options.get(source_of(info), ()), as_text(value)])),
            as_text(value),
            on_edit,
            editable=False,
        )
    if kind == "line":
        return line_box(value, on_edit)
    if kind in ("number", "value"):
        read = loosely if kind == "number" else str
        return line_box(value, lambda text: on_edit(read(text) if text.strip() else default), "not set")
    box = (
        PromptEdit(context.prompt_help)
        if kind == "prompt"
        else CodeEdit(language_of(info))
        if kind == "code"
        else GrowingEdit(2 if kind == "text" else 1)
    )
    if kind == "lines" and isinstance(value, list | None):
        text, read = "\n".join(map(as_text, value or ())), lambda t: _lines(t) or (None if default is None else [])
    elif kind == "prompt":
        text, read = context.prompt_help.shown(as_text(value)), context.prompt_help.stored
    elif kind in ("text", "code"):
        text, read = as_text(value), str
    else:
        text, read = "" if value == default else _as_typed(value), lambda t: loosely(t) if t.strip() else default
    box.setPlainText(text)
    box.installEventFilter(_Manners(box))
    seen = [box.text]

    def changed() -> None:
        if box.text != seen[0]:  # Qt reports highlighting as a change too.
            seen[0] = box.text
            on_edit(read(box.text))
            if isinstance(box, PromptEdit):  # Only the edit settles which references have become wires.
                box.highlighter.rehighlight()

    box.textChanged.connect(changed)
    return box


def _names_box(model: type[BaseModel], entries: list[Values], context: FormContext, on_edit: OnEdit) -> NamesBox:
    def details(values: Values, on_details: Callable[[Values], None]) -> Form:
        others = model.model_fields.keys() - {"name"}
        return Form(model, values, context, lambda edited, _: on_details(edited), others, nested=True)

    named = [entry | {"name": as_text(entry.get("name", default_of(model.model_fields["name"])))} for entry in entries]
    box = NamesBox(named, details, on_edit, context.on_rename)
    box.names.installEventFilter(_Manners(box.names))
    return box


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _as_typed(value: Any) -> str:
    """Return a text that `loosely` reads back as the same value."""
    return (
        value
        if isinstance(value, str) and value.strip() and loosely(value) == value
        else json.dumps(value, ensure_ascii=False)
    )


def _choice_box(options: list[str], value: str, on_edit: OnEdit, *, editable: bool) -> QComboBox:
    box = QComboBox(editable=editable)
    box.addItems(options)
    box.setCurrentText(value)
    box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    if line := box.lineEdit():
        line.setPlaceholderText("the default model")
    box.currentTextChanged.connect(on_edit)
    box.installEventFilter(_Manners(box))
    return box
