"""Comparisons as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from ...analysis.compare.comparison import Comparison
from ...analysis.compare.trial_groups import format_figure
from ...analysis.compare.verdicts import format_change, format_interval


def comparison_markdown(comparisons: Comparison | Sequence[Comparison]) -> str:
    return "\n".join(map(_section, [comparisons] if isinstance(comparisons, Comparison) else comparisons))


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
        lines.append(_row([name, *figures, format_change(change.ratio), format_interval(change), verdict]))
    lines += ["", "Trials: {} against {}.".format(*comparison.trials), ""]
    lines += [f"- {finding.severity.title()}: {_text(finding.message)}" for finding in comparison.findings]
    return "\n".join(lines).rstrip() + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """No markup, HTML or link; a word joiner keeps a forge from reading @name as a mention."""
    text = re.sub(r"[\\`*_\[\]|~#$!]|:(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u2060")
