"""The method and URL of the selected item, as the URL bar and the Scenario page both show them."""

import re

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ...engine.model import limits
from ..look import theme
from ..runtime.shared_draft import SharedDraft
from ..state import fields
from ..state.pasted import needs_importing
from .controls import Reason, plain_tip, restyle
from .template_completer import TemplateCompleter

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_HINT = "localhost:8000/path, or paste a curl, ab or wrk command"
_TEXT_LEFT_PX = 9  # the style sheet's border and padding, and Qt's own margin


class AddressField(QLineEdit):
    """Takes a URL. A pasted command or list of URLs goes to `pasted` whole, with its line breaks."""

    pasted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.setMaxLength(limits.URL_CHARS + 1)
        self.setAccessibleName("URL")
        self.setAcceptDrops(False)  # the window opens a dropped file; here it would become text
        self.setToolTip(plain_tip(fields.URL.help))
        self.setPlaceholderText(_HINT)

    def show_base(self, base: str) -> None:
        """Greyed, before the text."""
        self.base = re.sub(r"(?<=//)[^/?#]*@|^[^/?#]*@", "", base)
        self.setTextMargins(self.fontMetrics().horizontalAdvance(self._shown_base()), 0, 0, 0)
        self.update()

    def paste(self) -> None:
        text = QGuiApplication.clipboard().text()
        if needs_importing(text):
            self.pasted.emit(text)
        else:
            self.insert(text.strip("\r\n"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        for action in menu.actions():
            if action.objectName() == "edit-paste":
                action.triggered.disconnect()
                action.triggered.connect(lambda: self.paste())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.show_base(self.base)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.base:
            with QPainter(self) as painter:
                painter.setPen(theme.colour("muted"))
                area = self.rect().adjusted(_TEXT_LEFT_PX, 0, 0, 0)
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, self._shown_base())

    def _shown_base(self) -> str:
        return self.fontMetrics().elidedText(self.base, Qt.TextElideMode.ElideLeft, self.width() // 2)


class AddressFields(QObject):
    """For the defaults the URL is `base_url`. A journey has none, so it shows its steps."""

    def __init__(self, parent: QWidget, shared: SharedDraft, *, shows_base: bool) -> None:
        super().__init__(parent)
        self._shared, self._draft, self._shows_base = shared, shared.draft, shows_base
        self._filling = self._storing = False
        self.method = QComboBox(editable=True)
        self.method.addItems(_METHODS)
        self.method.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.method.setAccessibleName("Method")
        self.method.setToolTip(fields.METHOD.help)
        self.method.currentTextChanged.connect(lambda text: self._store(fields.METHOD.key, text))
        self.url = AddressField()
        self.url.textChanged.connect(lambda text: self._store(self.key, text))
        self.url.pasted.connect(shared.pasted)
        self.completer = TemplateCompleter(self.url, shared.scope)
        self.reason = Reason(None)
        shared.changed.connect(self.fill)
        shared.typed.connect(self._follow)
        shared.judged.connect(self._mark)
        self.fill()

    @property
    def key(self) -> str:
        return fields.BASE_URL.key if self._draft.items.selected.kind == "defaults" else fields.URL.key

    def editor_of(self, key: str) -> QWidget | None:
        return {self.key: self.url, fields.METHOD.key: self.method}.get(key)

    def fill(self) -> None:
        items = self._draft.items
        item, is_journey = items.selected, items.selected.kind == "journey"
        self._filling = True
        self.method.setCurrentText(
            "" if is_journey else self._draft.text(fields.METHOD.key) or items.method(item)
        )
        if (url := self._draft.text(self.key)) != self.url.text():
            self.url.setText(url)
            self.url.setCursorPosition(0)
        self._filling = False
        self.url.setReadOnly(is_journey)
        self.url.setAccessibleName("Base URL" if item is items.defaults else "URL")
        self._show_hints()

    def _show_hints(self) -> None:
        items = self._draft.items
        item, base = items.selected, items.base_of(items.selected)
        if item.kind == "journey":
            hint = "  →  ".join(items.title(step) for step in item.steps[:20])
        elif item is items.defaults:
            hint = "Base URL, such as localhost:8000/api"
        else:
            hint = items.defaults.table.get("url") or ("/path" if base else _HINT)
        self.url.setPlaceholderText(hint)
        self.url.show_base(base if self._shows_base else "")

    def _follow(self, key: str) -> None:
        if key in (self.key, fields.METHOD.key) and not self._storing:
            self.fill()
        else:
            self._show_hints()

    def _mark(self) -> None:
        url, method = map(self._shared.problem_at, (self.key, fields.METHOD.key))
        self.reason.say(problem.error.reason if (problem := url or method) else "")
        restyle(self.url, "invalid", bool(url))
        restyle(self.method, "invalid", bool(method))

    def _store(self, key: str, text: str) -> None:
        if not self._filling and self._draft.applies(key):
            self._storing = True
            self._shared.set(key, text)
            self._storing = False
