"""A reply whose values can be captured, by a click or by Enter."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QToolTip

from ...look import theme
from ...state.editing.reply_lines import Capturable, ReplyLine
from ...widgets.code_edit import CodeEdit, cursor_over, marked, units_in
from ...widgets.controls import plain_tip

_MOST_LINES, _MOST_LINE_CHARS = 20_000, 20_000
_MOST_HEIGHT_PX = 5000  # higher than a screen


class ReplyView(CodeEdit):
    picked = Signal(object)  # a Capturable

    def __init__(self) -> None:
        super().__init__("http", templates=False)
        self.lines: Sequence[ReplyLine] = ()
        self._names: Mapping[str, str] = {}
        self._captured: list[int] = []
        self._pointed: int | None = None
        self.setAccessibleName("Reply")
        self.setAccessibleDescription("Press Enter to capture the value on the current line.")
        self.setReadOnly(True)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.viewport().setMouseTracking(True)
        self.cursorPositionChanged.connect(self._follow_cursor)
        theme.changed.connect(self._mark)
        theme.changed.connect(self._fit)

    def show_lines(self, lines: Sequence[ReplyLine], captures: Mapping[str, str]) -> None:
        """The values that `captures` takes already are marked."""
        if lines is not self.lines and (lines or self.lines):
            self.lines, self._captured = lines, []
            shown = [
                line.text[:_MOST_LINE_CHARS] + "…" * (len(line.text) > _MOST_LINE_CHARS)
                for line in lines[:_MOST_LINES]
            ]
            rest = [f"… and {len(lines) - _MOST_LINES:,} more lines"] * (len(lines) > _MOST_LINES)
            self.setPlainText("\n".join(shown + rest))
            self._pointed = None
            self._fit()
        self._names = {source: name for name, source in captures.items()}
        numbered = enumerate(lines[:_MOST_LINES] if captures else ())
        self._captured = [
            number for number, line in numbered if line.value and line.value.source in self._names
        ]
        self._mark()

    def resizeEvent(self, e: QResizeEvent) -> None:
        super().resizeEvent(e)
        QTimer.singleShot(0, self, self._fit)  # the viewport would miss a resize within a resize

    def mouseMoveEvent(self, e: QMouseEvent) -> None:
        super().mouseMoveEvent(e)
        number = None if e.buttons() else self._line_at(e.position().toPoint())
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.IBeamCursor if number is None else shapes.PointingHandCursor)
        self._point(number)

    def mouseReleaseEvent(self, e: QMouseEvent) -> None:
        super().mouseReleaseEvent(e)
        if e.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self._pick(self._line_at(e.position().toPoint()))

    def leaveEvent(self, event: QEvent) -> None:
        self._point(None)

    def focusOutEvent(self, e: QFocusEvent) -> None:
        super().focusOutEvent(e)
        self._point(None)

    def keyPressEvent(self, e: QKeyEvent) -> None:
        if e.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._pick(self.textCursor().blockNumber())
        else:
            super().keyPressEvent(e)

    def viewportEvent(self, arg__1: QEvent) -> bool:
        if arg__1.type() == QEvent.Type.ToolTip and isinstance(arg__1, QHelpEvent):
            tip = ""
            if value := self._value(self._line_at(arg__1.pos())):
                name = self._names.get(value.source)
                tip = plain_tip(f"{{{{captured {name}}}}}" if name else f"Click to capture {value.source}")
            QToolTip.showText(arg__1.globalPos(), tip, self)
            return True
        return super().viewportEvent(arg__1)

    def _fit(self) -> None:
        """No higher than its text, so that what a click offers is near the click."""
        # Qt wraps lines late, and then holds back `documentSizeChanged`: so each line is measured.
        margins, block = self.contentsMargins(), self.document().firstBlock()
        height_px = margins.top() + margins.bottom() + self.fontMetrics().lineSpacing()
        while block.isValid() and height_px < _MOST_HEIGHT_PX:
            height_px += self.blockBoundingRect(block).height()
            block = block.next()
        self.setMaximumHeight(round(height_px))

    def _value(self, number: int | None) -> Capturable | None:
        return (
            self.lines[number].value
            if number is not None and number < min(len(self.lines), _MOST_LINES)
            else None
        )

    def _line_at(self, point: QPoint) -> int | None:
        """Only if the point is on its value."""
        cursor = self.cursorForPosition(point)
        value, caret, text = self._value(cursor.blockNumber()), self.cursorRect(cursor), cursor.block().text()
        is_near = (
            abs(point.x() - caret.x()) <= caret.height()
            and caret.top() - 2 <= point.y() <= caret.bottom() + 2
        )
        if (
            value
            and is_near
            and units_in(text[: value.start]) <= cursor.positionInBlock() <= units_in(text[: value.end])
        ):
            return cursor.blockNumber()
        return None

    def _pick(self, number: int | None) -> None:
        if value := self._value(number):
            self.picked.emit(value)

    def _follow_cursor(self) -> None:
        if self.hasFocus():
            self._point(self.textCursor().blockNumber())

    def _point(self, number: int | None) -> None:
        if number != self._pointed:
            self._pointed = number
            self._mark()

    def _mark(self) -> None:
        captured, pointed = QTextCharFormat(), QTextCharFormat()
        captured.setBackground(theme.colour(5, 0.2))
        pointed.setBackground(theme.colour("accent", 0.14))
        pointed.setFontUnderline(True)
        looks = [*((number, captured) for number in self._captured), (self._pointed, pointed)]
        self.setExtraSelections(
            [marked(over, look) for number, look in looks if (over := self._over(number))]
        )

    def _over(self, number: int | None) -> QTextCursor | None:
        value = self._value(number)
        return (
            cursor_over(self.document().findBlockByNumber(number or 0), value.start, value.end)
            if value
            else None
        )
