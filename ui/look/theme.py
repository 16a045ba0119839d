"""The application's colours, fonts and style sheet: light or dark, at desk or presentation size."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

import msgspec
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from ... import resources
from ...engine.analysis.plots.colours import Colour, Palette, palette

Mode = Literal["system", "light", "dark"]

_FOLDER = Path(str(files(resources))) / "themes"
_PREFERRED_FAMILY = "Inter"
_LEAST_POINTS = 9.5
_PRESENTATION_SCALE = 1.3


@dataclass
class _State:
    mode: Mode = "system"
    dark: bool = False
    presentation: bool = False
    desk_font: QFont | None = None  # set once the application has been styled


class _Notifier(QObject):
    changed = Signal()


_state, _notifier = _State(), _Notifier()
changed = _notifier.changed


def current() -> Palette:
    return palette("dark" if _state.dark else "light")


def scale() -> float:
    """What to multiply line widths and fixed sizes by."""
    return _PRESENTATION_SCALE if _state.presentation else 1.0


def colour(which: Colour, opacity: float = 1.0) -> QColor:
    found = QColor(current().of(which))
    found.setAlphaF(opacity)
    return found


def font(size: float = 1.0, *, bold: bool = False, tabular: bool = False) -> QFont:
    """`size` is relative to the application's. Tabular digits keep live figures from jittering."""
    return QFont(_font(size, bold, tabular))


@cache
def _font(size: float, bold: bool, tabular: bool) -> QFont:
    made = QApplication.font()
    made.setPointSizeF(made.pointSizeF() * size)
    if bold:
        made.setWeight(QFont.Weight.DemiBold)
    if tabular:  # not everywhere, since it also widens hyphens and colons
        made.setFeature(QFont.Tag("tnum"), 1)
    return made


def apply(mode: Mode | None = None, *, presentation: bool | None = None) -> None:
    """Styles the application. What is not given stays as it is."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    hints, before = application.styleHints(), (_state.dark, _state.presentation, _state.desk_font)
    if _state.desk_font is None:
        application.setStyle("Fusion")
        _state.desk_font = _desk_font()
        hints.colorSchemeChanged.connect(lambda _: apply())
    _state.mode = mode or _state.mode
    _state.presentation = _state.presentation if presentation is None else presentation
    system_is_dark = hints.colorScheme() == Qt.ColorScheme.Dark
    _state.dark = system_is_dark if _state.mode == "system" else _state.mode == "dark"
    if before == (_state.dark, _state.presentation, _state.desk_font):
        return
    scaled = QFont(_state.desk_font)
    scaled.setPointSizeF(scaled.pointSizeF() * scale())
    application.setStyleSheet("")  # styled widgets would keep their old font
    application.setFont(scaled)
    _font.cache_clear()
    application.setPalette(_qt_palette(current()))
    application.setStyleSheet(
        _filled("".join((_FOLDER / name).read_text("utf-8") for name in ("style.qss", "shell.qss")))
    )
    changed.emit()


def _filled(style_sheet: str) -> str:
    """Puts the palette's colours in place of `$accent` and the like."""
    mark_px = 2 * round(7 * scale())
    return Template(style_sheet).substitute(
        msgspec.structs.asdict(current()),
        accent_hover=QColor(current().accent).darker(115).name(),
        folder=_FOLDER.as_posix(),
        large=round(QApplication.font().pointSizeF() * 1.3, 1),
        small=round(QApplication.font().pointSizeF() * 0.92, 1),
        mark=mark_px,
        arrow=mark_px + 6,
    )


def _desk_font() -> QFont:
    found = QApplication.font()
    if QFontDatabase.hasFamily(_PREFERRED_FAMILY):
        found.setFamilies([_PREFERRED_FAMILY, found.family()])
        found.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    found.setPointSizeF(max(found.pointSizeF(), _LEAST_POINTS))
    return found


def _qt_palette(colours: Palette) -> QPalette:
    role = QPalette.ColorRole
    made = QPalette(QColor(colours.field), QColor(colours.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for value, roles in (
        (colours.text, texts),
        (colours.surface, (role.Base, role.ToolTipBase)),
        (colours.window, (role.AlternateBase,)),
        (colours.accent, (role.Highlight, role.Link, role.Accent)),
        (colours.on_accent, (role.HighlightedText,)),
        (colours.faint, (role.PlaceholderText,)),
        (colours.border, (role.Mid,)),
    ):
        for each in roles:
            made.setColor(each, QColor(value))
    for each in texts:
        made.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.faint))
    return made
