"""A run over time, with few enough points to draw. Merging never hides a spike; NaN is a gap."""

import math
from dataclasses import dataclass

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
_MOST_FILTERED_POINTS = 300
_LEAST_IN_RATE_STEP = 10  # with fewer requests, a rate shows rounding rather than load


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
class Timeline:
    end_s: float  # of all that is recorded, the drain included
    latency: LatencySeries
    rates: RateSeries
    pending: PendingSeries
    workers: tuple[WorkerSeries, ...]
    server: ServerSeries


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
    """Covers `view_s`, or all. Of the selection only request, outcome and label apply, to latency and rates.

    Those splits are stored by the second and by due time, so their rates are by due time too.
    """
    ticks = run.data.series("ticks")
    end_s = len(ticks) * TICK_S
    from_s, to_s = (max(view_s[0], 0.0), min(view_s[1], end_s)) if view_s else (0.0, end_s)
    first, end = max(math.floor(from_s / TICK_S) - 1, 0), min(math.ceil(to_s / TICK_S) + 1, len(ticks))
    step = round_step(end - first, most_points)
    first -= first % step
    shown = ticks[first : max(end, first)]
    if selection.narrows_requests:
        step_ticks = max(round_step(end - first, _MOST_FILTERED_POINTS), LEVELS[1])
        start = first - first % step_ticks
        split = _split_ticks(run, selection, start, end, step_ticks)
        latency, rates = _latency(split, start, 1, step_ticks), _rates(split, start, 1, step_ticks)
    else:
        # The run ended somewhere within its last tick, whose counts are therefore not a rate.
        partial = run.info.status != "running" and end == len(ticks) > 1 and end_s > sending_end_s(run) + 1e-6
        counted = shown[:-1] if partial else shown
        latency, rates = _latency(shown, first, step), _rates(counted, first, _rate_step(counted, step))
    workers = run.data.series("workers", from_s, to_s + 1)
    return Timeline(
        end_s=end_s,
        latency=latency,
        rates=rates,
        pending=PendingSeries(_times(shown, first, step), *(_peaks(shown[name], step) for name in _PENDING)),
        workers=tuple(
            WorkerSeries(
                *_gauges(workers[workers["worker"] == n], ("cpu_percent", "busy_percent"), most_points)
            )
            for n in np.unique(workers["worker"])
        ),
        server=ServerSeries(
            *_gauges(
                run.data.series("server", from_s, to_s + 1),
                ("cpu_percent", "memory_bytes", "threads"),
                most_points,
            )
        ),
    )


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


def _rate_step(ticks: np.ndarray, step: int) -> int:
    counts = ticks["ok"] + ticks["failed"]
    typical = float(counts.mean()) if len(counts) else 0.0
    return next(
        (size for size in (1, 2, 5) if size >= step and typical * size >= _LEAST_IN_RATE_STEP), max(step, 10)
    )


def _times(ticks: np.ndarray, first: int, step: int, width: int = 1) -> Floats:
    starts = np.arange(0, len(ticks), step)
    return (first + (starts + np.minimum(starts + step, len(ticks))) * width / 2) * TICK_S


def _reduced(operation: np.ufunc, values: np.ndarray, step: int) -> Floats:
    values = values.astype(np.float64)
    return operation.reduceat(values, np.arange(0, len(values), step)) if len(values) else values


def _peaks(values: np.ndarray, step: int) -> Floats:
    return _reduced(np.fmax, values, step)


def _latency(ticks: np.ndarray, first: int, step: int, width: int = 1) -> LatencySeries:
    columns = np.array([_times(ticks, first, step, width), *(_peaks(ticks[name], step) for name in _LATENCY)])
    columns = columns[:, np.isfinite(columns[1])]
    # At a low rate most ticks are empty. Only a silence that is long for this run breaks the line.
    gaps = np.diff(columns[0])
    if len(gaps):
        long = (gaps > max(5 * float(np.median(gaps)), 0.5)).nonzero()[0]
        columns = np.insert(columns, long + 1, np.nan, axis=1)
        breaks = long + 1 + np.arange(len(long))
        columns[0, breaks] = (columns[0, breaks - 1] + columns[0, breaks + 1]) / 2
    return LatencySeries(*columns)


def _rates(ticks: np.ndarray, first: int, step: int, width: int = 1) -> RateSeries:
    sizes, tick_s = _reduced(np.add, np.ones(len(ticks)), step), width * TICK_S

    def per_s(name: str) -> Floats:
        return _reduced(np.add, np.nan_to_num(ticks[name]), step) / sizes / tick_s

    ok = per_s("ok")
    sparse = not len(ticks) or ticks["ok"].mean() < _LEAST_IN_RATE_STEP
    return RateSeries(
        time_s=_times(ticks, first, step, width),
        target_per_s=_reduced(np.add, ticks["target_per_s"], step) / sizes,
        sent_per_s=per_s("sent"),
        ok_per_s=ok,
        ok_low_per_s=ok if sparse else _reduced(np.minimum, ticks["ok"], step) / tick_s,
        ok_high_per_s=ok if sparse else _peaks(ticks["ok"], step) / tick_s,
        failed_per_s=per_s("failed"),
        unsent_per_s=per_s("unsent"),
        bytes_per_s=per_s("bytes_received"),
    )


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


def _gauges(rows: np.ndarray, columns: tuple[str, ...], most: int) -> list[Floats]:
    step = round_step(len(rows), most)
    return [_peaks(rows[name], step) for name in ("at_s", *columns)]
