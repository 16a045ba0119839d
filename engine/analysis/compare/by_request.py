"""Each request of a mix, compared. All their verdicts together have one 5% chance of a false one."""

import math
from collections.abc import Sequence

from msgspec import Struct

from ...model.figure_names import Figure, is_rate
from ...model.units import format_ms, format_share
from ...stats import sampling
from ...stats.trials import ALPHA, MIN_TRIALS, Verdict
from .trial_groups import MORE_ERRORS, TrialSet, figures_of
from .verdicts import MetricChange, describe_change, judge_sets, trusted

IN_BRIEF: tuple[Figure, ...] = ("p50", "p99")
REQUEST_HEADINGS = ("Request", "p50", "change", "p99", "change", "errors", "verdict")
_MOST_NAMED = 3


class RequestChange(Struct, frozen=True):
    """The pairs are of baseline and candidate, over all their trials."""

    name: str
    metrics: dict[Figure, MetricChange]
    requests: tuple[int, int]
    error_share: tuple[float | None, float | None]
    fails_more: bool  # the candidate does, by more than chance

    def leading(self, verdict: str) -> Figure | None:
        """A time with this verdict, if possible one that the table shows.

        A request's rates only follow its weight and the mix's.
        A stream that fell silent has no times left to judge, so there its rate of events counts.
        """
        for name, change in sorted(self.metrics.items(), key=lambda each: each[0] not in IN_BRIEF):
            fell_silent = name == "events_per_s" and change.candidate == 0 and all(self.requests)
            if change.verdict == verdict and (fell_silent or not is_rate(name)):
                return name
        return None

    @property
    def verdict(self) -> Verdict:
        """Of all its times and its errors, a change for the worse before one for the better."""
        if self.fails_more or self.leading("worse"):
            return "worse"
        return "better" if self.leading("better") else self.metrics["p50"].verdict

    @property
    def stands_out(self) -> bool:
        return self.verdict in ("better", "worse")

    def cells(self) -> list[str]:
        """Under `REQUEST_HEADINGS`. The verdict names its figure, unless that is the median."""
        cells = [self.name]
        for name in IN_BRIEF:
            change = self.metrics[name]
            cells += [
                f"{format_ms(change.baseline)} → {format_ms(change.candidate)}",
                describe_change(name, change.ratio),
            ]
        found = [(self.leading(verdict), verdict) for verdict in ("worse", "better")]
        said = ["fails more"] * self.fails_more
        said += [f"{name} " * (name != "p50") + verdict for name, verdict in found if name]
        if not all(self.requests):
            said = ["gone" if self.requests[0] else "new"]
        return [*cells, " → ".join(map(format_share, self.error_share)), ", ".join(said) or self.verdict]


def changes_by_request(
    baseline: TrialSet, candidate: TrialSet, margin: float, repeats: TrialSet | None
) -> tuple[RequestChange, ...]:
    """Requests are matched by name. There are none unless both sides name theirs, and there are several."""
    named = baseline.request_names, candidate.request_names
    names = list(dict.fromkeys([*named[0], *named[1]]))
    if len(names) < 2 or not all(map(any, named)):
        return ()
    pairs = {name: (baseline.of_request(name), candidate.of_request(name)) for name in names}
    # Bonferroni's rule. The medians get half of the chance, and the other figures and the errors share the rest.
    shared = {*named[0]} & {*named[1]}
    of_median = ALPHA / 2 / max(len(shared), 1)
    alpha = ALPHA / 2 / max(sum(len(figures_of(*pairs[name])) for name in shared), 1)
    changes = []
    needs_repeats = min(len(baseline.trials), len(candidate.trials)) < MIN_TRIALS
    for name, sides in pairs.items():
        own_repeats = repeats.of_request(name) if repeats and needs_repeats else None
        metrics: dict[Figure, MetricChange] = {
            figure: trusted(
                figure,
                judge_sets(figure, *sides, margin, own_repeats, of_median if figure == "p50" else alpha),
                *sides,
            )
            for figure in figures_of(*sides)
        }
        (sent, failed, ended), (sent_now, failed_now, ended_now) = map(_totals, sides)
        shares = _share(failed, ended), _share(failed_now, ended_now)
        fails_more = (shares[1] or 0) > (shares[0] or 0) + MORE_ERRORS and sampling.share_rose(
            failed, ended, failed_now, ended_now, alpha
        )
        changes.append(RequestChange(name or "(none)", metrics, (sent, sent_now), shares, fails_more))
    return tuple(changes)


def most_changed_first(changes: Sequence[RequestChange]) -> list[RequestChange]:
    """The worse, then the better, then the rest as they are in the mix."""

    def place(change: RequestChange) -> tuple[int, float]:
        name = change.leading(change.verdict) if change.stands_out else None
        ratio = change.metrics[name].ratio if name else 1.0
        size = math.inf if change.fails_more or not ratio else abs(math.log(ratio))
        return {"worse": 0, "better": 1}.get(change.verdict, 2), -size

    return sorted(changes, key=place)


def describe_requests(changes: Sequence[RequestChange]) -> str:
    """A sentence that names those that changed; empty if none did."""
    said = []
    for verdict in ("worse", "better"):
        found = [change for change in most_changed_first(changes) if change.verdict == verdict]
        said += map(_phrase, found[:_MOST_NAMED])
        if more := len(found[_MOST_NAMED:]):
            said.append(f"{more} more {'is' if more == 1 else 'are'} {verdict}")
    return f"By request, {'; '.join(said)}." if said else ""


def _phrase(change: RequestChange) -> str:
    if change.fails_more or not (name := change.leading(change.verdict)):
        before, after = map(format_share, change.error_share)
        return f"{change.name} fails more ({after} against {before})"
    return f"{change.name} is {change.verdict} ({name} {describe_change(name, change.metrics[name].ratio)})"


def _totals(side: TrialSet) -> tuple[int, int, int]:
    """Requests that were due, that failed, and that have an outcome; also in trials where most of them failed."""
    counts = [trial.counts for trial in side.every_trial]
    failed = sum(each.failed or 0 for each in counts)
    return sum(each.scheduled or 0 for each in counts), failed, failed + sum(each.ok or 0 for each in counts)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
