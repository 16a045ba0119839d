"""The figures of a selected part of a run. An unknown value is None, never 0."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, convert, field
from msgspec.structs import replace

from ...model.run.records import TICK_S, Metric, Outcome
from ...model.run.run import MOSTLY_FAILED
from ...model.scenario.effective import request_shares
from ...stats.histogram import Histogram, highest_ns, rank_of
from .selection import ABSENT, Selected

PERCENTILES = {"p50": 50.0, "p90": 90.0, "p95": 95.0, "p99": 99.0, "p99.9": 99.9}
SEND_LAG: tuple[Metric, ...] = ("lag_engine", "lag_connection")


class Distribution(Struct, frozen=True, kw_only=True):
    """In ms. `at_least` names the figures that are only lower bounds, because some requests got no reply."""

    count: int | None = None
    min: float | None = None
    mean: float | None = None
    stdev: float | None = None
    p50: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None
    p99_9: float | None = field(default=None, name="p99.9")
    max: float | None = None
    at_least: tuple[str, ...] = ()

    def figure(self, name: str) -> float | None:
        """By its name in JSON, such as `p99.9`."""
        return getattr(self, name.replace(".", "_"))


class Counts(Struct, frozen=True, kw_only=True):
    scheduled: int | None = None
    ok: int | None = None
    http_error: int | None = None
    check_failed: int | None = None
    connection_error: int | None = None
    timeout: int | None = None
    unsent: int | None = None
    unfinished: int | None = None

    @property
    def failed(self) -> int | None:
        """Requests that were neither ok nor cut off by Stop."""
        if self.scheduled is None or self.ok is None:
            return None
        return self.scheduled - self.ok - (self.unfinished or 0)

    @property
    def error_share(self) -> float | None:
        if self.failed is None or self.ok is None or not self.failed + self.ok:
            return None
        return self.failed / (self.failed + self.ok)

    @property
    def mostly_failed(self) -> bool:
        """Such a run is no evidence of speed."""
        return (self.error_share or 0) >= MOSTLY_FAILED


class Rates(Struct, frozen=True, kw_only=True):
    """Per second."""

    target: float | None = None
    sent: float | None = None
    completed: float | None = None


def to_ms(value_ns: float | None) -> float | None:
    return None if value_ns is None else round(value_ns / 1e6, 6)


def distribution_of(selected: Selected, *metrics: Metric) -> Distribution:
    """Of response time by default."""
    censored = set(metrics) <= {"response", "service"} and any(
        t.group.outcome.censored for t in selected.tallies
    )
    return distribution_from(selected.histogram(*metrics), _answered(selected, metrics) if censored else None)


def distribution_from(whole: Histogram, answered: Histogram | None = None) -> Distribution:
    """What is in `whole` and not in `answered` is only a lower bound."""
    if not whole.count:
        return Distribution(count=0)
    at_least: tuple[str, ...] = ()
    if answered is not None and answered.count < whole.count:
        named = {"min": 0.0} | PERCENTILES
        at_least = tuple(name for name, p in named.items() if is_lower_bound(whole, answered, p))
        at_least += ("mean", "stdev", "max")
    p50, p90, p95, p99, p99_9 = map(to_ms, whole.percentiles(list(PERCENTILES.values())).tolist())
    return Distribution(
        count=whole.count,
        min=to_ms(whole.min),
        mean=to_ms(whole.mean),
        stdev=to_ms(whole.stdev),
        p50=p50,
        p90=p90,
        p95=p95,
        p99=p99,
        p99_9=p99_9,
        max=to_ms(whole.max),
        at_least=at_least,
    )


def response_percentile(selected: Selected, percent: float) -> tuple[float | None, bool]:
    """Any percentile in ms, and whether it is only a lower bound."""
    whole = selected.histogram()
    bounded = bool(whole.count) and is_lower_bound(whole, _answered(selected, ()), percent)
    return to_ms(whole.percentile(percent)), bounded


def counts_of(selected: Selected) -> Counts:
    if "outcomes" in selected.run.info.unrecorded:
        return Counts(scheduled=selected.count())
    return Counts(scheduled=selected.count(), **{outcome.key: selected.count(outcome) for outcome in Outcome})


def rates_of(selected: Selected) -> Rates:
    selected = selected.while_arriving()
    duration_s = selected.duration_s
    if not duration_s:
        return Rates()
    sending_s = max((tally.last_sent_ns for tally in selected.tallies), default=0) / 1e9 - selected.start_s
    sent, working_s = sum(tally.sent for tally in selected.tallies), time_taken_s(selected)
    sending_s = max(duration_s if selected.run.info.loop == "open" else working_s, sending_s)
    return Rates(
        target=_target_per_s(selected),
        sent=round(sent / sending_s, 3) if sent or selected.run.info.transport else None,
        completed=round(selected.count(Outcome.OK) / working_s, 3),
    )


def time_taken_s(selected: Selected) -> float:
    """What throughput is divided by. It is the same for all parts of one time, so that theirs add up."""
    info, everything = selected.run.info, [*selected.tallies, *selected.unpicked]
    if info.loop == "open":
        # Dividing by the duration alone would credit an overloaded server with its drain.
        ok = [tally for tally in everything if tally.group.outcome == Outcome.OK]
        completing_ns = max(t.last_done_ns for t in ok) - min(t.first_done_ns for t in ok) if ok else 0
        if info.journeys and ok:  # steps differ, so each is allowed its own quickest reply
            last_ns = max(t.last_done_ns - (t.histogram("response").min or 0) for t in ok)
            completing_ns = last_ns - selected.start_s * 1e9
        return max(selected.duration_s, completing_ns / 1e9)
    taken_s = selected.duration_s
    replies = [tally for tally in everything if tally.group.outcome < Outcome.CONNECTION_ERROR]
    if replies and info.end_s is not None and selected.end_s >= info.end_s:
        # Users who were still waiting for an earlier reply began this time late.
        idle_s = int(np.argmax(selected.ticks["count"] > 0)) * TICK_S if len(selected.ticks) else 0.0
        taken_s = max(taken_s, max(tally.last_done_ns for tally in replies) / 1e9 - selected.start_s - idle_s)
    # Little's law: the users cannot have waited for longer than they had.
    had_s = sum(
        span.users * max(min(span.end_s, selected.end_s) - max(span.start_s, selected.start_s), 0)
        for span in info.spans
    )
    waited_s = sum((tally.histogram("response").mean or 0) * tally.count for tally in everything) / 1e9
    return max(taken_s, selected.duration_s * waited_s / had_s) if had_s else taken_s


def main_figures(selected: Selected) -> tuple[Counts, Rates, Distribution]:
    """Of a recorded run, or as another tool reported them."""
    reported = selected.run.info.reported
    if not reported:
        return counts_of(selected), rates_of(selected), distribution_of(selected)
    response = replace(
        reported_distribution(reported.percentiles_ms),
        count=reported.latency_count,
        min=reported.min_ms,
        mean=reported.mean_ms,
        stdev=reported.stdev_ms,
        max=reported.max_ms,
    )
    rates = Rates(target=reported.target_per_s, completed=reported.completed_per_s)
    return convert(reported.requests, Counts), rates, response


def reported_distribution(percentiles_ms: tuple[tuple[float, float], ...]) -> Distribution:
    known = dict(percentiles_ms)
    return convert({name: known.get(percent) for name, percent in PERCENTILES.items()}, Distribution)


def _target_per_s(selected: Selected) -> float | None:
    info, planned = selected.run.info, selected.ticks["target_per_s"].astype(np.float64)
    if info.journeys and info.loop == "open":
        planned = np.nan_to_num(planned)  # nothing arrives while the last ones finish
    if not len(planned) or np.isnan(planned).any():
        return None
    edges = (selected.tick_range.start + np.arange(len(planned) + 1)) * TICK_S
    overlap = np.diff(edges.clip(selected.start_s, selected.end_s))
    # A tick at the edge may blend in another stage's rate, so it takes that of the whole tick beside it.
    whole = (overlap > TICK_S * 0.999).nonzero()[0]
    if len(whole):
        planned = planned[np.arange(len(planned)).clip(whole[0], whole[-1])]
    target = float(np.average(planned, weights=overlap))
    request, later = selected.selection.request, set(info.later_steps)
    if request is not None and info.scenario:
        target *= 0 if request in later or request == ABSENT else request_shares(info.scenario)[request]
        later &= {request}
    # Nothing plans a later step, so those that did become due stand for what was asked.
    everything = (*selected.tallies, *selected.unpicked)
    target += sum(tally.count for tally in everything if tally.group.request in later) / selected.duration_s
    return float(f"{target:.6g}")


def _answered(selected: Selected, metrics: Sequence[Metric]) -> Histogram:
    return selected.where(lambda group: not group.outcome.censored).histogram(*metrics)


def is_lower_bound(whole: Histogram, answered: Histogram, percent: float) -> bool:
    """Whether putting the unanswered requests at infinity would move this percentile by over 1%."""
    rank = int(rank_of(percent, whole.count))
    if rank > answered.count:
        return True
    moved = highest_ns(answered.bins[answered.counts.cumsum().searchsorted([rank])])[0]
    return bool(moved > 1.01 * whole.percentiles([percent])[0])
