"""The rows of a table of compared runs: each figure, its change and its verdict."""

from collections.abc import Sequence

from ...engine.analysis.compare.trial_groups import Figure, brief_figures, format_figure
from ...engine.analysis.compare.verdicts import (
    SERVER_CPU,
    MetricChange,
    describe_change,
    format_interval,
    typical_value,
)
from ...engine.analysis.plots.colours import Role
from ...engine.analysis.plots.sides import Side
from ...engine.model.units import format_ms, format_share
from .table import Cell, Row, Table

TONES: dict[str, Role] = {
    "better": "good",
    "worse": "warning",
    "same": "text",
    "inconclusive": "muted",
}
_LONGEST_HEADING = 38
_IN_BRIEF: tuple[Figure, ...] = ("p50", "p90", "p99", "throughput")


def figures_table(sides: Sequence[Side]) -> Table:
    """A pair gets a row for each figure, with its interval. Otherwise each run gets a row."""
    if len(sides) == 2 and (comparison := sides[1].comparison):
        rows: list[Row] = [
            [name, *(_value(side, name) for side in sides), *_judged(name, change)]
            for name, change in comparison.metrics.items()
        ]
        if cpu := comparison.server_cpu_ms:
            rows.append(
                [SERVER_CPU, format_ms(cpu.baseline), format_ms(cpu.candidate), *_judged(SERVER_CPU, cpu)]
            )
        if any(side.trials.error_share for side in sides):
            rows.append(["errors", *map(_errors, sides), "", "", ""])
        if any(side.left_out for side in sides):
            rows.append(
                ["trials", *(trials_cell(len(s.trials.trials), s.left_out) for s in sides), "", "", ""]
            )
        return ("", *map(_heading, sides), "change", "95% interval", "verdict"), rows, 1
    rows, names = [], brief_figures(_IN_BRIEF, [side.trials for side in sides])
    for side in sides:
        row: list[str | Cell] = [Cell(side.name, dot=side.colour)]
        for name in names:
            change = side.comparison and side.comparison.metrics.get(name)
            row += [_value(side, name), _change(name, change) if change else ""]
        rows.append([*row, _errors(side), trials_cell(len(side.trials.trials), side.left_out)])
    return ("", *(text for name in names for text in (name, "")), "errors", "trials"), rows, 1


def _judged(name: str, change: MetricChange) -> list[Cell]:
    return [
        Cell(describe_change(name, change.ratio), TONES[change.verdict], change.decided),
        Cell(format_interval(change), "muted"),
        Cell(change.verdict, TONES[change.verdict], change.decided),
    ]


def _heading(side: Side) -> str:
    name, half = side.name, _LONGEST_HEADING // 2
    name = name if len(name) <= _LONGEST_HEADING else f"{name[:half]}…{name[-half:]}"
    return name + (f" ×{len(side.trials.trials)}" if len(side.trials.trials) > 1 else "")


def _value(side: Side, name: Figure) -> str:
    return "≥ " * side.trials.at_least(name) + format_figure(name, typical_value(side.trials.values(name)))


def _change(name: Figure, change: MetricChange) -> Cell:
    if change.ratio is None:
        return Cell("")
    tip = f"{change.verdict.capitalize()}. 95% interval: {format_interval(change)}."
    return Cell(describe_change(name, change.ratio), TONES[change.verdict], change.decided, tip=tip)


def trials_cell(counted: int, left_out: int) -> Cell:
    if not left_out:
        return Cell(str(counted), "muted")
    tip = "Trials in which most requests failed say nothing of speed, and are left out."
    return Cell(f"{counted}, {left_out} left out", "warning", tip=tip)


def _errors(side: Side) -> Cell:
    return Cell(format_share(side.trials.error_share), "failure" if side.trials.error_share else "muted")
