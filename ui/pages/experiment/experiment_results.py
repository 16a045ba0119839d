"""What an experiment or a capacity search found: sentences, plots and a table."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ....engine.analysis.briefings import capacity_briefing, ranking_briefing
from ....engine.analysis.compare.capacity import Capacity, Probe
from ....engine.analysis.compare.ranking import Ranking, VariantResult
from ....engine.analysis.compare.trial_groups import Figure, format_figure
from ....engine.analysis.compare.verdicts import describe_change
from ....engine.analysis.plots.charts.capacity import ONE_SEARCH, Probed, watched_latency
from ....engine.analysis.plots.charts.sweeps import SWEEPS, Ranked
from ....engine.analysis.plots.colours import Role
from ....engine.model.run.capacity_range import describe_level
from ....engine.model.units import NO_DATA, format_ms, format_rate, format_share
from ...look import theme
from ...plots.plot import Plot
from ...widgets.card import Card
from ...widgets.change_table import trials_cell
from ...widgets.findings_banner import FindingList
from ...widgets.grid import GAP_PX, PlotGrid
from ...widgets.table import Cell, FigureTable, Row

_VERDICT_COLOURS: dict[str | None, Role] = {"better": "good", "worse": "warning"}


class _Results(QWidget):
    row_chosen = Signal(int)

    def __init__(self, plots: Sequence[Plot], title: str, help: str) -> None:
        super().__init__()
        self.sentences, self.table = FindingList(), FigureTable(title)
        self.table.activated.connect(lambda index: self.row_chosen.emit(index.row()))
        self._listing = Card(title, help)
        self._listing.body.addWidget(self.table)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(GAP_PX)
        column.addWidget(self.sentences)
        column.addWidget(PlotGrid([[plot] for plot in plots]), 1)
        column.addWidget(self._listing)
        theme.changed.connect(self._fit)

    def _list(self, headings: Sequence[str], rows: Sequence[Row], text_columns: int) -> None:
        self.table.set_rows(headings, rows, text_columns)
        self._listing.setVisible(bool(rows))
        self._fit()

    def _fit(self) -> None:
        """The plots keep most of the room."""
        self.table.setFixedHeight(min(self.table.full_height(), max(self.height() // 3, 100)))

    def resizeEvent(self, event: object) -> None:
        self._fit()


class RankingResults(_Results):
    def __init__(self) -> None:
        self.plots = {name: Plot(kind) for name, kind in SWEEPS.items()}
        help = "Each verdict is against the best variant. Double-click a variant to open its last run."
        super().__init__(list(self.plots.values()), "Ranking", help)
        self.ranked: list[VariantResult] = []
        self.show_ranking(None)

    def show_ranking(self, ranking: Ranking | None, require: Sequence[str] = ()) -> None:
        for plot in self.plots.values():
            plot.show_data(Ranked(ranking, require) if ranking else None)
        self.sentences.set_findings(ranking_briefing(ranking) if ranking else ())
        self.ranked = sorted(ranking.variants, key=lambda variant: variant.rank) if ranking else []
        by: Figure = ranking.rank_by if ranking else "p50"
        figures: list[Figure] = list(dict.fromkeys((by, "throughput", "p50", "p99")))
        headings = (
            "#",
            "Variant",
            "Verdict",
            "Against the best",
            *(name if name.startswith("p") else name.title() for name in figures),
            "Noise",
            "Errors",
            "Trials",
            "Limited by",
        )
        self._list(headings, [_variant_row(variant, figures) for variant in self.ranked], 3)


class CapacityResults(_Results):
    def __init__(self) -> None:
        self.plots = {name: Plot(kind) for name, kind in ONE_SEARCH.items()}
        super().__init__(
            list(self.plots.values()), "Probes", "Newest first. Double-click one to open its run."
        )
        self.listed: Sequence[Probe] = ()
        self.show_search((), None)

    def show_search(self, probes: Sequence[Probe], result: Capacity | None, ended: bool = True) -> None:
        for plot in self.plots.values():
            plot.show_data(Probed(probes, result) if probes and result else None)
        self.listed = probes[::-1]
        if not result or not probes:
            self.sentences.set_findings(())
            self._list((), (), 1)
            return
        self.sentences.set_findings(capacity_briefing(result) if ended else ())
        rows = [
            (
                Cell(str(number), "muted"),
                Cell(describe_level(result.by, probe.load), bold=probe.met and probe.load == result.capacity),
                Cell(probe.reason or "met", dot="good" if probe.met else "failure"),
                format_ms(watched_latency(probe)[1]),
                format_rate(probe.summary.rate.completed),
                _errors(probe.summary.requests.error_share),
                Cell(probe.summary.limited_by or NO_DATA, "muted"),
            )
            for number, probe in enumerate(probes, 1)
        ]
        headings = (
            "#",
            "Load",
            "Result",
            watched_latency(probes[0])[0],
            "Throughput",
            "Errors",
            "Limited by",
        )
        self._list(headings, rows[::-1], 3)


def _variant_row(variant: VariantResult, figures: Sequence[Figure]) -> Row:
    best, spread = variant.rank == 1, variant.figures.get(figures[0])
    return (
        Cell(str(variant.rank), "muted"),
        Cell(variant.name, bold=best),
        Cell("failed", "failure")
        if variant.mostly_failed
        else Cell("best", "good", True)
        if best
        else Cell(variant.verdict or NO_DATA, _VERDICT_COLOURS.get(variant.verdict, "muted")),
        NO_DATA if variant.mostly_failed else describe_change(figures[0], variant.ratio),
        *(
            Cell(
                "≥ " * (name in variant.at_least) + format_figure(name, variant.median(name)),
                bold=name == figures[0],
            )
            for name in figures
        ),
        Cell(
            format_share(spread and spread.noise and round(spread.noise, 3)),
            "muted",
            tip="(greatest − least) / median, over the trials",
        ),
        _errors(variant.error_share),
        trials_cell(variant.trials, 0 if variant.mostly_failed else variant.failed_trials),
        Cell(variant.limited_by or NO_DATA, "muted"),
    )


def _errors(share: float | None) -> Cell:
    return Cell(format_share(share), "failure" if share else "muted")
