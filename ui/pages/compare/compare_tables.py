"""The figures of compared runs: changes and verdicts, findings, what else differed, and noise."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QStackedWidget

from ....engine.analysis.compare.trial_groups import FIGURES, Figure, format_figure
from ....engine.analysis.compare.verdicts import MetricChange, format_change, format_interval, typical_value
from ....engine.model.run.finding import Finding, worst_first
from ....engine.model.units import format_share
from ...look import theme
from ...state.overlay import Side
from ...widgets.card import Card
from ...widgets.findings_banner import FindingList
from ...widgets.table import Cell, FigureTable, Row

Table = tuple[Sequence[str], list[Row], int]  # headings, rows, and how many columns hold text
_TONES: dict[str, theme.Role] = {
    "better": "good",
    "worse": "warning",
    "same": "text",
    "inconclusive": "muted",
}
_LONGEST_HEADING = 38


class CompareTables(Card):
    def __init__(self) -> None:
        super().__init__("Figures", views=("Figures", "Findings", "What differed", "Noise"))
        self.title.hide()
        self.header.insertWidget(0, self.views)
        self.table = FigureTable("Figures of the compared runs")
        self.findings = FindingList()
        self.findings.setObjectName("clear")
        self.findings.setContentsMargins(6, 6, 6, 4)
        if column := self.findings.layout():
            column.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._sides: Sequence[Side] = ()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setWidget(self.findings)
        self._stack = QStackedWidget()
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._stack.addWidget(self.table)
        self._stack.addWidget(self._scroll)
        self.body.addWidget(self._stack, 1)
        self.views.changed.connect(self._fill)

    def show_sides(self, sides: Sequence[Side]) -> None:
        self._sides = sides
        self.findings.set_findings(_sentences(sides) or [Finding("", "info", "Nothing stands out.")])
        self._fill()

    def _fill(self) -> None:
        make = {"Figures": figures_table, "What differed": _differences, "Noise": _noise}.get(
            self.views.current
        )
        self._stack.setCurrentWidget(self.table if make else self._scroll)
        if make:
            self.table.set_rows(*make(self._sides))


def findings_of(sides: Sequence[Side]) -> tuple[Finding, ...]:
    found = [each for side in sides for each in (side.comparison or side.report).findings]
    return worst_first(list(dict.fromkeys(found)))


def figures_table(sides: Sequence[Side]) -> Table:
    """A pair gets a row for each figure, with its interval. Otherwise each run gets a row."""
    if len(sides) == 2 and (comparison := sides[1].comparison):
        rows: list[Row] = [
            [
                name,
                *(_value(side, name) for side in sides),
                Cell(format_change(change.ratio), _TONES[change.verdict], change.decided),
                Cell(format_interval(change), "muted"),
                Cell(change.verdict, _TONES[change.verdict], change.decided),
            ]
            for name, change in comparison.metrics.items()
        ]
        if any(side.trials.error_share for side in sides):
            rows.append(["errors", *map(_errors, sides), "", "", ""])
        return ("", *map(_heading, sides), "change", "95% interval", "verdict"), rows, 1
    rows = []
    for side in sides:
        row: list[str | Cell] = [Cell(side.name, dot=side.colour)]
        for name in _IN_BRIEF:
            row += [_value(side, name), _change(side.comparison.metrics[name]) if side.comparison else ""]
        rows.append([*row, _errors(side), str(len(side.trials.trials))])
    return ("", *(text for name in _IN_BRIEF for text in (name, "")), "errors", "trials"), rows, 1


_IN_BRIEF: tuple[Figure, ...] = ("p50", "p90", "p99", "throughput")


def _heading(side: Side) -> str:
    name, half = side.name, _LONGEST_HEADING // 2
    name = name if len(name) <= _LONGEST_HEADING else f"{name[:half]}…{name[-half:]}"
    return name + (f" ×{len(side.trials.trials)}" if len(side.trials.trials) > 1 else "")


def _value(side: Side, name: Figure) -> str:
    return "≥ " * side.trials.at_least(name) + format_figure(name, typical_value(side.trials.values(name)))


def _change(change: MetricChange) -> Cell:
    if change.ratio is None:
        return Cell("")
    tip = f"{change.verdict.capitalize()}. 95% interval: {format_interval(change)}."
    verdict = f" {change.verdict}" * (change.verdict != "inconclusive")
    return Cell(format_change(change.ratio) + verdict, _TONES[change.verdict], change.decided, tip=tip)


def _errors(side: Side) -> Cell:
    return Cell(format_share(side.trials.error_share), "failure" if side.trials.error_share else "muted")


def _sentences(sides: Sequence[Side]) -> list[Finding]:
    conclusions = [side.comparison.conclusion for side in sides if side.comparison and len(sides) > 2]
    anova = [f"{side.name}: {found.sentence}" for side in sides for found in side.report.anova]
    return [*findings_of(sides), *(Finding("", "info", text) for text in conclusions + anova)]


def _differences(sides: Sequence[Side]) -> Table:
    rows: list[Row] = []
    for side in sides:
        if comparison := side.comparison:
            run = Cell(side.name, dot=side.colour)
            rows += [
                [run, Cell(d.area, "muted"), d.key, d.baseline, d.candidate] for d in comparison.differences
            ]
            rows += [
                [
                    run,
                    Cell("machine", "muted"),
                    canary.label,
                    f"{canary.baseline:,.4g}",
                    f"{canary.candidate:,.4g}",
                ]
                for canary in comparison.canaries
            ]
    if not rows:
        return ("",), [[Cell("Nothing differed in the scenario, the engine or the machine.", "muted")]], 1
    return ("Run", "Area", "Setting", "In the baseline", "In this run"), rows, 5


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
        for name in FIGURES
        if (spread := side.report.metrics.get(name)) and spread.noise is not None
    ]
    if not rows:
        return ("",), [[Cell("Noise shows once a run has been repeated as trials.", "muted")]], 1
    return ("", "", "", "min", "median", "max", "noise"), rows, 3
