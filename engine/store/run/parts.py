"""A host's part of a run: its requests, binned where they were sent. Its size hardly depends on the rate."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...model.run.hosts import HOST_METRICS, host_histogram
from ...model.run.records import DTYPES, TICK, Tally, blank, blank_rows
from ...model.run.run import RunInfo
from ...stats.histogram import Histogram, Ints
from . import binning
from .intake import Intake, by_second, sample_of

KINDS_OF_TIME = 3  # response, service and send lag
_COARSE_TICKS = (
    5  # as often as a run is written, so that a file that is cut short holds no more than its ticks
)
_COUNTS = [name for name in TICK.names or () if TICK[name].kind == "u"]
_SUMS, _PEAKS = ("bytes_received", "in_flight", "backlog", "connections"), ("oldest_ms", "capped")


@dataclass(slots=True)
class BinnedPart:
    """All that is new since the last."""

    first_tick: int
    ticks: np.ndarray  # their counts and gauges, without percentiles
    times: dict[tuple[int, int], Histogram]  # for those, by tick and kind of time
    tallies: list[tuple[int, Tally]]  # each with its first tick
    rows: np.ndarray  # a sample, or every one if they are to be kept
    series: dict[str, np.ndarray]


class PartBinner(Intake):
    def __init__(self, planned: RunInfo, *, raw: bool) -> None:
        super().__init__(planned)
        self._raw = raw
        self._times: list[tuple[Ints, Ints, Ints]] = []
        self._tallies: list[tuple[int, Tally]] = []
        self._series: defaultdict[str, list[np.ndarray]] = defaultdict(list)

    def add_tally(self, tick: int, tally: Tally) -> None:
        self._tallies.append((tick, tally))

    def add_gauge(self, name: Literal["workers", "server"], row: tuple[float, ...]) -> None:
        self.add_rows(name, np.array([row], DTYPES[name]))

    def add_rows(self, series: str, rows: np.ndarray) -> None:
        self._series[series].append(rows)

    def take(self) -> BinnedPart:
        rows = binning.joined(self._rows or [blank_rows(0)])
        changed = self._ticks[self._changed_from : self._used]
        part = BinnedPart(
            first_tick=self._changed_from,
            ticks=changed.copy(),
            times=self._binned_times(),
            tallies=[*self._tallies, *self._tallies_of(rows, _COARSE_TICKS)],
            rows=rows if self._raw or not len(rows) else _sampled(rows),
            series={name: binning.joined(each) for name, each in self._series.items()},
        )
        changed[:] = blank(TICK, 1)
        self._changed_from = self._used
        self._rows, self._times, self._tallies = [], [], []
        self._series.clear()
        return part

    def _add_times(self, ticks: Ints, times_ns: Ints, counts: Ints) -> None:
        keys = ticks * KINDS_OF_TIME + np.arange(KINDS_OF_TIME)[:, None]
        self._times.append((keys.ravel(), times_ns.ravel(), counts.ravel()))

    def _binned_times(self) -> dict[tuple[int, int], Histogram]:
        if not self._times:
            return {}
        keys, times_ns, counts = (binning.joined(list(column)) for column in zip(*self._times, strict=True))
        found = binning.histograms_by(keys, times_ns, counts, counts > 0)
        return {divmod(key, KINDS_OF_TIME): histogram for key, histogram in found.items()}


def add_ticks(ticks: np.ndarray, more: np.ndarray) -> None:
    """Adds a part's ticks to the run's."""
    for name in _COUNTS:
        ticks[name] += more[name]
    for name in _SUMS:
        ticks[name] = np.fmax(np.fmax(ticks[name], more[name]), ticks[name] + more[name])  # NaN is no data
    for name in _PEAKS:
        ticks[name] = np.fmax(ticks[name], more[name])


def of_host(host: int, tally: Tally) -> dict[str, Histogram]:
    """Those of its histograms that are also kept for each host, by the names that they then have."""
    return {
        host_histogram(host, name): tally.histograms[name]
        for name in HOST_METRICS
        if name in tally.histograms
    }


def _sampled(rows: np.ndarray) -> np.ndarray:
    return binning.joined([sample_of(each, second) for second, each in by_second(rows)])
