"""Small widgets that the shell's panels share. All of them show text as text."""

import html
from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QPlainTextEdit,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
    QWidget,
)

from ..look.icons import set_icon


def plain_label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """`style` is a name in the shell's style sheet."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setObjectName(style)
    label.setWordWrap(wrap)
    return label


def plain_tip(text: str) -> str:
    """Tooltips parse HTML, and only then do they wrap."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def plain_item(text: str) -> str:
    """In a menu or on a button, & would mark a shortcut."""
    return text.replace("&", "&&")


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QFont().pointSizeF() * 0.92)
    return font


def code_view(text: str, name: str) -> QPlainTextEdit:
    view = QPlainTextEdit(readOnly=True)
    view.setPlainText(text)
    view.setFont(code_font())
    view.setAccessibleName(name)
    view.setTabChangesFocus(True)
    return view


def choice_box(choices: Iterable[tuple[object, str]]) -> QComboBox:
    box = _SteadyComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    for value, label in choices:
        box.addItem(label, value)
    return box


def icon_button(
    icon: str, name: str, act: Callable[[], object] | None, *, labelled: bool = False
) -> QToolButton:
    button = QToolButton()
    button.setObjectName("bare")
    button.setText(name)
    button.setAccessibleName(name)
    set_icon(button, icon)
    if labelled:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    else:
        button.setToolTip(name)
    if act:
        button.clicked.connect(lambda: act())
    return button


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Sets a property that the style sheet selects by."""
    if (widget.property(name) or False) != (value or False):
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


class Reason(QLabel):
    """Says why a value is wrong, and outlines its editor. Hidden while there is nothing to say."""

    def __init__(self, editor: QWidget | None) -> None:
        super().__init__()
        self.editor = editor
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setObjectName("reason")
        self.setWordWrap(True)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.hide()

    def say(self, reason: str) -> None:
        starts_with_word = reason.partition(" ")[0].isalpha()
        self.setText(reason[:1].upper() + reason[1:] if starts_with_word else reason)
        self.setVisible(bool(reason))
        if self.editor:
            restyle(self.editor, "invalid", bool(reason))


class _SteadyComboBox(QComboBox):
    def wheelEvent(self, e: QWheelEvent) -> None:
        """Scrolling the form must not change a setting on the way."""
        e.ignore()

    def paintEvent(self, e: QPaintEvent) -> None:
        """A long choice gives way in its middle, where Qt would cut its end off."""
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        frame, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room_px = self.style().subControlRect(frame, option, field, self).width()
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideMiddle, room_px
        )
        with QPainter(self) as painter:
            self.style().drawComplexControl(frame, option, painter, self)
            self.style().drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option, painter, self)
