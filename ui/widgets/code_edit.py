"""Text boxes for JSON, TOML, headers and templates, in the theme's colours."""

import re
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QSyntaxHighlighter, QTextBlock, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from ...engine.analysis.plots.colours import Colour
from ...engine.model.scenario.syntax.template import FIELD
from ..look import theme
from .controls import code_font

Language = Literal["plain", "json", "toml", "pairs", "http"]

_MOST_COLOURED_LINES, _MOST_COLOURED_CHARS = 3000, 5000  # of a text, and of a line
_STRING = r'"(?>[^"\\]|\\.)*+"?'
_SCALAR = r"(?P<number>(?<![\w.])(?:-?\d[\d.eE+-]*|true|false|null)\b)"
_JSON = rf"(?P<name>{_STRING}(?=\s*:))|(?P<text>{_STRING})|{_SCALAR}"
_PATTERNS: dict[Language, re.Pattern[str]] = {
    "json": re.compile(_JSON),
    "toml": re.compile(
        rf"(?P<table>^\[.*\]$)|(?P<name>^[\w.-]+(?= =))|(?P<text>{_STRING}|'[^']*')|{_SCALAR}"
    ),
    "pairs": re.compile(r"(?P<name>^[^:={]+(?=[:=]))"),
    "http": re.compile(rf"(?P<header>^[\w-]+:)(?= ).*|^[A-Z]+[ /].*|{_JSON}"),
}
_COLOURS: dict[str, Colour] = {
    "name": "accent",
    "text": "good",
    "number": "warning",
    "table": "muted",
    "header": "muted",
}
_TEMPLATE_COLOUR = 5


def units_in(text: str) -> int:
    """Qt counts UTF-16 units, where Python counts characters."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def cursor_over(block: QTextBlock, start: int, end: int) -> QTextCursor:
    """Selects these characters of a line."""
    cursor, text = QTextCursor(block), block.text()
    cursor.setPosition(block.position() + units_in(text[:start]))
    cursor.setPosition(block.position() + units_in(text[:end]), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def marked(cursor: QTextCursor, look: QTextCharFormat) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor, selection.format = cursor, look  # pyright: ignore[reportAttributeAccessIssue]
    return selection


class Colouring(QSyntaxHighlighter):
    def __init__(self, box: QPlainTextEdit, language: Language, templates: bool) -> None:
        super().__init__(box.document())
        self._box, self._templates = box, templates
        self.language: Language = language
        theme.changed.connect(self._renew)

    def use(self, language: Language) -> None:
        if language != self.language:
            self.language = language
            self._recolour()

    def highlightBlock(self, text: str) -> None:
        if len(text) > _MOST_COLOURED_CHARS or self.currentBlock().blockNumber() >= _MOST_COLOURED_LINES:
            return
        pattern = _PATTERNS.get(self.language)
        for match in pattern.finditer(text) if pattern else ():
            if group := match.lastgroup:
                self._colour(text, *match.span(group), _COLOURS[group])
        for match in FIELD.finditer(text) if self._templates else ():
            self._colour(text, *match.span(), _TEMPLATE_COLOUR)

    def _colour(self, text: str, start: int, end: int, colour: Colour) -> None:
        self.setFormat(units_in(text[:start]), units_in(text[start:end]), theme.colour(colour))

    def _renew(self) -> None:
        self._box.setFont(code_font())
        self._recolour()

    def _recolour(self) -> None:
        """A box would report new colours as an edit."""
        blocked = self._box.blockSignals(True)
        self.rehighlight()
        self._box.blockSignals(blocked)


class CodeEdit(QPlainTextEdit):
    """Tab leaves it, and Enter keeps the indent."""

    def __init__(self, language: Language = "plain", *, templates: bool = True) -> None:
        super().__init__()
        self.setFont(code_font())
        self.setTabChangesFocus(True)
        self.colouring = Colouring(self, language, templates)
        self.colouring.rehighlight()  # now, or it would happen later and pass for an edit

    def text(self) -> str:
        """`toPlainText` would turn no-break spaces into plain ones."""
        return self.document().toRawText().replace("\u2029", "\n")

    def retype(self, text: str) -> None:
        """As one edit that can be undone."""
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def underline(self, position: int | None) -> None:
        """Marks the word at this character as a fault."""
        if position is None:
            self.setExtraSelections([])
            return
        text = self.text()
        word = re.match(r"\{\{[^{}]*\}\}|[\"']?[\w.-]+[\"']?", text[position : position + 200])
        start = position - (text[position : position + 1] == "\n" and position > 0)
        cursor = self.textCursor()
        cursor.setPosition(units_in(text[:start]))
        end = min(start + (word.end() if word else 1), len(text))
        cursor.setPosition(units_in(text[:end]), QTextCursor.MoveMode.KeepAnchor)
        look = QTextCharFormat()
        look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        look.setUnderlineColor(theme.colour("failure"))
        look.setBackground(theme.colour("failure", 0.16))
        self.setExtraSelections([marked(cursor, look)])

    def keyPressEvent(self, e: QKeyEvent) -> None:
        is_enter = e.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not is_enter or self.isReadOnly() or e.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().keyPressEvent(e)
            return
        cursor, indent = self.textCursor(), ""
        if self.colouring.language == "json":
            before = cursor.block().text()[: cursor.positionInBlock()]
            opens = before.rstrip().endswith(("{", "["))
            indent = " " * (len(before) - len(before.lstrip(" ")) + 2 * opens)
        cursor.insertText("\n" + indent)
        self.ensureCursorVisible()
