"""Defines the colours, fonts and icons."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

import qtawesome
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from ..resources import FOLDER


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    field: str
    border: str
    text: str
    muted: str
    accent: str
    tint: str
    canvas: str
    wire: str
    faulty: str
    soft: str
    chip: str
    block: str
    event: str
    data: str
    active: str
    error: str
    warning: str
    pinned: str
    added: str
    removed: str


THEMES = {
    "dark": Colours(
        **{"window": "#15181e", "panel": "#1c2028", "field": "#252a34", "border": "#363d4b", "text": "#e2e6ee"},
        **{"muted": "#939db1", "accent": "#5b8def", "tint": "#263550", "canvas": "#121419", "wire": "#7d879b"},
        **{"faulty": "#96565e", "soft": "#b9c1d1", "chip": "#9cc8ff"},
        **{"block": "#262b36", "event": "#f0a04b", "data": "#56b6e0", "active": "#58d68d", "error": "#f2707a"},
        **{"warning": "#e5c05b", "pinned": "#c792ea", "added": "#1f5136", "removed": "#632a31"},
    ),
    "light": Colours(
        **{"window": "#e9ecf2", "panel": "#f8f9fc", "field": "#ffffff", "border": "#c8cedb", "text": "#1d2330"},
        **{"muted": "#5d687d", "accent": "#2f66d8", "tint": "#dce7fc", "canvas": "#f1f3f8", "wire": "#7c879c"},
        **{"faulty": "#d58a92", "soft": "#3f495c", "chip": "#1c4fb5"},
        **{"block": "#ffffff", "event": "#c86a0a", "data": "#1580b3", "active": "#0d8043", "error": "#c92f3f"},
        **{"warning": "#96700a", "pinned": "#8a3fc4", "added": "#c2eed2", "removed": "#fbd0d4"},
    ),
}
# These are dark enough for white text, and bright enough to tell apart on either theme.
_FAMILIES = {"Chat": "#2e8b74", "Model": "#6a5fd6", "Memory": "#b8527f", "Events": "#a8702c"}
_FAMILIES |= {"Logic": "#b0563f", "Data": "#2f7f9f", "Structure": "#6b7f2e", "Tools": "#8a5aa8"}
_FAMILIES |= {"Documents": "#3f72b5", "Prompt lab": "#2f8f8f", "Planning": "#96742a", "Unfinished": "#c2302a"}
_FAMILIES |= {"Files and tables": "#3a7d44"}
_OTHER_FAMILY = "#56708f"
_ICON_GREY = "#8491a9"


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.name = "dark"
        self.colours = THEMES[self.name]

    def apply(self, name: str) -> None:
        self.name = name if name in THEMES else "dark"
        colours = self.colours = THEMES[self.name]
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        palette, role = QPalette(QColor(colours.field), QColor(colours.panel)), QPalette.ColorRole
        for roles, colour in (
            ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colours.text),
            ((role.Base, role.ToolTipBase), colours.field),
            ((role.Highlight, role.Link, role.Accent), colours.accent),
            ((role.PlaceholderText,), colours.muted),
            ((role.HighlightedText,), "#ffffff"),
        ):
            for each in roles:
                palette.setColor(each, QColor(colour))
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.muted))
        sheet = Template((FOLDER / "theme.qss").read_text("utf-8")).substitute(
            asdict(colours), folder=FOLDER.as_posix()
        )
        if application.styleSheet() != sheet:
            application.setStyle("Fusion")
            application.setPalette(palette)
            application.setStyleSheet(sheet)
        self.changed.emit()


theme = Theme()


def family_colour(family: str) -> str:
    return _FAMILIES.get(family, _OTHER_FAMILY)


@cache
def _icon_font() -> qtawesome.IconicFont:
    """Load only the icon font that the editor uses. qtawesome's own instance would load twelve."""
    folder = Path(qtawesome.get_fonts_info()[0])
    outlines, names = (next(folder.glob(f"materialdesignicons6-*.{ending}")).name for ending in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", outlines, names))


@cache
def icon(name: str, colour: str = _ICON_GREY) -> QIcon:
    faded = QColor(colour)
    faded.setAlpha(100)
    try:
        return _icon_font().icon(f"mdi6.{name}", color=colour, color_disabled=faded)
    except Exception:  # qtawesome raises a bare Exception for a name that a plugin misspelt.
        return _icon_font().icon("mdi6.cube-outline", color=colour)


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    made = QFont(QApplication.font())
    made.setPixelSize(pixels)
    made.setBold(bold)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made
