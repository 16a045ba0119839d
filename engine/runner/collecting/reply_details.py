"""Bins what the workers read of streams and of Server-Timing headers."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from ...load.protocol import EVENTS_ROW, LEAST_EXPLAINED, MOST_EXPLAINED, TIMING_ROW, Details
from ...load.replies.server_timing import name_number
from ...model.run import reply_data
from ...model.run.records import LEVELS, TICK_NS, Group, Outcome, Tally
from ...stats.histogram import Histogram, Ints
from ...store.run import binning
from ...store.run.intake import Intake

# An entry may be rounded up to whole milliseconds, and the server's clock may run a little fast.
_ROUNDING_NS, _DRIFT = 1_000_000, 0.01


class ReplyDetails:
    """Holds values from one write to the next, so that each histogram is merged only once."""

    def __init__(self, intake: Intake, start_ns: int, scrub: Callable[[str], str]) -> None:
        self._intake, self._start_ns, self._scrub = intake, start_ns, scrub
        self._span_starts_ns = np.array([round(span.start_s * 1e9) for span in intake.planned.spans])
        self._names: list[str] = []
        self._numbers: dict[int, list[int]] = {}
        self._timings: list[np.ndarray] = []  # whose rows are still held back
        self._values: defaultdict[str, list[Ints]] = defaultdict(list)  # rows of key, value and count

    def take(self, worker: int, details: Details, first_row: int, settled_ns: int) -> None:
        """`first_row` is where this report's rows will stand among those given to `match`."""
        if details.events:
            self._take_events(np.frombuffer(details.events, EVENTS_ROW), settled_ns)
        if details.timings:
            known = self._numbers.setdefault(worker, [])
            known += [name_number(self._names, self._scrub(n)) for n in details.timing_names[len(known) :]]
            numbers = np.arange(256, dtype=np.uint8)
            numbers[: len(known)] = known
            timings = np.frombuffer(bytearray(details.timings), TIMING_ROW)
            timings["name"] = numbers[timings["name"]]
            timings["row"] += first_row
            self._timings.append(timings)

    def match(self, rows: np.ndarray) -> None:
        """Puts each timing in the group of its request, whose label is settled by now."""
        if not self._timings:
            return
        timings, self._timings = binning.joined(self._timings), []
        rows = binning.picked(rows, timings["row"].astype(np.int64))
        keys = self._keys(rows["due_ns"], rows["due_ns"], rows["request"])
        keys |= rows["outcome"].astype(np.int64) << 15 | rows["status"].astype(np.int64) << 5 | rows["label"]
        names, ns, weights = timings["name"], timings["ns"], timings["weight"]
        for number, name in enumerate(self._names):
            self._hold(reply_data.SERVER_TIMING + name, names == number, keys, ns, weights)
        least, most = names == LEAST_EXPLAINED, names == MOST_EXPLAINED  # one of each for a reply
        response_ns = (rows["done_ns"] - rows["due_ns"])[least]
        keys, weights = keys[least], weights[least]
        fits = ns[least] <= response_ns * (1 + _DRIFT) + _ROUNDING_NS
        self._hold(reply_data.TIMED_RESPONSE, weights > 0, keys, response_ns, weights)
        self._hold(reply_data.LEAST_UNEXPLAINED, fits, keys, np.maximum(response_ns - ns[most], 0), weights)
        self._hold(reply_data.MOST_UNEXPLAINED, fits, keys, np.maximum(response_ns - ns[least], 0), weights)

    def record(self) -> None:
        """Before each write."""
        found: defaultdict[int, dict[str, Histogram]] = defaultdict(dict)
        for name, parts in self._values.items():
            for key, histogram in _histograms(*np.concatenate(parts, axis=1)):
                found[key][name] = histogram
        self._values.clear()
        for key, histograms in found.items():
            group = Group(
                key >> 28 & 0x7FF, key >> 18 & 0x3FF, Outcome(key >> 15 & 7), key >> 5 & 0x3FF, key & 31
            )
            self._intake.add_tally(key >> 39, Tally.of_histograms(group, histograms))

    def _take_events(self, records: np.ndarray, settled_ns: int) -> None:
        due_ns, at_ns = (
            np.maximum(records[name] - self._start_ns, settled_ns) for name in ("due_ns", "at_ns")
        )
        counts, first = records["count"].astype(np.int64), records["previous_ns"] < 0
        by_due, by_arrival = (self._keys(ns, due_ns, records["request"]) for ns in (due_ns, at_ns))
        age_ns, one = records["at_ns"] - records["due_ns"], np.ones_like(counts)
        self._hold(reply_data.FIRST_EVENT, first & (counts > 0), by_due, age_ns, one)
        self._hold(reply_data.NO_EVENT, counts == 0, by_due, age_ns, one)
        self._hold(reply_data.GAP, ~first, by_arrival, records["at_ns"] - records["previous_ns"], one)
        self._hold(reply_data.GAP, counts > 1, by_arrival, 0 * one, counts - 1)  # they came together
        alike = (at_ns // TICK_NS) << 21 | by_arrival >> 18 & 2**21 - 1
        keys, owners = np.unique(alike[counts > 0], return_inverse=True)
        totals, last_ns = np.zeros(len(keys), reply_data.EVENT_COUNT), np.zeros(len(keys), np.int64)
        np.maximum.at(last_ns, owners, at_ns[counts > 0])
        totals["at_s"], totals["span"], totals["request"] = last_ns / 1e9, keys >> 10 & 0x7FF, keys & 0x3FF
        totals["events"] = np.bincount(owners, counts[counts > 0], len(keys))
        self._intake.add_rows(reply_data.EVENT_COUNTS, totals)

    def _keys(self, at_ns: Ints, due_ns: Ints, requests: np.ndarray) -> Ints:
        """From the top: the tick, 11 bits of span, 10 of request, and room for outcome, status and label."""
        ticks = at_ns // TICK_NS
        ticks = np.where(ticks < self._intake.planned.fine_ticks, ticks, ticks - ticks % LEVELS[1])
        return ((ticks << 11 | self._span_starts_ns[1:].searchsorted(due_ns, "right")) << 10 | requests) << 18

    def _hold(self, name: str, which: np.ndarray, keys: Ints, values_ns: Ints, counts: np.ndarray) -> None:
        if which.any():
            self._values[name].append(np.array((keys[which], values_ns[which], counts[which]), np.int64))


def _histograms(keys: Ints, values_ns: Ints, counts: Ints) -> Iterator[tuple[int, Histogram]]:
    distinct, owners = np.unique(keys, return_inverse=True)
    for owner, histogram in binning.histograms_by(owners, values_ns, counts, counts > 0).items():
        yield int(distinct[owner]), histogram
