"""The Scenario page: the tree, the selected item's fields, and its last reply."""

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from ...runtime.once_sender import OnceSender
from ...runtime.shared_draft import Problem, SharedDraft
from ...state import fields
from ...widgets.grid import GAP_PX
from .item_form import ItemForm
from .item_panel import ItemPanel
from .reply_panel import ReplyPanel

_WIDTHS = (215, 385, 360)  # their shares


class ScenarioPage(QWidget):
    def __init__(self, shared: SharedDraft, once: OnceSender) -> None:
        super().__init__()
        self._shared = shared
        self.items, self.form, self.replies = ItemPanel(shared), ItemForm(shared), ReplyPanel(shared, once)
        columns = QSplitter(childrenCollapsible=False, handleWidth=GAP_PX)
        for index, panel in enumerate((self.items, self.form, self.replies)):
            columns.addWidget(panel)
            columns.setStretchFactor(index, 1)
        columns.setSizes([10 * width for width in _WIDTHS])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(GAP_PX, GAP_PX, GAP_PX, GAP_PX)
        layout.addWidget(columns)
        self.setFocusProxy(self.items.list)
        self.items.edit_asked.connect(self.form.focus)
        self.form.step_asked.connect(self.items.commands["Add a step to this journey"].trigger)
        self.replies.bar.added.connect(self.form.focus)
        self.replies.bar.captured.connect(lambda: self.form.show_key(fields.CAPTURE.key))
        once.changed.connect(lambda: once.busy and self.replies.turn_to_reply())
        shared.pointed.connect(self._go_to)
        shared.changed.emit()
        shared.judged.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self._shared.page_in_view = True
        self._shared.judged.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self._shared.page_in_view = False

    def _go_to(self, problem: Problem) -> None:
        if self._shared.page_in_view and problem.item:
            self.form.go_to(problem)
