"""What to tell first of a run, a comparison, an experiment or a history, where there is room for little."""

from collections.abc import Sequence

from ..model.run.finding import Finding, worst_first
from ..model.run.run import RunInfo
from .compare.capacity import Capacity
from .compare.comparison import Comparison
from .compare.history import History
from .compare.ranking import Ranking
from .compare.searches import SearchComparison
from .compare.trial_report import TrialReport
from .summary import Summary

Briefing = tuple[Finding, ...]
WARMING_UP: Briefing = (
    Finding("warming_up", "info", "Warming up. The figures start afresh when that is over."),
)
_CAVEATS = ("not_comparable", "failed_trials")  # they change what a conclusion means
_DOUBTS = ("cpu_contention", "few_samples", "hit_ratio_uncertain")  # they explain no figure
_MOST_COMPARED = 8
_MOST_LEFT_OUT, _LAST_SENTENCES = 3, 3


def run_briefing(info: RunInfo, summary: Summary) -> Briefing:
    """What went wrong with the run itself comes before what its figures show, and that before mere doubts about them."""
    found = [finding for finding in summary.findings if finding.code == "run_failed"]
    if info.status != "running" and (
        unmet := [each.expression for each in summary.requirements if not each.met]
    ):
        found.append(Finding("requirement", "error", f"Not met: {', '.join(unmet)}."))
    rest = (finding for finding in summary.findings if finding not in found)
    found += sorted(rest, key=lambda finding: finding.code in _DOUBTS)
    if info.source != "loadlens" and info.note:
        found.append(Finding("imported", "info", info.note))
    return tuple(found)


def comparison_briefing(
    comparisons: Sequence[Comparison | SearchComparison], baseline: TrialReport | None = None
) -> Briefing:
    """The conclusions, after the warnings that say that they cannot be taken at their word."""
    found = _distinct(comparisons, baseline)
    grave = [finding for finding in found if finding.code in _CAVEATS or finding.severity == "error"]
    rest = [finding for finding in found if finding not in grave]
    return (*grave, *_conclusions(sorted(comparisons, key=_place)), *rest)[:_MOST_COMPARED]


def comparison_details(comparisons: Sequence[Comparison], reports: Sequence[TrialReport]) -> Briefing:
    """Every finding, and what explains the noise. `reports` has one for each side."""
    anova = (
        Finding("anova", "info", f"{side.name}: {each.sentence}") for side in reports for each in side.anova
    )
    found = _distinct(comparisons, reports[0] if reports else None)
    return (*found, *_conclusions(comparisons if len(comparisons) > 1 else ()), *anova)


def ranking_briefing(ranking: Ranking) -> Briefing:
    """Of many variants that failed, only the first few are named: a table of the ranking shows them all."""
    first, *rest = ranking.conclusions
    if more := ranking.more_trials:
        first += f" About {more} more trial{'s' * (more > 1)} of each should settle it."
    thinned = sum(bool(each.failed_trials) and not each.mostly_failed for each in ranking.variants)
    left_out, rest = rest[:thinned], rest[thinned:]
    del rest[1:-_LAST_SENTENCES]
    return (
        Finding("conclusion", "info", first),
        *(Finding("failed_trials", "warning", sentence) for sentence in left_out[:_MOST_LEFT_OUT]),
        *(Finding("conclusion", "info", sentence) for sentence in rest),
    )


def capacity_briefing(result: Capacity) -> Briefing:
    sure = result.confirmed and not result.at_least
    return (Finding("conclusion", "info" if sure else "warning", result.conclusion),)


def history_briefing(history: History) -> Briefing:
    """Says so when nothing changed, unless there are too few runs to know."""
    steady = []
    if all(finding.code == "failed_trials" for finding in history.findings):
        count = sum(run.is_evidence for run in history.runs)
        steady = [
            Finding("steady", "info", f"No lasting change in p50, p99 or throughput over {count:,} runs.")
        ]
    explained = (Finding("anova", "info", each.sentence) for each in history.anova if each.p_value < 0.05)
    return (*history.findings, *steady, *explained)


def _distinct(comparisons: Sequence[Comparison | SearchComparison], baseline: TrialReport | None) -> Briefing:
    sources = [*([baseline] if baseline else []), *comparisons]
    return worst_first(list(dict.fromkeys(finding for each in sources for finding in each.findings)))


def _place(comparison: Comparison | SearchComparison) -> tuple[bool, bool]:
    """Only the first conclusion shows until the rest are unfolded: so what got worse, then what got better."""
    if isinstance(comparison, SearchComparison):
        verdicts = {comparison.change.verdict}
    else:
        verdicts = {each.verdict for each in (*comparison.metrics.values(), *comparison.by_request)}
    return "worse" not in verdicts, "better" not in verdicts


def _conclusions(comparisons: Sequence[Comparison | SearchComparison]) -> list[Finding]:
    return [Finding("conclusion", "info", each.conclusion) for each in comparisons]
