"""The figures of replies that are streams of events."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from ...model import limits
from ...model.run.records import LEVELS, TICK_S, Outcome, Tally
from ...model.run.reply_data import EVENT_COUNT, EVENT_COUNTS, FIRST_EVENT, GAP, NO_EVENT, STREAM
from ...model.run.run import Run
from ...stats.histogram import EMPTY, Histogram
from .figures import Distribution, distribution_from, is_lower_bound, to_ms
from .selection import Selected, last_due_s

_NAMES = (FIRST_EVENT, NO_EVENT, GAP)
_BEYOND_TICK = math.ceil(2 * limits.RUN_S / TICK_S / LEVELS[-1]) * LEVELS[-1]


class StreamFigures(Struct, frozen=True):
    first_event_ms: Distribution
    gap_ms: Distribution
    events: int
    events_per_s: float | None


@dataclass(frozen=True)
class Censored:
    """Times of which those in `unanswered` are only lower bounds."""

    answered: Histogram = EMPTY
    unanswered: Histogram = EMPTY

    @property
    def whole(self) -> Histogram:
        """Empty without a single answer: a stream may rightly have nothing to say."""
        return Histogram.merged((self.answered, self.unanswered)) if self.answered.count else EMPTY

    @property
    def distribution(self) -> Distribution:
        return distribution_from(self.whole, self.answered)

    def percentile(self, percent: float) -> tuple[float | None, bool]:
        """In ms, and whether it is only a lower bound."""
        whole = self.whole
        bounded = bool(whole.count) and is_lower_bound(whole, self.answered, percent)
        return to_ms(whole.percentile(percent)), bounded


def has_streams(run: Run) -> bool:
    return bool(run.data.names("histograms", STREAM))


def stream_figures(selected: Selected) -> StreamFigures | None:
    """None without streams, and for a selection by outcome or label, which are not known while one goes on."""
    if not (tallies := _stream_tallies(selected)):
        return None
    first, gaps = _first_events(selected, tallies), _merged(tallies, GAP)
    events, taken_s = first.answered.count + gaps.count, _time_taken_s(selected, first.answered)
    per_s = round(events / taken_s, 3) if taken_s else None
    return StreamFigures(first.distribution, Censored(gaps).distribution, events, per_s)


def stream_latency(selected: Selected, name: Literal["first_event", "gap"]) -> Censored:
    tallies = _stream_tallies(selected)
    return _first_events(selected, tallies) if name == "first_event" else Censored(_merged(tallies, GAP))


def streaming_requests(run: Run) -> set[int]:
    """The kinds of request that ever got a stream."""
    tallies = run.data.tallies(0, _BEYOND_TICK, (FIRST_EVENT, NO_EVENT)) if has_streams(run) else ()
    return {tally.group.request for tally in tallies if tally.histograms}


def event_counts(selected: Selected, from_s: float, to_s: float | None = None) -> np.ndarray:
    """Rows of `EVENT_COUNT`, of the selected stage and request."""
    rows = selected.run.data.named_series(EVENT_COUNTS, EVENT_COUNT, from_s, to_s)
    for column in ("span", "request"):
        if (wanted := getattr(selected.selection, column)) is not None:
            rows = rows[rows[column] == wanted]
    return rows[rows["span"] > 0] if _skips_warmup(selected) else rows


def _skips_warmup(selected: Selected) -> bool:
    return 0 < selected.run.info.warmup_s <= selected.start_s


def _is_open_ended(selected: Selected) -> bool:
    """Then it takes in the events that came after sending had ended."""
    to_s = selected.selection.to_s
    return to_s is None or to_s >= last_due_s(selected.run)


def _stream_tallies(selected: Selected) -> list[Tally]:
    selection = selected.selection
    if selection.outcome is not None or selection.label is not None or not has_streams(selected.run):
        return []
    # The edges that `select` chose, unless a stage narrowed them, which its number does here.
    start = 0 if selection.from_s is None else selected.tick_range.start
    end = _BEYOND_TICK if _is_open_ended(selected) else selected.tick_range.stop
    if start > selected.run.info.fine_ticks:
        start -= start % LEVELS[1]
    if end > selected.run.info.fine_ticks:
        end += -end % LEVELS[1]
    return [
        tally
        for tally in selected.run.data.tallies(start, end, _NAMES)
        if tally.histograms
        and selection.admits(tally.group)
        and selection.span in (None, tally.group.span)
        and (tally.group.span or not _skips_warmup(selected))
    ]


def _merged(tallies: list[Tally], name: str) -> Histogram:
    return Histogram.merged(tally.histogram(name) for tally in tallies)


def _first_events(selected: Selected, tallies: list[Tally]) -> Censored:
    """A request whose reply never began counts at its age, if others of its kind got streams."""
    if not tallies:
        return Censored()
    # Of those that a crash left behind, it is not known which had begun.
    crashed = selected.run.info.status in ("interrupted", "failed")
    waited = [
        tally
        for tally in selected.tallies
        if tally.group.outcome.censored
        and not tally.group.status
        and not (crashed and tally.group.outcome == Outcome.UNFINISHED)
    ]
    streaming = streaming_requests(selected.run) if waited else ()
    never_began = _merged([tally for tally in waited if tally.group.request in streaming], "response")
    return Censored(
        _merged(tallies, FIRST_EVENT), Histogram.merged((_merged(tallies, NO_EVENT), never_began))
    )


def _time_taken_s(selected: Selected, first: Histogram) -> float:
    """Streams outlast the sending, and dividing by its duration alone would give a rate that never was."""
    if not _is_open_ended(selected) or not len(late := event_counts(selected, selected.end_s)):
        return selected.duration_s
    return max(selected.duration_s, float(late[-1]["at_s"]) - selected.start_s - (first.min or 0) / 1e9)
