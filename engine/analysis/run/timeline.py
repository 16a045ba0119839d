"""A run over time, with few enough points to draw. Merging never hides a spike; NaN is a gap."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...model.run.records import HIT, LEVELS, MISS, SERVER, TICK, TICK_S, Outcome, blank
from ...model.run.run import Run, RunInfo
from .figures import SEND_LAG
from .merged_ticks import MergedTicks, merge_ticks
from .pooled_latency import latest_points, pooled_width, saved_points, typical_count
from .selection import WHOLE, Selected, Selection, last_due_s, sending_end_s
from .server_use import other_processes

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
_MOST_HOST_LINES = 4
_GAUGES = {
    "workers": ("at_s", "cpu_percent", "busy_percent", "worker"),
    "server": ("at_s", "cpu_percent", "memory_bytes", "threads"),
}
_MOST_FILTERED_POINTS = 300
_MOST_PLANNED_TICKS = 1200
_LEAST_IN_RATE_STEP = 10  # with fewer requests, a rate shows rounding rather than load
_LEAST_IN_RATIO_STEP = 20
_SAVED_EVERY_TICKS = 5
_UNSAVED_TICKS = 11  # tallies and gauges are saved up to this long after their ticks are shown


@dataclass(frozen=True)
class LatencySeries:
    """By due time. Where ticks were merged, each line shows the worst of them.

    At a low rate a point has the percentiles of `pooled_s` instead, whose slowest request is still its max.
    """

    time_s: Floats
    p50_ms: Floats
    p90_ms: Floats
    p99_ms: Floats
    max_ms: Floats
    lag_p50_ms: Floats
    lag_p99_ms: Floats
    pooled_s: float = 0.0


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
    host: str = ""  # if it is named, these are the highest of that host's workers


@dataclass(frozen=True)
class ServerSeries:
    time_s: Floats
    cpu_percent: Floats
    memory_bytes: Floats
    threads: Floats


@dataclass(frozen=True)
class HitRatio:
    """By due time, of the whole run or one request. A point covers about twenty replies or more; none, without a cache header."""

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
    processes: dict[str, ServerSeries]  # the others that were watched, by their titles
    hit_ratio: HitRatio


_Saved = tuple[MergedTicks | None, tuple[WorkerSeries, ...], ServerSeries, dict[str, ServerSeries]]


def median_line(run: Run, selection: Selection, view_s: tuple[float, float]) -> tuple[Floats, Floats]:
    """Times and medians as finely as they are stored, where a plot would pool them."""
    latency = GrowingTimeline(run, selection, view_s, 1200, pools=False).read().latency
    return latency.time_s, latency.p50_ms


def timeline(
    run: Run, selection: Selection = WHOLE, view_s: tuple[float, float] | None = None, most_points: int = 1200
) -> Timeline:
    return GrowingTimeline(run, selection, view_s, most_points).read()


class GrowingTimeline:
    """Covers `view_s`, or all. Of the selection only request, outcome and label apply, to latency and rates;
    the request also to the hit ratio.

    Those splits are stored by the second and by due time, so their rates are by due time too.
    Of a live run, each `read` merges only the ticks that are new or that a late reply could still change.
    """

    def __init__(
        self,
        run: Run,
        selection: Selection,
        view_s: tuple[float, float] | None,
        most_points: int,
        *,
        pools: bool = True,
    ) -> None:
        self._run, self._selection, self._most_points = run, selection, most_points
        self._view_s, self._pools = view_s, pools
        self._kept: dict[str, tuple[int, int, Floats]] = {}  # the step, the tick they reach, and final points
        self._settled = 0
        self._pooled: tuple[object, Floats] | None = None
        self._saved: tuple[int, _Saved] | None = None

    def read(self) -> Timeline:
        run = self._run
        live = run.info.status == "running"  # first, so that a run seen as ended is seen whole
        ticks = run.data.series("ticks")
        self._settled = _settled_tick(ticks)
        if not live:
            self._kept, self._saved, self._pooled = {}, None, None
        from_s, to_s = self._view_s or (0.0, len(ticks) * TICK_S)
        first, end = max(math.floor(from_s / TICK_S) - 1, 0), min(math.ceil(to_s / TICK_S) + 1, len(ticks))
        step = round_step(end - first, self._most_points)
        shown = counted = whole = self._merged("shown", ticks[:end], first, step)
        # The run ended somewhere within its last tick, whose counts are therefore not a rate.
        partial = not live and end == len(ticks) > 1 and end * TICK_S > sending_end_s(run) + 1e-6
        if (wide := _rate_step(ticks[first : end - partial], step)) != step or partial:
            counted = self._merged("counted", ticks[: end - partial], first, wide)
        if self._view_s:
            whole = self._merged("whole", ticks, 0, round_step(len(ticks), self._most_points))
        saving = (len(ticks) - 1) // _SAVED_EVERY_TICKS  # a tick later, by when it has been written
        if not self._saved or self._saved[0] != saving:
            self._saved = (
                saving,
                self._read_saved(first, end, step, len(ticks) - _UNSAVED_TICKS if live else None),
            )
        split, workers, server, processes = self._saved[1]
        return Timeline(
            end_s=len(ticks) * TICK_S,
            latency=self._latency(ticks, first, end, split, shown, live),
            rates=_rates(split or counted),
            pending=PendingSeries(shown.time_s, *map(shown.peak, _PENDING)),
            workers=workers,
            server=server,
            processes=processes,
            hit_ratio=_hit_ratio(split if split and self._selection.request is not None else whole, run.info),
        )

    def _latency(
        self,
        ticks: np.ndarray,
        first: int,
        end: int,
        split: MergedTicks | None,
        shown: MergedTicks,
        live: bool,
    ) -> LatencySeries:
        run, merged = self._run, split or shown
        saved_end = len(ticks) - _UNSAVED_TICKS if live else math.ceil(last_due_s(run) / TICK_S - 1e-6)
        if split:
            least = round(split.length_s.max(initial=TICK_S) / TICK_S)
            per_tick = typical_count(split.total("ok") + split.total("failed")) / least
        else:
            least, per_tick = 1, typical_count(ticks["count"][first : end if live else min(end, saved_end)])
        # A live run's intervals suit its whole length from the start, so that its lines stay put.
        planned = (
            round(run.info.spans[-1].end_s / TICK_S) if live and run.info.spans and not self._view_s else 0
        )
        length = max(end - first, min(planned, _MOST_PLANNED_TICKS))
        width = pooled_width(per_tick, length, least, fine=end <= run.info.fine_ticks)
        if not (width and self._pools):
            return _without_gaps(np.array([merged.time_s, *map(merged.peak, _LATENCY)]))
        last = min(math.ceil(end / width) * width, max(saved_end // width * width, 0) if live else saved_end)
        key = width, last, len(ticks) // LEVELS[1]  # late replies are taken in once a second
        if not self._pooled or self._pooled[0] != key:
            self._pooled = (
                key,
                self._points(
                    "pooled",
                    first,
                    width,
                    lambda at: saved_points(run, self._selection, at, last, width),
                    last,
                ),
            )
        points = self._pooled[1]
        if live and not split:
            points = np.concatenate((points, latest_points(ticks[:end], max(last, first), width)), axis=1)
        return _without_gaps(points, width * TICK_S)

    def _points(self, name: str, first: int, step: int, merge: Callable[[int], Floats], end: float) -> Floats:
        """A row for each column, time first. `merge` gives the points from a tick up to `end`."""
        first -= first % step
        known_step, start, kept = self._kept.get(name, (0, 0, np.empty(0)))
        points = merge(first) if known_step != step else np.concatenate((kept, merge(start)), axis=1)
        final = max(first, int(min(self._settled, end)) // step * step)
        self._kept[name] = step, final, points[:, : points[0].searchsorted(final * TICK_S + 1e-6)]
        return points

    def _merged(self, name: str, ticks: np.ndarray, first: int, step: int) -> MergedTicks:
        return MergedTicks(
            self._points(name, first, step, lambda at: merge_ticks(ticks[at:], at, step), len(ticks))
        )

    def _read_saved(self, first: int, end: int, step: int, saved_end: int | None) -> _Saved:
        """What comes from the file, and not from the ticks."""
        split = None
        if self._selection.narrows_requests:
            width = max(round_step(end - first, _MOST_FILTERED_POINTS), LEVELS[1])
            # A point that is still filling would show a drop in the rate.
            last = end if saved_end is None else min(end, saved_end // width * width)

            def merge(at: int) -> Floats:
                return merge_ticks(_split_ticks(self._run, self._selection, at, last, width), at, 1, width)

            split = MergedTicks(self._points("split", first, width, merge, last))
        workers, server = (self._gauges(name, first, end, step) for name in ("workers", "server"))
        numbers, hosts = sorted(set(workers[3].tolist())), dict(enumerate(_plotted_hosts(self._run).values()))
        return (
            split,
            tuple(WorkerSeries(*workers[:3, workers[3] == n], host=hosts.get(int(n), "")) for n in numbers),
            ServerSeries(*server),
            {
                title: ServerSeries(*self._gauges(series, first, end, step))
                for title, series in other_processes(self._run)
            },
        )

    def _gauges(self, name: str, first: int, end: int, step: int) -> Floats:
        """Readings may be half a second apart, so those just outside the view are taken too."""

        def merge(at: int) -> Floats:
            data, time_s = self._run.data, (at * TICK_S, end * TICK_S + 1)
            rows = (
                data.series(name, *time_s)
                if name in ("workers", "server")
                else data.named_series(name, SERVER, *time_s)
            )
            rows = rows[(rows["at_s"] > at * TICK_S + 1e-6) & (rows["at_s"] < end * TICK_S + 1)]
            keys = np.ceil(rows["at_s"] / TICK_S / step - 1e-6)  # a reading covers the time before it
            if name == "workers":
                if first_workers := list(_plotted_hosts(self._run)):
                    rows["worker"] = np.searchsorted(first_workers, rows["worker"], "right") - 1
                keys = keys * 2**16 + rows["worker"]
            order = keys.argsort(kind="stable")
            starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            values = np.array(
                [rows[column][order] for column in _GAUGES.get(name, _GAUGES["server"])], np.float64
            )
            return np.fmax.reduceat(values, starts, axis=1) if len(starts) else values

        return self._points(name, max(first - LEVELS[1], 0), step, merge, end)


def _plotted_hosts(run: Run) -> dict[int, str]:
    """By the number of their first worker. Many become one line, as a legend has no room for them."""
    hosts = run.info.hosts
    if len(hosts) > _MOST_HOST_LINES:
        return {0: f"busiest of {len(hosts)} hosts"}
    return {host.first_worker: host.name for host in hosts}


def round_step(count: int, most: int) -> int:
    """1, 2, 5, 10, 20 …, so that points stay put while a live run grows."""
    return next(
        size * 10**power for power in range(9) for size in (1, 2, 5) if count <= most * size * 10**power
    )


def _settled_tick(ticks: np.ndarray) -> int:
    """No request that was due before this tick is still pending, and all that came before it is saved."""
    oldest_ms = np.fmax.reduce(ticks["oldest_ms"][-_UNSAVED_TICKS:], initial=0)
    return max(len(ticks) - 2 * _UNSAVED_TICKS - math.ceil(oldest_ms / 1000 / TICK_S), 0)


def _rate_step(ticks: np.ndarray, step: int) -> int:
    if step >= 10:
        return step
    typical = int((ticks["ok"] + ticks["failed"]).sum()) / max(len(ticks), 1)
    return next((size for size in (1, 2, 5) if size >= step and typical * size >= _LEAST_IN_RATE_STEP), 10)


def _without_gaps(columns: Floats, pooled_s: float = 0.0) -> LatencySeries:
    if not (known := np.isfinite(columns[1])).all():
        columns = columns[:, known]
        # At a low rate most ticks are empty. Only a silence that is long for this run breaks the line.
        if len(gaps := np.diff(columns[0])):
            long = (gaps > max(5 * float(np.median(gaps)), 0.5)).nonzero()[0]
            columns = np.insert(columns, long + 1, np.nan, axis=1)
            breaks = long + 1 + np.arange(len(long))
            columns[0, breaks] = (columns[0, breaks - 1] + columns[0, breaks + 1]) / 2
    return LatencySeries(*columns, pooled_s=pooled_s)


def _rates(merged: MergedTicks) -> RateSeries:
    ok = merged.total("ok") / merged.length_s
    sparse = merged.total("ok").sum() < _LEAST_IN_RATE_STEP * merged.size.sum()
    row_s = merged.length_s / merged.size
    return RateSeries(
        time_s=merged.time_s,
        target_per_s=merged.total("target_per_s") / merged.size
        + merged.total("later_steps") / merged.length_s,
        sent_per_s=merged.total("sent") / merged.length_s,
        ok_per_s=ok,
        ok_low_per_s=ok if sparse else merged.least("ok") / row_s,
        ok_high_per_s=ok if sparse else merged.peak("ok") / row_s,
        failed_per_s=merged.total("failed") / merged.length_s,
        unsent_per_s=merged.total("unsent") / merged.length_s,
        bytes_per_s=merged.total("bytes_received") / merged.length_s,
    )


def _hit_ratio(merged: MergedTicks, info: RunInfo) -> HitRatio:
    hits = merged.total("hits")
    # `Age` comes only with hits.
    replies = merged.total("count") if info.split_header.lower() == "age" else hits + merged.total("misses")
    if not replies.any():
        return HitRatio(hits[:0], hits[:0])
    step = round_step(len(hits), max(int(replies.sum() / _LEAST_IN_RATIO_STEP), 10))
    parts = np.array([merged.size, merged.time_s * merged.size, hits, replies])
    parts = np.add.reduceat(parts, np.arange(0, len(hits), step), axis=1)
    sizes, times, hits, replies = parts[:, parts[3] > 0]
    return HitRatio(times / sizes, hits / replies)


def _split_ticks(run: Run, selection: Selection, start: int, end: int, width: int) -> np.ndarray:
    """Rows like ticks, each `width` ticks wide, of the selected requests alone."""
    starts = range(start, min(end, math.ceil(last_due_s(run) / TICK_S - 1e-6)), width)
    rows = blank(TICK, len(starts))
    for row, tick in zip(rows, starts, strict=True):
        every = run.data.tallies(tick, tick + width, ("response", *SEND_LAG))
        # Whatever label is picked, or the ratio would be all or nothing.
        timed = [
            t
            for t in every
            if t.group.request == selection.request and t.group.outcome != Outcome.CONNECTION_ERROR
        ]
        row["count"] = sum(tally.count for tally in timed)
        row["hits"], row["misses"] = (sum(t.count for t in timed if t.group.label == n) for n in (HIT, MISS))
        tallies = [tally for tally in every if selection.admits(tally.group)]
        part = Selected(run, selection, tick * TICK_S, (tick + width) * TICK_S, tallies)
        row["p50_ms"], row["p90_ms"], row["p99_ms"], row["max_ms"] = (
            part.histogram().percentiles((50, 90, 99, 100)) / 1e6
        )
        row["lag_p50_ms"], row["lag_p99_ms"] = part.histogram(*SEND_LAG).percentiles((50, 99)) / 1e6
        row["ok"], row["unsent"] = part.count(Outcome.OK), part.count(Outcome.UNSENT)
        row["failed"] = part.count() - part.count(Outcome.OK, Outcome.UNSENT, Outcome.UNFINISHED)
        row["sent"] = sum(tally.sent for tally in tallies)
        row["bytes_received"] = sum(tally.bytes_received for tally in tallies)
    return rows
