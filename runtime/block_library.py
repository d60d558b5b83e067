"""Keeps the user's own block types across flows. Each is a flow file with one block and the types that it needs."""

from pathlib import Path
from urllib.parse import quote

from ..common.errors import UserError, suggest
from ..flows.blocks.registry import Registry
from ..flows.document.file import FlowFile
from ..flows.document.flow import BlockSpec, Flow, OwnType, Position, name_for
from ..flows.document.own_types import home_of, nesting_fault, require_free_type_name, without_unused_types
from ..flows.editing import edits
from ..flows.sharing.removing_keys import without_secrets
from ..flows.values.json_values import digest

_MAX_FILE_NAME = 200


class BlockLibrary:
    def __init__(self, home: Path, registry: Registry) -> None:
        self.folder = home / "library"
        self._registry = registry
        # The last listing could not read these files. Each entry gives the reason.
        self.unreadable: list[str] = []

    def entries(self) -> dict[str, FlowFile]:
        """Return the library's files, by the name of their type."""
        found, self.unreadable = {}, []
        for path in sorted(self.folder.glob("*.json")):
            try:
                file = FlowFile.open(path)
                kinds = [spec.type for spec in file.flow.blocks.values()]
                if len(kinds) != 1 or kinds[0] not in file.flow.types:
                    raise UserError(f"{path} is not a library entry, which has one block of one of its own types.")
                found[kinds[0]] = file
            except UserError as error:
                self.unreadable.append(str(error))
        return found

    def type_name_for(self, flow: Flow, path: str) -> str | None:
        """Return the name that a block would be kept under, or None if its type is an installed one."""
        home, name = home_of(flow, path)
        return kind if (kind := home.blocks[name].type) in flow.types else None

    def keep(self, flow: Flow, path: str, name: str | None = None, *, replace: bool = False) -> list[str]:
        """Keep a block's type, or an installed type with the block's settings, as `name`. Return what was left out."""
        home, block = home_of(flow, path)
        spec, types = home.blocks[block], flow.types
        name = name or self.type_name_for(flow, path)
        if name is None:
            raise UserError(f"'{path}' is of an installed type. Give a name to keep it under, with its settings.")
        if name != spec.type or name not in types:
            require_free_type_name(flow, name, self._registry.types)
            types = types | {name: types.get(spec.type) or OwnType(base=spec.type, settings=spec.settings)}
        spec = BlockSpec(type=name, settings=spec.settings if spec.type in flow.types else {}, inputs=spec.inputs)
        entry = without_unused_types(Flow(name=name, types=types, blocks={name_for(name, ()): spec}))
        if fault := nesting_fault(entry, name):
            raise UserError(fault)
        known = self.entries().get(name)
        if known and not replace:
            raise UserError(f"Your library already has a block named '{name}'.")
        entry, notices = without_secrets(entry, self._registry)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot write {self.folder}: {error.strerror}.") from error
        FlowFile.create(known.path if known else self._free_path(name), entry)
        return notices

    def add_to(self, flow: Flow, name: str, position: Position) -> tuple[Flow, str]:
        """Add a block of that type to the flow, with its own copy of the type. Return the block's name too."""
        entry = self._entry(name).flow
        flow, keys = edits.insert(
            flow, self._registry, edits.move(entry, dict.fromkeys(entry.blocks, (0, 0))), position
        )
        return flow, keys[0]

    def remove(self, name: str) -> None:
        path = self._entry(name).path
        try:
            path.unlink()
        except OSError as error:
            raise UserError(f"Cannot delete {path}: {error.strerror}.") from error

    def _entry(self, name: str) -> FlowFile:
        entries = self.entries()
        if name not in entries:
            raise UserError(f"Your library has no block named '{name}'.{suggest(name, entries)}")
        return entries[name]

    def _free_path(self, name: str) -> Path:
        path = self.folder / f"{quote(name, safe=' ')[:_MAX_FILE_NAME]}.json"
        # Some disks take Draft and draft for one name.
        return path.with_stem(f"{path.stem}-{digest(name)[:8]}") if path.exists() else path
