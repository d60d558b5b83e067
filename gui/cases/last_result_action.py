"""Shows the last result of a flow's cases on the toolbar."""

from PySide6.QtGui import QAction

from ..theme import icon, theme
from ..widgets.basics import tooltip
from .cases import UNSAVED, Cases


def show_standing(action: QAction, cases: Cases) -> None:
    text, picture, tip = _standing(cases)
    colours = {"check-circle": theme.colours.active, "close-circle": theme.colours.error}
    colour = theme.colours.warning if picture == "history" else colours.get(picture)
    action.setText(text)
    action.setIcon(icon(picture, colour) if colour else icon(picture))
    action.setToolTip(tooltip(tip))


def _standing(cases: Cases) -> tuple[str, str, str]:
    """Return the action's text, icon and tooltip."""
    work = cases.work
    if work.busy:
        progress = f" ({work.done:,} of {work.total:,})" if work.total else ""
        return f"Stop cases{progress}", "stop-circle-outline", "The cases are running. Click to stop them."
    if not cases.stamp:
        tip = "A case is a message and what you expect of it. Click to see how to make one."
        return "No cases", "playlist-plus", tip if cases.files else UNSAVED
    if cases.standing is None:
        return "Run cases", "playlist-check", "Run this flow's cases. Only requests that are not recorded are paid for."
    headline = cases.standing.report.models[0].headline()
    if cases.is_stale:
        return (
            f"Stale: {headline}",
            "history",
            "The flow, its cases or its model have changed since. Click to run them again.",
        )
    if cases.failures:
        return headline, "close-circle", "Click to open the first failure, at the step that differs."
    return headline, "check-circle", "Click to run the cases again."
