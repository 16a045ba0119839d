"""The figures of compared runs: changes and verdicts, findings, what else differed, and noise."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QStackedWidget

from ....engine.analysis.briefings import comparison_details
from ....engine.analysis.compare.by_request import (
    IN_BRIEF,
    REQUEST_HEADINGS,
    RequestChange,
    most_changed_first,
)
from ....engine.analysis.compare.differences import CanaryChange, Difference
from ....engine.analysis.compare.trial_groups import format_figure
from ....engine.analysis.compare.verdicts import format_interval
from ....engine.analysis.plots.sides import Side
from ....engine.model.units import format_share
from ...widgets.card import Card
from ...widgets.change_table import TONES, figures_table
from ...widgets.findings_banner import FindingList
from ...widgets.table import Cell, FigureTable, Row, Table

_BY_REQUEST = "By request"


class CompareTables(Card):
    request_clicked = Signal(str)

    def __init__(self) -> None:
        super().__init__("Figures", views=("Figures", _BY_REQUEST, "Findings", "What differed", "Noise"))
        self.title.hide()
        self.header.insertWidget(0, self.views)
        self.table = FigureTable("Figures of the compared runs")
        self.findings = FindingList()
        self.findings.setObjectName("clear")
        self.findings.setContentsMargins(6, 6, 6, 4)
        if column := self.findings.layout():
            column.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._sides: Sequence[Side] = ()
        self._request: str | None = None
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setWidget(self.findings)
        self._stack = QStackedWidget()
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._stack.addWidget(self.table)
        self._stack.addWidget(self._scroll)
        self.body.addWidget(self._stack, 1)
        self.views.changed.connect(self._fill)
        self.table.clicked.connect(self._click)

    def show_sides(self, sides: Sequence[Side], request: str | None, *, first_look: bool) -> None:
        """At first look, requests that changed come before the figures of the mix, which may hide them."""
        self._sides, self._request = sides, request
        changes = [change for _, change in _changes(sides)]
        if first_look and self.views.current == "Figures" and any(each.stands_out for each in changes):
            self.views.choose(_BY_REQUEST)
        elif not changes and self.views.current == _BY_REQUEST:
            self.views.choose("Figures")
        self.views.offer(_BY_REQUEST, bool(changes))
        comparisons = [side.comparison for side in sides if side.comparison]
        details = comparison_details(comparisons, [side.report for side in sides])
        self.findings.set_findings(details, "Nothing stands out.")
        self._fill()

    def _fill(self) -> None:
        make = {
            "Figures": figures_table,
            _BY_REQUEST: lambda sides: _by_request(sides, self._request),
            "What differed": _differences,
            "Noise": _noise,
        }.get(self.views.current)
        self._stack.setCurrentWidget(self.table if make else self._scroll)
        if make:
            self.table.set_rows(*make(self._sides))

    def _click(self, index: QModelIndex) -> None:
        if self.views.current == _BY_REQUEST:
            self.request_clicked.emit(_changes(self._sides)[index.row()][1].name)


def _changes(sides: Sequence[Side]) -> list[tuple[Side, RequestChange]]:
    return [(s, each) for s in sides if s.comparison for each in most_changed_first(s.comparison.by_request)]


def _by_request(sides: Sequence[Side], picked: str | None) -> Table:
    several = len(sides) > 2
    rows: list[Row] = []
    for side, change in _changes(sides):
        name, *texts, errors, verdict = change.cells()
        tip = f"{name}: {change.requests[0]:,} and {change.requests[1]:,} requests. Click to see "
        tip += "all requests again." if name == picked else "it alone in the plots and figures."
        row: list[str | Cell] = [Cell(side.name, dot=side.colour)] * several
        row.append(Cell(name, "accent" if name == picked else "text", name == picked, tip=tip))
        for figure, (values, words) in zip(IN_BRIEF, (texts[:2], texts[2:]), strict=True):
            metric = change.metrics[figure]
            tip = f"{metric.verdict.capitalize()}. Interval: {format_interval(metric)}."
            row += [values, Cell(words, TONES[metric.verdict], metric.decided, tip=tip)]
        row.append(Cell(errors, "failure" if any(change.error_share) else "muted"))
        rows.append([*row, Cell(verdict, TONES[change.verdict], change.stands_out)])
    return (*["Run"] * several, *REQUEST_HEADINGS), rows, 1 + several


def differences_table(compared: Sequence[tuple[Cell, Sequence[Difference], Sequence[CanaryChange]]]) -> Table:
    rows: list[Row] = []
    for name, differences, canaries in compared:
        rows += [[name, Cell(d.area, "muted"), d.key, d.baseline, d.candidate] for d in differences]
        rows += [
            [name, Cell("machine", "muted"), c.label, f"{c.baseline:,.4g}", f"{c.candidate:,.4g}"]
            for c in canaries
        ]
    if not rows:
        return ("",), [[Cell("Nothing differed in the scenario, the engine or the machine.", "muted")]], 1
    return ("Run", "Area", "Setting", "In the baseline", "In this run"), rows, 5


def _differences(sides: Sequence[Side]) -> Table:
    compared = [(Cell(side.name, dot=side.colour), side.comparison) for side in sides if side.comparison]
    return differences_table([(name, each.differences, each.canaries) for name, each in compared])


def _noise(sides: Sequence[Side]) -> Table:
    rows: list[Row] = [
        [
            Cell(side.name, dot=side.colour),
            name,
            Cell(" ".join(found.sentence for found in side.report.anova if found.metric == name), "muted"),
            *(format_figure(name, value) for value in (spread.min, spread.median, spread.max)),
            format_share(spread.noise),
        ]
        for side in sides
        for name, spread in side.report.metrics.items()
        if spread.noise is not None
    ]
    if not rows:
        return ("",), [[Cell("Noise shows once a run has been repeated as trials.", "muted")]], 1
    return ("", "", "", "min", "median", "max", "noise"), rows, 3
