"""A read-only table of figures, cheap enough to refill while a run is live."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFontMetrics, QKeyEvent, QKeySequence, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QApplication, QTableView

from ...engine.analysis.plots.colours import Colour
from ..look import theme
from .controls import plain_tip

Index = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()
_Role = Qt.ItemDataRole
_SIZE = 0.94
_LEAST_TEXT_PX = 90
_BAR_PX = 44


@dataclass(frozen=True)
class Cell:
    text: str
    colour: Colour = "text"
    bold: bool = False
    dot: Colour | None = None
    tip: str = ""
    bar: tuple[float, Colour] | None = None  # a share of 1, drawn before the text


Row = Sequence[str | Cell]
Table = tuple[Sequence[str], list[Row], int]  # headings, rows, and how many columns hold text


class _Model(QAbstractTableModel):
    def __init__(self, parent: "FigureTable") -> None:
        super().__init__(parent)
        self.headings: Sequence[str] = ()
        self.rows: list[list[Cell]] = []
        self.text_columns = 1

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.headings):
            if role == _Role.DisplayRole:
                return self.headings[section]
            if role == _Role.TextAlignmentRole:
                return self._alignment(section)
        return None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        cell = self.rows[index.row()][index.column()]
        if role == _Role.DisplayRole:
            return cell.text
        if role == _Role.ForegroundRole:
            return theme.colour(cell.colour)
        if role == _Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role == _Role.FontRole:
            return theme.font(_SIZE, bold=cell.bold, tabular=index.column() >= self.text_columns)
        if role == _Role.DecorationRole and cell.dot is not None:
            return _dot(cell.dot)
        if role == _Role.DecorationRole and cell.bar:
            return _bar(*cell.bar)
        if role == _Role.ToolTipRole and (cell.tip or index.column() < self.text_columns):
            return plain_tip(cell.tip or cell.text)
        return None

    def _alignment(self, column: int) -> int:
        side = Qt.AlignmentFlag.AlignLeft if column < self.text_columns else Qt.AlignmentFlag.AlignRight
        return (side | Qt.AlignmentFlag.AlignVCenter).value


class FigureTable(QTableView):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._model = _Model(self)
        self._widths: list[int] = []
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # URLs and qualified names differ at their ends
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.horizontalHeader().setHighlightSections(False)
        self.setMinimumHeight(40)
        theme.changed.connect(self._measure)

    @property
    def texts(self) -> list[list[str]]:
        return [[cell.text for cell in row] for row in self._model.rows]

    def set_rows(self, headings: Sequence[str], rows: Sequence[Row], text_columns: int = 1) -> None:
        """The first columns hold text, and the rest figures. Blank headings take no room."""
        model = self._model
        cells = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
        if (headings, cells) == (model.headings, model.rows):
            return
        reshaped = (headings, len(cells)) != (model.headings, len(model.rows))
        if reshaped:
            model.beginResetModel()
        model.headings, model.rows, model.text_columns = headings, cells, text_columns
        if reshaped:
            model.endResetModel()
        self.horizontalHeader().setVisible(any(headings))
        self._measure()

    def full_height(self) -> int:
        """What it takes to show every row."""
        header = self.horizontalHeader()
        return self.verticalHeader().length() + (0 if header.isHidden() else header.sizeHint().height()) + 4

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        else:
            super().keyPressEvent(event)

    def _copy(self) -> None:
        """For a spreadsheet. The text may be a server's; the figures are ours, and keep their signs."""
        from ...engine.formats.exports.csv_export import spreadsheet_text

        texts, first_figure = self.texts, self._model.text_columns
        rows = (texts[row] for row in sorted(each.row() for each in self.selectionModel().selectedRows()))
        lines = ((*map(spreadsheet_text, row[:first_figure]), *row[first_figure:]) for row in rows)
        QApplication.clipboard().setText("\n".join(map("\t".join, lines)))

    def _measure(self) -> None:
        model = self._model
        plain, bold = (QFontMetrics(theme.font(_SIZE, bold=heavy, tabular=True)) for heavy in (False, True))
        self.horizontalHeader().setFont(theme.font(_SIZE))
        self.verticalHeader().setDefaultSectionSize(plain.height() + 5)
        self._widths = [
            12
            + max(
                (bold if cell.bold else plain).horizontalAdvance(cell.text)
                + 20 * (cell.dot is not None)
                + (_BAR_PX + 8) * bool(cell.bar)
                for cell in (Cell(heading), *(row[column] for row in model.rows))
            )
            for column, heading in enumerate(model.headings)
        ]
        self._share_width()
        self.viewport().update()

    def _share_width(self) -> None:
        """Spare room is shared out; when there is too little, text gives way, and the first column last."""
        widths, texts = list(self._widths), self._model.text_columns
        spare = self.viewport().width() - sum(widths)
        while spare < 0 and (wide := [n for n, width in enumerate(widths[:texts]) if width > _LEAST_TEXT_PX]):
            widest = max(wide, key=lambda n: widths[n] * (1 if n else 0.55))
            step = min(max(-spare // 8, 1), widths[widest] - _LEAST_TEXT_PX)
            widths[widest] -= step
            spare += step
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width + max(spare, 0) // len(widths))


def _bar(share: float, colour: Colour) -> QPixmap:
    picture = QPixmap(_BAR_PX * 3, round(8 * theme.scale()) * 3)
    picture.fill(theme.colour("grid"))
    with QPainter(picture) as painter:
        painter.fillRect(0, 0, round(share * picture.width()), picture.height(), theme.colour(colour))
    picture.setDevicePixelRatio(3)
    return picture


def _dot(colour: Colour) -> QPixmap:
    size = round(9 * theme.scale()) * 3
    picture = QPixmap(size, size)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(colour))
        painter.drawEllipse(picture.rect())
    picture.setDevicePixelRatio(3)
    return picture
