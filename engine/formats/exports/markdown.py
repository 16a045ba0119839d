"""Comparisons as Markdown, for a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ...analysis.compare.by_request import REQUEST_HEADINGS, RequestChange, most_changed_first
from ...analysis.compare.comparison import Comparison
from ...analysis.compare.differences import Conditions
from ...analysis.compare.searches import LoadPoint, SearchComparison
from ...analysis.compare.trial_groups import format_figure
from ...analysis.compare.verdicts import describe_change, format_interval
from ...model.plain_text import plain
from ...model.run.finding import Finding
from ...model.run.run import describe_commit
from ...model.units import format_ms, format_seconds, format_share
from ..requests.listing import some_of

_MOST_UNFOLDED, _MOST_FOLDED = 12, 200  # a forge takes about 65,000 characters
_MOST_IN_MIX = 5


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
    for name, change in comparison.changes.items():
        figures = (format_figure(name, value) for value in (change.baseline, change.candidate))
        verdict = f"**{change.verdict}**" if change.decided else change.verdict
        lines.append(
            _row([name, *figures, describe_change(name, change.ratio), format_interval(change), verdict])
        )
    return _ended([*lines, *_requests(comparison.by_request), *_conditions(comparison)], comparison.findings)


def _requests(changes: Sequence[RequestChange]) -> list[str]:
    """A long mix folds those that did not change."""
    ordered = most_changed_first(changes)
    shown = len(ordered) if len(ordered) <= _MOST_UNFOLDED else sum(each.stands_out for each in ordered)
    lines = _request_table(ordered[:shown])
    if rest := ordered[shown:]:
        cut = f"; the first {_MOST_FOLDED}" * (len(rest) > _MOST_FOLDED)
        summary = f"<details><summary>{len(rest):,} in which no change stands out{cut}</summary>"
        lines += ["", summary, *_request_table(rest[:_MOST_FOLDED]), "", "</details>"]
    return lines


def _request_table(changes: Sequence[RequestChange]) -> list[str]:
    lines = ["", _row(REQUEST_HEADINGS), _row([":--", *["--:"] * 5, ":--"])]
    for change in changes:
        name, *figures, verdict = change.cells()
        lines.append(_row([_text(name), *figures, f"**{verdict}**" if change.stands_out else verdict]))
    return lines if changes else []


def _conditions(comparison: Comparison) -> list[str]:
    """What a reviewer needs to weigh the figures, and to make them again."""
    sides = comparison.conditions
    facts = {
        "Load": [side.load for side in sides],
        "Duration": list(map(_duration, sides)),
        "Trials": ["{} against {}".format(*comparison.trials)],
        "Mix": _mixes(comparison),
        "Errors": [format_share(side.error_share) for side in sides],
        "Commit": list(map(_commits, sides)),
        "Server CPU": [
            "not watched" if side.server_cpu_percent is None else f"{side.server_cpu_percent:.0f}% of a core"
            for side in sides
        ],
    }
    if sides[0].commits and sides[0].commits == sides[1].commits:
        facts["Commit"] = [f"both at {_commits(sides[1])}; uncommitted changes are not recorded"]
    said = (
        f"**{label}:** {' against '.join(map(_text, dict.fromkeys(texts)))}" for label, texts in facts.items()
    )
    return ["", "  \n".join(said)]


def _duration(side: Conditions) -> str:
    if side.duration_s is None:
        return "unknown"
    return format_seconds(side.duration_s) + f", after {format_seconds(side.warmup_s)} of warm-up" * bool(
        side.warmup_s
    )


def _mixes(comparison: Comparison) -> list[str]:
    """By what was really sent; as one, if the two sides differ only as draws do."""
    sides = [Counter({each.name: each.requests[n] for each in comparison.by_request}) for n in (0, 1)]
    if not all(side.total() for side in sides):
        return [some_of(side.requests, _MOST_IN_MIX) or "unknown" for side in comparison.conditions]
    before, after = sides
    alike = not any(each.key.endswith("weight") for each in comparison.differences)
    return (
        [_mix(before + after)]
        if alike and (+before).keys() == (+after).keys()
        else [_mix(+before), _mix(+after)]
    )


def _mix(counts: Counter[str]) -> str:
    shares = [f"{name} {_percent(count / counts.total())}" for name, count in counts.most_common()]
    return some_of(shares, _MOST_IN_MIX)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _commits(side: Conditions) -> str:
    commits = ", ".join(map(describe_commit, side.commits)) or "unknown"
    return commits + f" ({', '.join(side.branches)})" * bool(side.branches)


def _ended(lines: list[str], findings: Sequence[Finding]) -> str:
    listed = [f"- {finding.severity.title()}: {_text(finding.message)}" for finding in findings]
    return "\n".join([*lines, "", *listed]).rstrip() + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """No markup, HTML or link; a word joiner keeps a forge from reading @name as a mention."""
    text = re.sub(r"[\\`*_\[\]|~#$!]|:(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", plain(" ".join(text.split())))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u2060")
