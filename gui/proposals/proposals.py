"""Manages a tab's proposals. A proposal leaves the document as it is until kept or reverted, in one undo step."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QStackedLayout

from ...common.errors import UserError
from ...common.files import file_stamp
from ...common.text import counted, one_line
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...flows.review.merging import Unit, merged
from ...lab.cases.texts import CaseTexts
from ...lab.workbench.proposal import Proposal
from ..backend import Backend
from ..cases.cases import Cases
from ..document import Document
from ..widgets.banner import Banner
from .view import ProposalView

Actions = dict[str, Callable[[], object]]


class Proposals(QObject):
    # A proposal has come into sight, or gone.
    moved = Signal()
    save_wanted = Signal()

    def __init__(
        self, backend: Backend, document: Document, cases: Cases, banner: Banner, pages: QStackedLayout
    ) -> None:
        super().__init__(document)
        self._backend, self._document, self._cases, self._banner, self._pages = backend, document, cases, banner, pages
        self.view: ProposalView | None = None
        # This rebuilds the shown proposal for the current flow.
        self._make: Callable[[], Proposal] | None = None
        self._made_for: Flow | None = None
        self._are_cases_written = True
        # These are the cases as the user last knew them.
        self._known_cases = CaseTexts.of("")
        self._cases_stamp: object = None
        self.is_from_outside = False
        self._resting = QTimer(self, singleShot=True, interval=300)
        self._resting.timeout.connect(self._refresh)
        document.changed.connect(lambda _: self.is_shown and self._resting.start())

    @property
    def is_shown(self) -> bool:
        return self.view is not None and self._pages.currentWidget() is self.view

    def note_cases(self) -> None:
        with suppress(UserError):
            self._known_cases = CaseTexts.beside(self._cases.files)

    def take_outside(self, disk: FlowFile) -> None:
        """Offer the change that another program has made. `disk` is the flow's file as that program left it."""
        document, files = self._document, self._cases.files
        assert document.file is not None
        base = document.file.flow

        def make() -> Proposal:
            after, clashes = self._joined(base, disk.flow)
            known = (self._known_cases, CaseTexts.beside(files), files, files)
            return Proposal(document.state.flow, after, document.registry, clashes, *known)

        def keep() -> None:
            self._refresh()
            assert self.view is not None
            self._settle(disk, self.view.chosen, "Keep the outside change")

        def revert() -> None:
            self._settle(disk, document.state.flow, "Revert the outside change", undone=make().after)

        if not (proposal := make()).changes and not proposal.altered_cases:
            self._settle(disk, proposal.after, "Take the outside layout")
            return
        title = f"{disk.path.name} was changed by another program."

        def later() -> None:
            self.close()
            self._banner.tell(title, {"See the change": lambda: self.take_outside(FlowFile.open(disk.path))})

        self._show(make, title, "", {"Keep": keep, "Revert": revert, "Later": later})
        self.is_from_outside = True

    def look_at_cases(self) -> None:
        """Tell the user of cases that another program has changed or deleted. Added cases need no review."""
        document, files = self._document, self._cases.files
        # Another program records a new case's replies some time after it has added the case.
        stamp = (self._cases.stamp, files and file_stamp(files.recording()))
        if self._cases_stamp == stamp:
            return
        self._cases_stamp = stamp
        with suppress(UserError):
            if self.is_from_outside:
                self._refresh(anyway=True)
                return
            if not (altered := self._known_cases.altered_in(CaseTexts.beside(files))):
                self.note_cases()
                return

            def make() -> Proposal:
                flow = document.state.flow
                return Proposal(
                    flow, flow, document.registry, (), self._known_cases, CaseTexts.beside(files), files, files
                )

            def settle(*, put_back: bool) -> None:
                if put_back and files:
                    CaseTexts.beside(files).taking(altered, self._known_cases).save(files)
                self.note_cases()
                self.close()

            title = f"{counted(len(altered), 'case')} changed outside the editor: {one_line(', '.join(altered), 80)}."
            actions: Actions = {"Keep": lambda: settle(put_back=False), "Put them back": lambda: settle(put_back=True)}
            self._banner.tell(title, {"See the change": lambda: self._show(make, title, "", actions)})

    def take_assistants(
        self, proposal: Proposal, said: str, keep_cases: Callable[[list[str]], object], more: Actions
    ) -> None:
        document = self._document

        def make() -> Proposal:
            after, clashes = self._joined(proposal.before, proposal.after)
            return replace(proposal, before=document.state.flow, after=after, clashes=clashes)

        def keep() -> None:
            self._refresh()
            assert self.view is not None
            flow, names = self.view.chosen, self.view.wanted_cases
            self.close()
            self._apply("Keep the assistant's change", flow)
            keep_cases(names)

        count = len(proposal.units)
        title = f"The assistant proposes a change to {counted(count, 'part')}." if count else "The flow is unchanged."
        self._show(make, title, said, {"Keep": keep, "Discard": self.close, **more}, cases_are_written=False)

    def compare(self, earlier: Flow, title: str) -> None:
        document, files = self._document, self._cases.files
        before = document.placed(earlier)

        def make() -> Proposal:
            cases = CaseTexts.beside(files)
            return Proposal(before, document.state.flow, document.registry, (), cases, cases, files, files)

        def settle(*, revert: bool) -> None:
            assert self.view is not None
            self._refresh()
            flow = before if revert else self.view.chosen
            self.close()
            self._apply("Revert changes", flow)

        actions: Actions = {"Keep": lambda: settle(revert=False), "Revert all": lambda: settle(revert=True)}
        self._show(make, title, "What you untick is reverted.", actions)

    def bring_back(self) -> None:
        if self.view:
            self._pages.setCurrentWidget(self.view)
            self._refresh()
            self.moved.emit()

    def set_aside(self) -> None:
        self._pages.setCurrentIndex(0)
        self.moved.emit()

    def close(self) -> None:
        if view := self.view:
            self.view, self._make, self.is_from_outside = None, None, False
            self.set_aside()
            view.preview.scene().blockSignals(True)
            self._pages.removeWidget(view)
            view.deleteLater()

    def _joined(self, base: Flow, theirs: Flow) -> tuple[Flow, set[Unit]]:
        """Merge `theirs` with the user's edits. Positions that the editor made up do not count as edits."""
        document = self._document
        flow, clashes = merged(base, document.flow_to_save, theirs)
        return document.placed(flow), clashes

    def _show(
        self, make: Callable[[], Proposal], title: str, said: str, actions: Actions, *, cases_are_written: bool = True
    ) -> None:
        self._make, self._are_cases_written, self.is_from_outside = make, cases_are_written, False
        if self.view is None:
            self.view = ProposalView(self._backend, self._document.drawn_as)
            self._pages.addWidget(self.view)
        self._banner.hide()
        self.view.offer(title, said, actions)
        self._refresh(anyway=True)
        self.bring_back()

    def _refresh(self, *, anyway: bool = False) -> None:
        if self.view and self._make and (anyway or self._made_for is not self._document.state.flow):
            self._made_for = self._document.state.flow
            self.view.show_proposal(self._make(), cases_are_written=self._are_cases_written)

    def _apply(self, text: str, flow: Flow) -> None:
        if flow != self._document.state.flow:
            self._document.apply_to_whole(text, self._document.placed(flow))

    def _settle(self, disk: FlowFile, flow: Flow, text: str, undone: Flow | None = None) -> None:
        """Take `flow` into the document. Nothing is written, so what was not kept stays in the file until a save."""
        self.close()
        self.note_cases()
        self._document.take_from_disk(text, disk, flow, undone)
        if self._document.modified:
            told = f"{disk.path.name} differs from the canvas until you save."
            self._banner.tell(told, {"Save": self.save_wanted.emit})
