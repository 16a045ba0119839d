"""Offers templates in a field, as soon as {{ is typed or Ctrl+Space is pressed."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit, QTreeWidget, QTreeWidgetItem

from ..look import theme
from ..state.editing.completions import (
    Completion,
    TemplateScope,
    begun_template,
    completions,
    rest_of_template,
)
from .code_edit import units_in
from .controls import code_font

_MOST_SHOWN, _MOST_LISTED = 10, 200
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_ACCEPTS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)


class TemplateCompleter(QObject):
    """`scope` gives None while templates are off."""

    def __init__(self, editor: QLineEdit | QPlainTextEdit, scope: Callable[[], TemplateScope | None]) -> None:
        super().__init__(editor)
        self._editor, self._scope = editor, scope
        self._popup: QTreeWidget | None = None
        self.offered: list[Completion] = []
        editor.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if isinstance(event, QKeyEvent):
            if kind == QEvent.Type.KeyPress:
                return self._press(event)
            if kind == QEvent.Type.ShortcutOverride and self.offered and event.key() == Qt.Key.Key_Escape:
                event.accept()  # or it would stop a run
                return True
        elif kind in (QEvent.Type.FocusOut, QEvent.Type.Hide, QEvent.Type.MouseButtonPress):
            self._close()
        return False

    def _press(self, event: QKeyEvent) -> bool:
        key, control = event.key(), event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if self._editor.isReadOnly():
            return False
        if key == Qt.Key.Key_Space and control:
            self._offer(asked=True)
        elif self.offered and self._popup and key in _MOVES:
            QApplication.sendEvent(self._popup, event)
        elif self.offered and self._popup and key in _ACCEPTS and not control:
            self._accept(self._popup.currentIndex().row())
        elif self.offered and key == Qt.Key.Key_Escape:
            self._close()
        elif key == Qt.Key.Key_Backspace or (event.text() and event.text().isprintable()):
            self._editor.keyPressEvent(event)
            self._offer(asked=False)
        else:
            if key != Qt.Key.Key_Shift:
                self._close()
            return False
        return True

    def _around_cursor(self) -> tuple[str, str]:
        editor = self._editor
        if isinstance(editor, QLineEdit):
            line, at = editor.text(), editor.cursorPosition()
        else:
            line, at = editor.textCursor().block().text(), editor.textCursor().positionInBlock()
        before = line.encode("utf-16-le", "surrogatepass")[: 2 * at].decode("utf-16-le", "surrogatepass")
        return before, line[len(before) :]

    def _offer(self, asked: bool) -> None:
        editor, begun = self._editor, begun_template(self._around_cursor()[0])
        hidden = isinstance(editor, QLineEdit) and editor.echoMode() != QLineEdit.EchoMode.Normal
        scope = self._scope() if begun or asked else None
        self.offered = completions(begun or "", scope)[:_MOST_LISTED] if scope else []
        if not self.offered:
            self._close()
            return
        popup = self._popup = self._popup or self._make_popup()
        popup.ensurePolished()  # or its rows are measured in another style than they are drawn in
        popup.clear()
        for each in self.offered:
            row = QTreeWidgetItem(popup, [each.template, each.meaning])
            row.setFont(0, code_font())
            row.setForeground(1, theme.colour("muted"))
        popup.setCurrentIndex(popup.model().index(0, 0))
        widths = [min(popup.sizeHintForColumn(column) + 14, 320) for column in (0, 1)]
        popup.setColumnWidth(0, widths[0])
        popup.resize(sum(widths) + 14, min(len(self.offered), _MOST_SHOWN) * popup.sizeHintForRow(0) + 4)
        caret = editor.inputMethodQuery(Qt.InputMethodQuery.ImCursorRectangle)
        back_px = 0 if hidden else editor.fontMetrics().horizontalAdvance(begun or "")
        corner = editor.mapToGlobal(caret.bottomLeft() + QPoint(-back_px, 6))
        room = editor.screen().availableGeometry()
        if corner.y() + popup.height() > room.bottom():
            corner.setY(corner.y() - popup.height() - caret.height() - 10)
        popup.move(max(min(corner.x(), room.right() - popup.width()), room.left()), corner.y())
        popup.show()

    def _make_popup(self) -> QTreeWidget:
        """It never has the focus, so typing goes on in the field."""
        # No focus proxy: PySide would make each the other's parent, and then walk that circle for ever.
        popup = QTreeWidget(self._editor)
        popup.setWindowFlags(Qt.WindowType.ToolTip | Qt.WindowType.WindowDoesNotAcceptFocus)
        popup.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        popup.setObjectName("completions")
        popup.setAccessibleName("Templates")
        popup.setColumnCount(2)
        popup.setUniformRowHeights(True)
        popup.setHeaderHidden(True)
        popup.setRootIsDecorated(False)
        popup.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        popup.clicked.connect(lambda index: self._accept(index.row()))
        return popup

    def _accept(self, row: int) -> None:
        editor, chosen = self._editor, self.offered[row]
        self._close()
        before, after = self._around_cursor()
        begun = begun_template(before) or ""
        back, length = units_in(begun), units_in(begun + (rest_of_template(after) if begun else ""))
        if isinstance(editor, QLineEdit):
            if length:
                editor.setSelection(editor.cursorPosition() - back, length)
            editor.insert(chosen.template)
            if chosen.sample:
                editor.setSelection(editor.cursorPosition() - len(chosen.sample) - 2, len(chosen.sample))
            return
        cursor, keep = editor.textCursor(), QTextCursor.MoveMode.KeepAnchor
        if length:
            cursor.setPosition(cursor.position() - back)
            cursor.setPosition(cursor.position() + length, keep)
        cursor.insertText(chosen.template)
        if chosen.sample:
            cursor.setPosition(cursor.position() - len(chosen.sample) - 2)
            cursor.setPosition(cursor.position() + len(chosen.sample), keep)
        editor.setTextCursor(cursor)

    def _close(self) -> None:
        self.offered = []
        if self._popup:
            self._popup.hide()
