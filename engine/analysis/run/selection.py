"""Picks a part of a run: a time window, a stage, a request, an outcome or a label."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from msgspec import Struct, structs

from ...model.errors import InputError
from ...model.run.records import LEVELS, METRICS, TICK_S, Group, Outcome, Tally, merge_tallies
from ...model.run.run import Run, RunInfo
from ...model.units import format_seconds
from ...stats.histogram import Histogram


class Selection(Struct, frozen=True, kw_only=True):
    """Times are on the run's axis. The warm-up is left out unless `from_s` or `span` reaches into it.

    `span`, `request` and `label` index `RunInfo.spans`, `request_names` and `labels`.
    """

    from_s: float | None = None
    to_s: float | None = None
    span: int | None = None
    request: int | None = None
    outcome: Outcome | None = None
    label: int | None = None

    @property
    def narrows_requests(self) -> bool:
        """Whether it picks by anything but time."""
        return (self.request, self.outcome, self.label) != (None, None, None)

    def admits(self, group: Group) -> bool:
        wanted = (self.request, self.outcome, self.label)
        found = (group.request, group.outcome, group.label)
        return all(want is None or want == have for want, have in zip(wanted, found, strict=True))

    def admitted(self, rows: np.ndarray) -> np.ndarray:
        """The same test for rows of single requests."""
        for column in ("request", "outcome", "label"):
            if (wanted := getattr(self, column)) is not None:
                rows = rows[rows[column] == wanted]
        return rows


WHOLE = Selection()
ABSENT = -1  # as `Selection.request`, one that the run does not have
WHOLE_SAMPLES_S = 60
_SAMPLE_WINDOWS = 6
_MOST_NAMED = 20
_MOST_UNSAVED_S = 1.1


@dataclass(frozen=True)
class Selected:
    """The tallies of a selection, and the time in which their requests were due."""

    run: Run
    selection: Selection
    start_s: float
    end_s: float
    tallies: list[Tally]
    unpicked: Sequence[Tally] = ()  # the other requests of this time
    # If journeys' steps were still due after `end_s`: the last stored edge before it, and every tally up to there.
    before_end: tuple[float, Sequence[Tally]] | None = None

    @property
    def duration_s(self) -> float:
        return round(max(self.end_s - self.start_s, 0.0), 9)

    @property
    def tick_range(self) -> slice:
        return slice(math.floor(self.start_s / TICK_S + 1e-6), math.ceil(self.end_s / TICK_S - 1e-6))

    @property
    def ticks(self) -> np.ndarray:
        """The ticks of this time, which cover every request, whatever else the selection picks by."""
        return self.run.data.series("ticks")[self.tick_range]

    @property
    def has_steady_load(self) -> bool:
        # The first and last tick may be only partly inside.
        planned = np.fmax(self.ticks["target_per_s"], self.ticks["users"])[1:-1]
        planned = planned[np.isfinite(planned)]
        loads = {
            (rate, span.users)
            for span in self.run.info.spans
            if span.start_s < self.end_s and span.end_s > self.start_s
            for rate in (span.from_per_s, span.to_per_s)
        }
        return len(loads) <= 1 and not (len(planned) and planned.max() > 1.01 * planned.min())

    def gauges(self, name: Literal["workers", "server"]) -> np.ndarray:
        """The readings that cover this time. Each is taken just after the time that it covers."""
        rows = self.run.data.series(name, self.start_s, self.end_s + TICK_S)
        return rows[(rows["at_s"] > self.start_s + TICK_S / 2) & (rows["at_s"] < self.end_s + TICK_S / 2)]

    @cached_property
    def worker_readings(self) -> np.ndarray:
        return self.gauges("workers")

    @property
    def waiting_percent(self) -> float:
        """Of the time that workers were ready to run and had no core; 0 if that is not known."""
        waiting = self.worker_readings["waiting_percent"]
        waiting = waiting[np.isfinite(waiting)]
        return float(waiting.mean()) if len(waiting) >= 5 else 0.0

    @cached_property
    def samples(self) -> np.ndarray:
        """Some of the requests that `histogram` holds, by due time. Of a long time, only a few stretches."""
        windows_s = [(self.start_s, self.end_s)]
        if self.duration_s > WHOLE_SAMPLES_S:
            width_s = WHOLE_SAMPLES_S / _SAMPLE_WINDOWS
            starts_s = np.linspace(self.start_s, self.end_s - width_s, _SAMPLE_WINDOWS)
            windows_s = [(start_s, start_s + width_s) for start_s in starts_s.tolist()]
        parts = []
        for start_s, end_s in windows_s:
            rows = self.run.data.series("samples", start_s, end_s)
            parts.append(rows[(rows["due_ns"] >= start_s * 1e9) & (rows["due_ns"] < end_s * 1e9)])
        rows = self.selection.admitted(np.concatenate(parts))
        return rows[rows["outcome"] != Outcome.CONNECTION_ERROR]

    def where(self, test: Callable[[Group], bool]) -> Self:
        picked, unpicked = [], list(self.unpicked)
        for tally in self.tallies:
            (picked if test(tally.group) else unpicked).append(tally)
        return self if len(picked) == len(self.tallies) else replace(self, tallies=picked, unpicked=unpicked)

    def of_request(self, request: int) -> "Selected":
        part = self.where(lambda group: group.request == request)
        return replace(part, selection=structs.replace(self.selection, request=request))

    def in_span(self, index: int) -> "Selected":
        span = self.run.info.spans[index]
        start_s, end_s = max(self.start_s, span.start_s), min(self.end_s, span.end_s)
        picked, unpicked = (
            [t for t in part if t.group.span == index] for part in (self.tallies, self.unpicked)
        )
        if (start_s, end_s, len(picked)) == (self.start_s, self.end_s, len(self.tallies)):
            return self  # with what it has already read
        return replace(self, start_s=start_s, end_s=end_s, tallies=picked, unpicked=unpicked)

    def while_arriving(self) -> "Selected":
        """Without the steps of journeys that finished after the time was up, for what is divided by the time."""
        if not self.before_end or self.before_end[0] <= self.start_s:
            return self
        edge_s, early = self.before_end
        picked, unpicked = (
            [tally for tally in early if tally.group in groups]
            for groups in ({tally.group for tally in part} for part in (self.tallies, self.unpicked))
        )
        return replace(
            self, end_s=min(edge_s, self.end_s), tallies=picked, unpicked=unpicked, before_end=None
        )

    def count(self, *outcomes: Outcome) -> int:
        """Requests with these outcomes, or all."""
        return sum(tally.count for tally in self.tallies if not outcomes or tally.group.outcome in outcomes)

    def histogram(self, *metrics: str) -> Histogram:
        """Response time by default. Connection errors count only when nothing else was selected."""
        metrics, alone = metrics or ("response",), self.selection.outcome == Outcome.CONNECTION_ERROR
        if metrics not in self._merged:
            self._merged[metrics] = Histogram.merged(
                tally.histogram(metric)
                for tally in self.tallies
                if alone or tally.group.outcome != Outcome.CONNECTION_ERROR
                for metric in metrics
            )
        return self._merged[metrics]

    @cached_property
    def _merged(self) -> dict[tuple[str, ...], Histogram]:
        return {}


def request_number(info: RunInfo, name: str) -> int:
    return info.request_names.index(name) if name in info.request_names else ABSENT


def check_request(name: str, infos: Sequence[RunInfo], field: str) -> None:
    """Raises InputError unless one of the runs has it."""
    known = list(dict.fromkeys(each for info in infos for each in info.request_names if each))
    if name not in known:
        listed = ", ".join(known[:_MOST_NAMED]) + ", …" * (len(known) > _MOST_NAMED)
        raise InputError(
            f"no request is named {name!r}; " + (f"there are {listed}" if known else "none has a name"), field
        )


def sending_end_s(run: Run) -> float:
    """When sending ended, or how far a live run has come."""
    info = run.info
    if info.end_s is not None:
        return info.end_s
    reached_s = round(len(run.data.series("ticks")) * TICK_S, 1)
    return min(reached_s, info.spans[-1].end_s) if info.spans else reached_s


def last_due_s(run: Run) -> float:
    """No request was due after this. Only journeys, which finish, make it later than `sending_end_s`."""
    end_s = sending_end_s(run)
    if not run.info.journeys:
        return end_s
    ticks = run.data.series("ticks")
    busy = np.flatnonzero(
        ticks["later_steps"] | ticks["count"]
    )  # an interrupted run's lost ones are in `count`
    return max(end_s, round((int(busy[-1]) + 1) * TICK_S, 1)) if len(busy) else end_s


def snapped_tick(info: RunInfo, at_s: float) -> int:
    """The nearest edge between stored histograms: 100 ms at first, later whole seconds."""
    tick = round(at_s / TICK_S)
    return tick if tick <= info.fine_ticks else round(at_s) * LEVELS[1]


def select(run: Run, selection: Selection = WHOLE, metrics: Sequence[str] = METRICS) -> Selected:
    """Reads only `metrics`. A window snaps to the stored edges, and is at least one interval wide."""
    info = run.info
    from_s, to_s = selection.from_s, selection.to_s
    if from_s is not None and to_s is not None and from_s >= to_s:
        raise InputError(f"the window from {format_seconds(from_s)} to {format_seconds(to_s)} is empty")
    start_s, end_s, last_s = info.warmup_s, sending_end_s(run), last_due_s(run)
    if (from_s is not None and from_s >= end_s) or (to_s is not None and to_s > end_s):
        end_s = last_s
    # Past the end there is nothing, and a round number lets the coarsest slots answer.
    beyond = (math.ceil(last_s / TICK_S) // LEVELS[-1] + 1) * LEVELS[-1]
    start_tick, end_tick = 0, beyond
    if from_s is not None:
        start_tick = snapped_tick(info, min(max(from_s, 0.0), beyond * TICK_S))
        if from_s < end_s <= start_tick * TICK_S + 1e-9:  # rounded up past the last interval
            start_tick -= 1 if start_tick <= info.fine_ticks else LEVELS[1]
        start_s = round(start_tick * TICK_S, 1)
    if to_s is not None and to_s < last_s:
        least = start_tick + (1 if start_tick < info.fine_ticks else LEVELS[1])
        end_tick = max(snapped_tick(info, to_s), least)
        end_s = min(end_s, round(end_tick * TICK_S, 1))
    if selection.span is not None and from_s is None:
        start_s = 0.0
    skipped = 0 if info.warmup_s and start_s >= info.warmup_s else None
    before_end = None
    if end_s < min(last_s, end_tick * TICK_S - 1e-9):
        edge = math.floor(end_s / TICK_S + 1e-6)
        edge = max(edge if edge <= info.fine_ticks else edge - edge % LEVELS[1], start_tick)
        before_end = round(edge * TICK_S, 1), run.data.tallies(start_tick, edge, metrics)
        tallies = merge_tallies([*before_end[1], *run.data.tallies(edge, end_tick, metrics)])
    else:
        tallies = run.data.tallies(start_tick, end_tick, metrics)
    if info.end_s is None and info.status == "running":  # tallies are saved after the ticks are shown
        saved_s = round(max((tally.last_done_ns for tally in tallies), default=0) / 1e9, 2)
        end_s = min(end_s, max(saved_s, round(sending_end_s(run) - _MOST_UNSAVED_S, 1)))
    kept = [tally for tally in tallies if tally.group.span != skipped]
    selected = Selected(run, selection, start_s, max(start_s, end_s), kept, before_end=before_end)
    selected = selected.where(selection.admits)
    return selected if selection.span is None else selected.in_span(selection.span)
