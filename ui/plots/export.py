"""A plot as a picture or as numbers, on the clipboard or in a file."""

import csv
import io
import re
from pathlib import Path
from typing import Protocol

import numpy as np
from PySide6.QtCore import QBuffer, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QMenu, QMessageBox, QWidget

from ...engine.analysis.plots.chart import Chart
from ...engine.analysis.plots.marks import Area, Cells, Line, Series
from ...engine.formats.exports.csv_export import spreadsheet_text
from ...engine.model.errors import LoadlensError
from ...engine.store.atomic import replacing
from ..look import theme

_SHARPNESS = 2  # pixels of a picture to one of the screen


class Exportable(Protocol):
    @property
    def canvas(self) -> QWidget: ...

    @property
    def has_data(self) -> bool: ...

    @property
    def title(self) -> QLabel: ...

    def size(self) -> QSize: ...

    def paint_picture(self, painter: QPainter) -> None: ...

    def as_csv(self) -> str: ...


def add_actions(menu: QMenu, plot: Exportable) -> None:
    clipboard = QApplication.clipboard()
    actions = [
        menu.addAction("Copy picture", lambda: clipboard.setImage(picture_of(plot))),
        menu.addAction("Copy data", lambda: clipboard.setText(plot.as_csv())),
        *(menu.addAction(f"Save as {k.upper()}…", lambda k=k: _ask(plot, k)) for k in ("png", "svg", "csv")),
    ]
    for action in actions:
        action.setEnabled(plot.has_data)


def picture_of(plot: Exportable) -> QImage:
    image = QImage(plot.size() * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    image.fill(theme.colour("surface"))
    with QPainter(image) as painter:
        plot.paint_picture(painter)
    return image


def csv_of(chart: Chart) -> str:
    """One row for each point drawn. A bar or cell is given by its lower edges."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    counted = any(isinstance(mark, Cells) for mark in chart.marks)
    writer.writerow(["series", chart.x.name, chart.y.name, *["count"] * counted])
    for mark in chart.marks:
        if not isinstance(mark, Series) or not mark.name:
            continue

        name = spreadsheet_text(mark.name)
        if isinstance(mark, Cells):
            rows, columns = mark.counts.nonzero()
            parts = {name: (mark.x[columns], mark.y[rows], mark.counts[rows, columns])}
        elif isinstance(mark, Area):
            parts = {f"{name} low": (mark.x, mark.low), f"{name} high": (mark.x, mark.high)}
        else:
            parts = {name: (mark.x[:-1] if isinstance(mark, Line) and mark.stepped else mark.x, mark.y)}
        for label, values in parts.items():
            points = np.column_stack(values)
            known = points[np.isfinite(points).all(axis=1)]
            writer.writerows([label, *(f"{value:.8g}" for value in point)] for point in known)
    return text.getvalue()


def save(plot: Exportable, path: Path, kind: str) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if kind == "csv":
        buffer.write(plot.as_csv().encode())
    elif kind == "png":
        picture_of(plot).save(buffer, "PNG")  # pyright: ignore[reportCallIssue, reportArgumentType]
    else:
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setSize(plot.size())
        drawing.setViewBox(QRect(QPoint(), plot.size()))
        drawing.setResolution(plot.canvas.logicalDpiX())
        with QPainter(drawing) as painter:
            plot.paint_picture(painter)
    with replacing(path) as temporary:
        temporary.write_bytes(buffer.data().data())


def _ask(plot: Exportable, kind: str) -> None:
    dialog = QFileDialog(plot.canvas, "Save plot", "", f"{kind.upper()} (*.{kind})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(kind)
    dialog.selectFile(re.sub(r"\W+", "-", plot.title.text().lower()).strip("-") + f".{kind}")
    try:
        if dialog.exec():
            save(plot, Path(dialog.selectedFiles()[0]), kind)
    except (LoadlensError, OSError) as error:
        box = QMessageBox(QMessageBox.Icon.Warning, "The plot was not saved", str(error), parent=plot.canvas)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.exec()
    finally:
        dialog.deleteLater()
