"""Comparisons as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from ...analysis.compare.comparison import Comparison
from ...analysis.compare.searches import LoadPoint, SearchComparison
from ...analysis.compare.trial_groups import format_figure
from ...analysis.compare.verdicts import describe_change, format_interval
from ...model.run.finding import Finding
from ...model.units import format_ms


def comparison_markdown(comparisons: Comparison | Sequence[Comparison]) -> str:
    return "\n".join(map(_section, [comparisons] if isinstance(comparisons, Comparison) else comparisons))


def searches_markdown(comparisons: Sequence[SearchComparison]) -> str:
    return "\n".join(map(_searches_section, comparisons))


def _searches_section(comparison: SearchComparison) -> str:
    def cells(point: LoadPoint | None) -> list[str]:
        if point is None:
            return [""] * 4
        return ["met" if point.met else "**failed**", *map(format_ms, (point.p50, point.p95, point.p99))]

    headings = [
        each
        for side in (comparison.baseline, comparison.candidate)
        for each in (side.name, "p50", "p95", "p99")
    ]
    lines = [
        f"**{_text(comparison.conclusion)}**",
        "",
        _row(["Load", *map(_text, headings)]),
        _row(["--:"] * 9),
    ]
    lines += [_row([level, *cells(first), *cells(second)]) for level, first, second in comparison.by_load()]
    return _ended(lines, comparison.findings)


def _section(comparison: Comparison) -> str:
    lines = [
        f"**{_text(comparison.conclusion)}**",
        "",
        _row(
            ["", _text(comparison.baseline), _text(comparison.candidate), "Change", "95% interval", "Verdict"]
        ),
        _row([":--", "--:", "--:", "--:", "--:", ":--"]),
    ]
    for name, change in comparison.metrics.items():
        figures = (format_figure(name, value) for value in (change.baseline, change.candidate))
        verdict = f"**{change.verdict}**" if change.decided else change.verdict
        lines.append(
            _row([name, *figures, describe_change(name, change.ratio), format_interval(change), verdict])
        )
    return _ended([*lines, "", "Trials: {} against {}.".format(*comparison.trials)], comparison.findings)


def _ended(lines: list[str], findings: Sequence[Finding]) -> str:
    listed = [f"- {finding.severity.title()}: {_text(finding.message)}" for finding in findings]
    return "\n".join([*lines, "", *listed]).rstrip() + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """No markup, HTML or link; a word joiner keeps a forge from reading @name as a mention."""
    text = re.sub(r"[\\`*_\[\]|~#$!]|:(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u2060")
