"""Shows a proposal in the canvas's place, and lets its parts be ticked."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QSplitter, QTextBrowser, QWidget
from shiboken6 import isValid

from ...common.text import counted, one_line
from ...flows.checking.check import check
from ...flows.document.flow import Flow, View
from ...flows.review.merging import Unit
from ...lab.workbench.proposal import Proposal, new_reach, outcome_lines
from ..backend import Backend
from ..canvas.preview import Preview
from ..state import EditorState
from ..theme import theme
from ..widgets.basics import button, clear, column, label, page, row, scrolling, set_role, show_text, tooltip
from .texts import both_flows, case_html, changes_html, mark_of, title_for

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_CLASH = "You have changed this too. Yours stays unless you tick it."


class ProposalView(QWidget):
    def __init__(self, backend: Backend, view: View) -> None:
        super().__init__()
        self._backend = backend
        self._view: View = view
        self.proposal: Proposal | None = None
        # Each line of the list stands for one of these: a part of the flow, or a case's name.
        self._parts: list[Unit | str] = []
        self.title, self.said = label(role="name"), label(role="hint")
        self.reach, self.errors, self.altered = label(role="warning"), label(role="error"), label(role="warning")
        self.cases, self._buttons = label(), row()
        self._ask_model = button("Run them with the model", lambda: self._try_cases(offline=False), "link")
        self.preview, self.list, self.details = Preview(view), QListWidget(), QTextBrowser(openLinks=False)
        self.list.setAccessibleName("What has changed")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        head, heading = QFrame(), row(self.title, self._buttons)
        heading.setStretch(0, 1)
        head.setLayout(column(heading, self.said, self.reach, self.errors, margin=7, spacing=2))
        set_role(head, "notice")
        cases = scrolling(page(column(self.altered, self.cases, row(self._ask_model, None), None, margin=6)))
        below, whole = QSplitter(), QSplitter(Qt.Orientation.Vertical)
        for part in (self.list, self.details, cases):
            below.addWidget(part)
        below.setSizes([240, 470, 280])
        whole.addWidget(self.preview)
        whole.addWidget(below)
        whole.setSizes([320, 200])
        layout = column(head, whole, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.list.currentRowChanged.connect(self._show_part)
        self.list.itemChanged.connect(self._retick)
        self.preview.clicked.connect(self._turn_to)
        self._trial = 0

    @property
    def unwanted(self) -> set[Unit]:
        return {part for at, part in enumerate(self._parts) if isinstance(part, Unit) and not self._is_ticked(at)}

    @property
    def wanted_cases(self) -> list[str]:
        return [part for at, part in enumerate(self._parts) if isinstance(part, str) and self._is_ticked(at)]

    @property
    def chosen(self) -> Flow:
        assert self.proposal is not None
        return self.proposal.without(self.unwanted)

    def offer(self, title: str, said: str, actions: Mapping[str, Callable[[], object]]) -> None:
        """Show the title and a button for each action. The first action is the main one."""
        self.title.setText(title)
        show_text(self.said, one_line(said, 400))
        clear(self._buttons)
        for at, (name, action) in enumerate(actions.items()):
            self._buttons.addWidget(
                button(name, lambda action=action: self._backend.attempt(action), "primary" if not at else "")
            )

    def show_proposal(self, proposal: Proposal, *, cases_are_written: bool) -> None:
        """List a proposal's parts. An unticked part stays unticked, and cases already written get no tick box."""
        unticked = self.unwanted if self.proposal else set()
        self.proposal, self._parts = proposal, [*proposal.units, *proposal.added_cases, *proposal.altered_cases]
        self.list.blockSignals(True)
        self.list.clear()
        for part in self._parts:
            item = QListWidgetItem(one_line(self._words(proposal, part), 60), self.list)
            is_doubtful = part in proposal.clashes or part in proposal.altered_cases
            if isinstance(part, Unit) or not cases_are_written:
                item.setCheckState(_UNTICKED if is_doubtful or part in unticked else _TICKED)
            if is_doubtful:
                item.setForeground(QColor(theme.colours.warning))
            item.setToolTip(tooltip(_CLASH if part in proposal.clashes else item.text()))
        self.list.blockSignals(False)
        flow, marks = both_flows(proposal, self._view)
        wires = {change.name for change in proposal.changes if (change.kind, change.subject) == ("added", "event wire")}
        self.preview.show_flow(EditorState(flow, proposal.registry), marks, wires)
        altered = one_line(", ".join(proposal.altered_cases), 200)
        show_text(self.altered, f"Changed or deleted, and counted here as they were: {altered}" if altered else "")
        self.details.setPlainText("" if self._parts else "Nothing differs.")
        self.list.setCurrentRow(0)
        self._retick()

    def _words(self, proposal: Proposal, part: Unit | str) -> str:
        if isinstance(part, Unit):
            return f"{title_for(proposal, part)}: {mark_of(proposal, part)}"
        kind = (
            "new" if part in proposal.added_cases else "changed" if part in proposal.cases_after.entries else "deleted"
        )
        return f"Case, {kind}: {part}"

    def _is_ticked(self, at: int) -> bool:
        return self.list.item(at).checkState() == _TICKED

    def _show_part(self, at: int) -> None:
        if (proposal := self.proposal) is None or not 0 <= at < len(self._parts):
            return
        if isinstance(part := self._parts[at], str):
            self.details.setHtml(case_html(proposal, part))
        else:
            self.details.setHtml(
                (f"<p>{_CLASH}</p>" if part in proposal.clashes else "") + changes_html(proposal, part)
            )
            self.preview.turn_to(part.name)

    def _turn_to(self, name: str) -> None:
        if Unit("block", name) in self._parts:
            self.list.setCurrentRow(self._parts.index(Unit("block", name)))

    def _retick(self) -> None:
        proposal = self.proposal
        assert proposal is not None
        flow, known = self.chosen, set(map(str, check(proposal.before, proposal.registry)))
        reach = new_reach(proposal.before, flow, proposal.registry)
        show_text(self.reach, "\n".join(reach[:4]) + (f"\nand {len(reach) - 4} more" if len(reach) > 4 else ""))
        self.reach.setToolTip(tooltip("\n".join(reach)))
        errors = [
            each for each in check(flow, proposal.registry) if each.severity == "error" and str(each) not in known
        ]
        show_text(
            self.errors,
            f"So it has {counted(len(errors), 'new error')}. {one_line(str(errors[0]), 200)}" if errors else "",
        )
        self._try_cases(offline=True)

    def _try_cases(self, *, offline: bool) -> None:
        proposal = self.proposal
        assert proposal is not None
        self._trial = trial = self._trial + 1
        self.cases.setText("Running the cases…")
        self._ask_model.hide()

        async def tried(flow: Flow) -> None:
            both = await self._backend.run(proposal.outcomes(self._backend.workspace, flow, offline=offline))
            if isValid(self) and trial == self._trial:
                has_any = any(each.by_name or each.fault for each in both)
                self.cases.setText("\n".join(outcome_lines(*both)[:40]) if has_any else "The flow has no cases.")
                self._ask_model.setVisible(any(case.is_unrecorded for each in both for case in each.by_name.values()))

        self._backend.spawn(tried(self.chosen))
