"""Shows two versions of a prompt as one text, with removed words struck out and added words marked."""

import html

from PySide6.QtWidgets import QTextBrowser

from ...runtime.compare import word_difference
from ..theme import theme

_MAX_PIECE = 20_000


class DifferenceView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setProperty("role", "value")
        self.document().setDocumentMargin(8)

    def show_change(self, old: str, new: str) -> None:
        styles = {
            "removed": f"background:{theme.colours.removed};text-decoration:line-through",
            "added": f"background:{theme.colours.added}",
        }
        pieces = word_difference(old, new)
        # Where little is shared, the few common words would only chop both texts up.
        if 3 * sum(len(text.strip()) for kind, text in pieces if kind == "same") < min(len(old), len(new)):
            pieces = [("removed", old), ("same", "\n"), ("added", new)]
        spans = (
            f"<span style='{styles.get(kind, '')}'>{html.escape(text[:_MAX_PIECE])}</span>" for kind, text in pieces
        )
        self.setHtml(f"<p style='white-space:pre-wrap'>{''.join(spans)}</p>")
