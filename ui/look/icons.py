"""Icons, drawn in the theme's colours."""

from functools import cache
from importlib.resources import files

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QWidget

from ... import resources
from . import theme


def app_icon() -> QIcon:
    return _drawn("loadlens", "", (32, 48, 72, 144, 256))


def set_icon(target: QAbstractButton | QAction, name: str, *, on_accent: bool = False) -> None:
    colours = theme.current()
    target.setProperty("iconChoice", (name, on_accent))
    target.setIcon(_drawn(name, colours.on_accent if on_accent else colours.muted, (16, 32, 48)))


def recolour_icons(window: QWidget) -> None:
    for child in window.findChildren(QObject):
        if isinstance(child, QAbstractButton | QAction) and (choice := child.property("iconChoice")):
            set_icon(child, choice[0], on_accent=choice[1])


@cache
def _drawn(name: str, colour: str, sizes_px: tuple[int, ...]) -> QIcon:
    svg = (files(resources) / "icons" / f"{name}.svg").read_bytes()
    renderer, icon = QSvgRenderer(svg.replace(b"currentColor", colour.encode())), QIcon()
    for size_px in sizes_px:
        pixmap = QPixmap(size_px, size_px)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        icon.addPixmap(pixmap)
    return icon
