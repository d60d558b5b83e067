"""Defines what a flow takes beside the message: values, and attached files that each have a part to play."""

from collections.abc import Sequence

from pydantic import Field

from ...common.errors import UserError, suggest
from ...flows.blocks.input_fields import FilePicker, InputField
from ...flows.blocks.settings import BlockSettings, PinName
from ...flows.blocks.step import Step
from ...flows.values.attachments import described
from ...flows.values.json_values import Values
from ..value_formatting import files_in

OTHER_FILES = "OtherFiles"


class FormField(InputField):
    label: str = Field(default="", description="What the chat page calls it, in place of its name.")
    help: str = Field(default="", description="Shown with it in the form.")

    @property
    def caption(self) -> str:
        return self.label or super().caption

    @property
    def hint(self) -> str:
        return self.help


class _FileBox(FormField):
    picker: FilePicker

    @property
    def file_picker(self) -> FilePicker:
        return self.picker


class FileField(BlockSettings):
    name: PinName = Field(default="file", description="Names the output pin and the --input key.")
    kinds: tuple[str, ...] = Field(
        default=(), description="document, image, audio, video, or endings such as .pdf. One a line. Empty allows any."
    )
    several: bool = Field(default=False, description="It takes a list of files, whose names are parted by commas.")
    required: bool = False
    label: str = Field(default="", description="What the chat page calls it, in place of its name.")

    @property
    def box(self) -> InputField:
        picker, hint = (
            FilePicker(self.kinds, self.several, self.required),
            "Attach it. Name it here if there are several.",
        )
        return _FileBox(name=self.name, label=self.label, help=hint, picker=picker)

    def takes(self, file: Values) -> bool:
        return not self.kinds or any(kind.lower() in (file["type"], file["extension"]) for kind in self.kinds)


def sort_files(step: Step, fields: Sequence[FileField]) -> Values:
    """Assign the attached files to the fields, and return them by output pin."""
    attached = [described(file) for file in step.request.files]
    held = {field.name: files_in(step.variable(_variable(field))) for field in fields}
    chosen = {field.name: _named(step, field, [*attached, *held[field.name]]) for field in fields}
    free = [file for file in attached if not any(file in files for files in chosen.values())]
    # Required fields choose first, and a list takes what the single fields leave.
    waiting = sorted((f for f in fields if not chosen[f.name]), key=lambda f: (not f.required, f.several, not f.kinds))
    for field in list(waiting):
        waiting.remove(field)
        files = chosen[field.name] = [file for file in free if field.takes(file)][: None if field.several else 1]
        free = [file for file in free if file not in files]
        if second := next((other for other in waiting if any(map(other.takes, files))), None):
            step.warn(
                f"{', '.join(file['name'] for file in files)} went to '{field.name}' and not to '{second.name}', by "
                "the order of attaching. To choose, give a file's name as that input's value."
            )
    outputs: Values = {OTHER_FILES: free}
    for field in fields:
        files = chosen[field.name] or held[field.name]
        if field.required and not files:
            kinds = f" ({', '.join(field.kinds)})" if field.kinds else ""
            step.notify(f"{field.box.caption} is missing. Attach a file{kinds} for it.")
            raise UserError(f"The input '{field.name}' is required. Attach a file{kinds} for it.")
        if files != held[field.name]:
            step.change_variable(_variable(field), "set", files)
        outputs[field.name] = files if field.several else next(iter(files), None)
    return outputs


def _variable(field: FileField) -> str:
    return f"file.{field.name}"  # No other variable's name has a dot.


def _named(step: Step, field: FileField, known: list[Values]) -> list[Values]:
    by_name = {file["name"]: file for file in reversed(known)}
    if not (given := step.inputs.get(field.name, "").strip()):
        return []
    files = []
    for path in given.split(",") if field.several and given not in by_name else [given]:
        if (name := path.strip().replace("\\", "/").rpartition("/")[2]) not in by_name:
            raise UserError(f"The input '{field.name}' names {name}, which is not attached.{suggest(name, by_name)}")
        if not field.takes(by_name[name]):
            step.notify(f"{field.box.caption} takes {', '.join(field.kinds)}, which {name} is not.")
            raise UserError(f"The input '{field.name}' takes {', '.join(field.kinds)}, which {name} is not.")
        files.append(by_name[name])
    return files
