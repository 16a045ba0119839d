"""A comparison, of runs or of capacity searches, or a set of trials, in the terminal."""

from rich.text import Text

from ....engine.analysis.compare.by_request import REQUEST_HEADINGS, most_changed_first
from ....engine.analysis.compare.comparison import Comparison
from ....engine.analysis.compare.searches import LoadPoint, SearchComparison
from ....engine.analysis.compare.trial_groups import format_figure
from ....engine.analysis.compare.trial_report import TrialReport
from ....engine.analysis.compare.verdicts import describe_change, format_interval
from ....engine.model.plain_text import plain
from ....engine.model.units import format_ms, format_share
from .output import console
from .tables import VERDICT_STYLES, print_facts, print_findings, print_table

_MOST_REQUESTS = 20


def print_comparison(comparison: Comparison) -> None:
    console.print(plain(comparison.conclusion), style="bold")
    print_table(
        ["", comparison.baseline, comparison.candidate, "change", "95% interval", "verdict"],
        (
            [
                name,
                format_figure(name, change.baseline),
                format_figure(name, change.candidate),
                describe_change(name, change.ratio),
                format_interval(change),
                Text(change.verdict, VERDICT_STYLES[change.verdict]),
            ]
            for name, change in comparison.changes.items()
        ),
    )
    print_requests(comparison)
    facts = [("Trials", "{} against {}".format(*comparison.trials))]
    for side in comparison.noise:
        noise = [f"{name} {format_share(s.noise)}" for name, s in side.metrics.items() if s.noise is not None]
        facts.append(("Noise", f"{side.name}: {', '.join(noise)}" if noise else ""))
        facts += [("ANOVA", f"{side.name}: {found.sentence}") for found in side.anova]
    shape = comparison.shape
    if shape.ks is not None:
        scaled = "" if shape.ks_scaled is None else f"; {shape.ks_scaled:.2f} once scaled by the medians"
        facts.append(("Shape", f"KS distance {shape.ks:.2f}, largest at {format_ms(shape.at_ms)}{scaled}"))
    facts += [(d.area.title(), f"{d.key}: {d.baseline} → {d.candidate}") for d in comparison.differences]
    facts += [("Machine", canary.phrase) for canary in comparison.canaries]
    console.print()
    print_facts(facts)
    print_findings(comparison.findings)


def print_requests(comparison: Comparison) -> None:
    """Every request that changed, and some of the others."""
    changes = most_changed_first(comparison.by_request)
    shown = [each for place, each in enumerate(changes) if each.stands_out or place < _MOST_REQUESTS]
    rows = []
    for change in shown:
        *cells, verdict = change.cells()
        rows.append([*cells, Text(verdict, VERDICT_STYLES[change.verdict])])
    if rows:
        print_table(REQUEST_HEADINGS, rows)
    if more := len(changes) - len(shown):
        console.print(f"In {more:,} more requests no change stands out; --json lists all.", style="dim")


def print_searches(comparison: SearchComparison) -> None:
    """The two curves of latency over load, as one table."""
    console.print(plain(comparison.conclusion), style="bold")
    sides = comparison.baseline, comparison.candidate
    print_table(
        ["load", *(heading for side in sides for heading in (side.name, "p50", "p95", "p99"))],
        (
            [level, *_point_cells(first), *_point_cells(second)]
            for level, first, second in comparison.by_load()
        ),
    )
    if comparison.differences:
        console.print()
        print_facts(
            (d.area.title(), f"{d.key}: {d.baseline} → {d.candidate}") for d in comparison.differences
        )
    print_findings(comparison.findings)


def _point_cells(point: LoadPoint | None) -> list[str | Text]:
    if point is None:
        return [""] * 4
    result = "met" if point.met else Text("failed", VERDICT_STYLES["worse"])
    return [result, *map(format_ms, (point.p50, point.p95, point.p99))]


def print_trials(report: TrialReport) -> None:
    print_table(
        [f"{report.name}, {report.trials} trials", "min", "median", "max", "noise"],
        (
            [name, *(format_figure(name, v) for v in (s.min, s.median, s.max)), format_share(s.noise)]
            for name, s in report.metrics.items()
        ),
    )
    for found in report.anova:
        console.print(found.sentence)
    print_findings(report.findings)
