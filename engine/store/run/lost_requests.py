"""Adds to an interrupted run the requests that were pending at its last write, as `unfinished`."""

import numpy as np

from ...model.run.records import LEVELS, TICK_NS, Tally
from ...model.run.run import RunInfo
from ...stats.histogram import Histogram
from . import binning

SERIES = "pending"
_PERCENTS = {"p50_ms": 50, "p90_ms": 90, "p99_ms": 99, "max_ms": 100}
_SAMPLES = 200  # a second


def tallies_of(lost: np.ndarray, info: RunInfo, metrics: set[str]) -> list[Tally]:
    span_starts_ns = np.array([round(span.start_s * 1e9) for span in info.spans], np.int64)
    tallies = [tally for _, tally in binning.tallies_by_slot(lost, LEVELS[-1], span_starts_ns)]
    for tally in tallies:
        for unwanted in tally.histograms.keys() - metrics:
            del tally.histograms[unwanted]
    return tallies


def in_ticks(ticks: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """The percentiles become lower bounds, like the ages that they now hold."""
    ticks = ticks.copy()
    for tick, rows in binning.split_by(lost["due_ns"] // TICK_NS, lost):
        if tick < len(ticks):
            ages = Histogram.of(
                [0, *(rows["done_ns"] - rows["due_ns"])], [ticks["count"][tick], *rows["count"]]
            )
            ticks["count"][tick] = ages.count
            for column, age_ns in zip(_PERCENTS, ages.percentiles(list(_PERCENTS.values())), strict=True):
                ticks[column][tick] = np.fmax(ticks[column][tick], age_ns / 1e6)
    ticks.flags.writeable = False
    return ticks


def in_rows(rows: np.ndarray, lost: np.ndarray, *, thin: bool) -> np.ndarray:
    seconds = [part for _, part in binning.split_by(lost["due_ns"] // (TICK_NS * LEVELS[1]), lost)]
    rows = binning.joined([rows, *(binning.thinned(part, _SAMPLES) if thin else part for part in seconds)])
    rows = binning.picked(rows, rows["due_ns"].argsort(kind="stable"))
    rows.flags.writeable = False
    return rows
