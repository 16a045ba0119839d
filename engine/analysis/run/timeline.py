"""A run over time, with few enough points to draw. Merging never hides a spike; NaN is a gap."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...model.run.records import LEVELS, TICK, TICK_S, Outcome, blank
from ...model.run.run import Run
from .selection import WHOLE, Selected, Selection, sending_end_s

Floats = NDArray[np.float64]

_LATENCY = (
    "p50_ms",
    "p90_ms",
    "p99_ms",
    "max_ms",
    "lag_p50_ms",
    "lag_p99_ms",
)
_PENDING = ("in_flight", "backlog", "oldest_ms", "connections", "users")
_GAUGES = {
    "workers": ("at_s", "cpu_percent", "busy_percent", "worker"),
    "server": ("at_s", "cpu_percent", "memory_bytes", "threads"),
}
_MOST_FILTERED_POINTS = 300
_LEAST_IN_RATE_STEP = 10  # with fewer requests, a rate shows rounding rather than load
_LEAST_IN_RATIO_STEP = 20
_UNSAVED_TICKS = 11  # tallies and gauges are saved up to this long after their ticks are shown


@dataclass(frozen=True)
class LatencySeries:
    """By due time. Where ticks were merged, each line shows the worst of them."""

    time_s: Floats
    p50_ms: Floats
    p90_ms: Floats
    p99_ms: Floats
    max_ms: Floats
    lag_p50_ms: Floats
    lag_p99_ms: Floats


@dataclass(frozen=True)
class RateSeries:
    """By the time that things happened. Low and high bound the ticks that were merged into a point."""

    time_s: Floats
    target_per_s: Floats
    sent_per_s: Floats
    ok_per_s: Floats
    ok_low_per_s: Floats
    ok_high_per_s: Floats
    failed_per_s: Floats
    unsent_per_s: Floats
    bytes_per_s: Floats


@dataclass(frozen=True)
class PendingSeries:
    time_s: Floats
    in_flight: Floats
    backlog: Floats
    oldest_ms: Floats
    connections: Floats
    users: Floats


@dataclass(frozen=True)
class WorkerSeries:
    time_s: Floats
    cpu_percent: Floats
    busy_percent: Floats


@dataclass(frozen=True)
class ServerSeries:
    time_s: Floats
    cpu_percent: Floats
    memory_bytes: Floats
    threads: Floats


@dataclass(frozen=True)
class HitRatio:
    """By due time, and of the whole run. A point covers about twenty replies or more; none, without a cache header."""

    time_s: Floats
    ratio: Floats


@dataclass(frozen=True)
class Timeline:
    end_s: float  # of all that is recorded, the drain included
    latency: LatencySeries
    rates: RateSeries
    pending: PendingSeries
    workers: tuple[WorkerSeries, ...]
    server: ServerSeries
    hit_ratio: HitRatio


@dataclass(frozen=True)
class Samples:
    """Some single requests, the slowest among them. `rows` has their other columns."""

    time_s: Floats
    response_ms: Floats
    failed: NDArray[np.bool_]
    stalled: NDArray[np.bool_]  # pending while a worker was paused
    rows: np.ndarray


def timeline(
    run: Run, selection: Selection = WHOLE, view_s: tuple[float, float] | None = None, most_points: int = 1200
) -> Timeline:
    return GrowingTimeline(run, selection, view_s, most_points).read()


class GrowingTimeline:
    """Covers `view_s`, or all. Of the selection only request, outcome and label apply, to latency and rates.

    Those splits are stored by the second and by due time, so their rates are by due time too.
    Of a live run, each `read` merges only the ticks that are new or that a late reply could still change.
    """

    def __init__(
        self, run: Run, selection: Selection, view_s: tuple[float, float] | None, most_points: int
    ) -> None:
        self._run, self._selection, self._most_points = run, selection, most_points
        self._view_s = view_s
        self._kept: dict[str, tuple[int, int, Floats]] = {}  # the step, the tick they reach, and final points
        self._settled = 0

    def read(self) -> Timeline:
        run = self._run
        live = run.info.status == "running"  # first, so that a run seen as ended is seen whole
        ticks = run.data.series("ticks")
        self._settled = _settled_tick(ticks)
        if not live:
            self._kept.clear()
        from_s, to_s = self._view_s or (0.0, len(ticks) * TICK_S)
        first, end = max(math.floor(from_s / TICK_S) - 1, 0), min(math.ceil(to_s / TICK_S) + 1, len(ticks))
        step = round_step(end - first, self._most_points)
        if self._selection.narrows_requests:
            latency, rates = self._of_split(first, min(end, len(ticks) - _UNSAVED_TICKS * live), end - first)
        else:
            # The run ended somewhere within its last tick, whose counts are therefore not a rate.
            partial = not live and end == len(ticks) > 1 and end * TICK_S > sending_end_s(run) + 1e-6
            latency = self._points("latency", first, step, lambda at: _latency(ticks[at:end], at, step))
            wide = _rate_step(ticks[first : end - partial], step)
            rates = self._points("rates", first, wide, lambda at: _rates(ticks[at : end - partial], at, wide))
        pending = self._points("pending", first, step, lambda at: _worst(ticks[at:end], _PENDING, at, step))
        workers, server = (self._gauges(name, first, end, step) for name in ("workers", "server"))
        return Timeline(
            end_s=len(ticks) * TICK_S,
            latency=LatencySeries(*_with_gaps(latency)),
            rates=_rate_series(rates),
            pending=PendingSeries(*pending),
            workers=tuple(WorkerSeries(*workers[:3, workers[3] == n]) for n in np.unique(workers[3])),
            server=ServerSeries(*server),
            hit_ratio=self._hit_ratio(ticks),
        )

    def _points(self, name: str, first: int, step: int, merge: Callable[[int], Floats]) -> Floats:
        """A row for each column, time first. `merge` gives the points from a tick on."""
        first -= first % step
        known_step, start, kept = self._kept.get(name, (0, 0, None))
        points = merge(first) if kept is None or known_step != step else np.hstack((kept, merge(start)))
        final = max(first, self._settled - self._settled % step)
        self._kept[name] = step, final, points[:, points[0] < final * TICK_S + 1e-6]
        return points

    def _of_split(self, first: int, end: int, count: int) -> tuple[Floats, Floats]:
        width = max(round_step(count, _MOST_FILTERED_POINTS), LEVELS[1])
        if self._run.info.status == "running":  # a point that is still filling would show a drop in the rate
            end -= end % width

        def merge(at: int) -> Floats:
            rows = _split_ticks(self._run, self._selection, at, end, width)
            return np.vstack((_latency(rows, at, 1, width), _rates(rows, at, 1, width)))

        self._settled = min(self._settled, end)
        points = self._points("split", first, width, merge)
        return points[: len(_LATENCY) + 1], points[len(_LATENCY) + 1 :]

    def _gauges(self, name: Literal["workers", "server"], first: int, end: int, step: int) -> Floats:
        """Readings may be half a second apart, so those just outside the view are taken too."""
        columns = _GAUGES[name]

        def merge(at: int) -> Floats:
            rows = self._run.data.series(name, at * TICK_S, end * TICK_S + 1)
            rows = rows[(rows["at_s"] > at * TICK_S + 1e-6) & (rows["at_s"] < end * TICK_S + 1)]
            # A reading covers the time before it.
            keys = np.ceil(rows["at_s"] / TICK_S / step - 1e-6)
            if name == "workers":
                keys += rows["worker"] * 1e9
            order = keys.argsort(kind="stable")
            starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            values = np.array([rows[column][order] for column in columns], np.float64)
            return np.fmax.reduceat(values, starts, axis=1) if len(starts) else values

        return self._points(name, max(first - LEVELS[1], 0), step, merge)

    def _hit_ratio(self, ticks: np.ndarray) -> HitRatio:
        step = round_step(len(ticks), self._most_points)

        def merge(at: int) -> Floats:
            sums = [_reduced(np.add, ticks[name][at:], step) for name in ("hits", "misses", "count")]
            return np.array([_times(ticks[at:], at, step), *sums])

        time_s, hits, misses, count = self._points("cache", 0, step, merge)
        # `Age` comes only with hits.
        replies = count if self._run.info.split_header.lower() == "age" else hits + misses
        if not replies.any():
            return HitRatio(np.empty(0), np.empty(0))
        wide = round_step(len(time_s), max(int(replies.sum() / _LEAST_IN_RATIO_STEP), 10))
        sizes, time_s, hits, replies = (
            _reduced(np.add, values, wide) for values in (np.ones(len(hits)), time_s, hits, replies)
        )
        return HitRatio((time_s / sizes)[replies > 0], hits[replies > 0] / replies[replies > 0])


def samples(
    run: Run, selection: Selection = WHOLE, view_s: tuple[float, float] | None = None, most: int = 5000
) -> Samples:
    rows = selection.admitted(
        run.data.series("samples", *((max(view_s[0], 0.0), view_s[1]) if view_s else ()))
    )
    response_ms = (rows["done_ns"] - rows["due_ns"]) / 1e6
    if len(rows) > most:
        size = math.ceil(2 * len(rows) / most)
        blocks = np.pad(response_ms, (0, -len(rows) % size)).reshape(-1, size)
        starts = np.arange(len(blocks)) * size
        ordinary = np.minimum(starts + starts // size % size, len(rows) - 1)
        kept = np.union1d(ordinary, starts + blocks.argmax(axis=1))
        rows, response_ms = rows[kept], response_ms[kept]
    time_s = rows["due_ns"] / 1e9
    stalled = np.zeros(len(rows), bool)
    for stall in run.info.stalls:
        stalled |= (time_s < stall.start_s + stall.duration_s) & (rows["done_ns"] / 1e9 > stall.start_s)
    return Samples(time_s, response_ms, rows["outcome"] != Outcome.OK, stalled, rows)


def round_step(count: int, most: int) -> int:
    """1, 2, 5, 10, 20 …, so that points stay put while a live run grows."""
    return next(
        size * 10**power for power in range(9) for size in (1, 2, 5) if count <= most * size * 10**power
    )


def _settled_tick(ticks: np.ndarray) -> int:
    """No request that was due before this tick is still pending, and all that came before it is saved."""
    ages = np.nan_to_num(ticks["oldest_ms"][-_UNSAVED_TICKS:]) / 1000 / TICK_S
    return max(len(ticks) - 2 * _UNSAVED_TICKS - math.ceil(ages.max(initial=0)), 0)


def _rate_step(ticks: np.ndarray, step: int) -> int:
    if step >= 10:
        return step
    counts = ticks["ok"] + ticks["failed"]
    typical = float(counts.mean()) if len(counts) else 0.0
    return next((size for size in (1, 2, 5) if size >= step and typical * size >= _LEAST_IN_RATE_STEP), 10)


def _times(ticks: np.ndarray, first: int, step: int, width: int = 1) -> Floats:
    starts = np.arange(0, len(ticks), step)
    return (first + (starts + np.minimum(starts + step, len(ticks))) * width / 2) * TICK_S


def _reduced(operation: np.ufunc, values: np.ndarray, step: int) -> Floats:
    values = values.astype(np.float64)
    return operation.reduceat(values, np.arange(0, len(values), step)) if len(values) else values


def _peaks(values: np.ndarray, step: int) -> Floats:
    return _reduced(np.fmax, values, step)


def _worst(ticks: np.ndarray, names: tuple[str, ...], first: int, step: int, width: int = 1) -> Floats:
    return np.array([_times(ticks, first, step, width), *(_peaks(ticks[name], step) for name in names)])


def _latency(ticks: np.ndarray, first: int, step: int, width: int = 1) -> Floats:
    return _worst(ticks, _LATENCY, first, step, width)


def _with_gaps(columns: Floats) -> Floats:
    columns = columns[:, np.isfinite(columns[1])]
    # At a low rate most ticks are empty. Only a silence that is long for this run breaks the line.
    gaps = np.diff(columns[0])
    if gaps.max(initial=0) > 0.5:
        long = (gaps > max(5 * float(np.median(gaps)), 0.5)).nonzero()[0]
        columns = np.insert(columns, long + 1, np.nan, axis=1)
        breaks = long + 1 + np.arange(len(long))
        columns[0, breaks] = (columns[0, breaks - 1] + columns[0, breaks + 1]) / 2
    return columns


def _rates(ticks: np.ndarray, first: int, step: int, width: int = 1) -> Floats:
    """The columns of a `RateSeries`."""
    sizes, tick_s = _reduced(np.add, np.ones(len(ticks)), step), width * TICK_S

    def per_s(values: np.ndarray) -> Floats:
        return _reduced(np.add, values, step) / sizes / tick_s

    return np.array(
        [
            _times(ticks, first, step, width),
            _reduced(np.add, ticks["target_per_s"], step) / sizes,
            per_s(ticks["sent"]),
            per_s(ticks["ok"]),
            _reduced(np.minimum, ticks["ok"], step) / tick_s,
            _peaks(ticks["ok"], step) / tick_s,
            per_s(ticks["failed"]),
            per_s(ticks["unsent"]),
            per_s(np.fmax(ticks["bytes_received"], 0)),
        ]
    )


def _rate_series(columns: Floats) -> RateSeries:
    rates = RateSeries(*columns)
    ok = rates.ok_per_s
    sparse = not len(ok) or ok.mean() * TICK_S < _LEAST_IN_RATE_STEP - 1e-9
    return replace(rates, ok_low_per_s=ok, ok_high_per_s=ok) if sparse else rates


def _split_ticks(run: Run, selection: Selection, start: int, end: int, width: int) -> np.ndarray:
    """Rows like ticks, each `width` ticks wide, of the selected requests alone."""
    starts = range(start, min(end, math.ceil(sending_end_s(run) / TICK_S - 1e-6)), width)
    rows = blank(TICK, len(starts))
    for row, tick in zip(rows, starts, strict=True):
        tallies = [
            t for t in run.data.tallies(tick, tick + width, ("response",)) if selection.admits(t.group)
        ]
        part = Selected(run, selection, tick * TICK_S, (tick + width) * TICK_S, tallies)
        row["p50_ms"], row["p90_ms"], row["p99_ms"], row["max_ms"] = (
            part.histogram().percentiles((50, 90, 99, 100)) / 1e6
        )
        row["ok"], row["unsent"] = part.count(Outcome.OK), part.count(Outcome.UNSENT)
        row["failed"] = part.count() - part.count(Outcome.OK, Outcome.UNSENT, Outcome.UNFINISHED)
        row["sent"] = sum(tally.sent for tally in tallies)
        row["bytes_received"] = sum(tally.bytes_received for tally in tallies)
    return rows
