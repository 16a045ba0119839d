"""Gathers the single requests of another tool's file, and records them as a run."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from ....model import limits
from ....model.run.records import FINE_TICKS, ROW, Outcome, blank_rows
from ....model.run.run import ErrorCause, RunInfo
from ....stats.histogram import Ints
from ....store.run.recorder import record_requests
from ....store.run.run_writer import RunWriter
from .result_file import OnProgress, ResultFile
from .timestamps import Timestamps, moment

MOST_REQUESTS = 20_000_000
_MOST_NAMES = 50
_MOST_TRACKED_NAMES = 10_000
_MOST_CAUSES = 20
_SECOND_NS = 10**9
_TIMED_OUT = re.compile("timeout|timed out|deadline exceeded", re.IGNORECASE)


def foreign_text(text: str) -> str:
    """One short line, whose URLs have lost their passwords and queries."""
    text = re.sub(r"(?<=://)[^/\s]*@|(?<=\S)\?[^\s\"=]*=[^\s\"]*", "", text[:2000])
    return re.sub(r"[\s\x00-\x1f\x7f\ud800-\udfff]+", " ", text).strip()[: limits.NAME_CHARS]


def failure_of(error: str) -> Outcome:
    """Of a request that got no reply."""
    return Outcome.TIMEOUT if _TIMED_OUT.search(error) else Outcome.CONNECTION_ERROR


class RequestLog:
    """Until it is recorded, its rows have times since 1970. `stamps_ends`: the file's times are the replies'."""

    def __init__(self, file: ResultFile, *, stamps_ends: bool = False) -> None:
        self.times = Timestamps()
        self._file, self._stamps_ends = file, stamps_ends
        self._data = bytearray()  # grows in place, where joining arrays would need the memory twice
        self._names: dict[str, int] = {}
        self._numbers: dict[str, int] = {}  # by the name as the file has it
        self._causes: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._data) // ROW.itemsize

    def new_rows(self, start_ns: Ints, latency_ns: np.ndarray, names: Sequence[str] = ()) -> np.ndarray:
        """To be filled in further, and added. Sending times stay unknown: no tool keeps them apart."""
        if latency_ns.min() < 0 or latency_ns.max() > limits.RUN_S * 1e9:
            raise self._file.problem("holds a latency that is negative or longer than a day")
        rows = blank_rows(len(start_ns))
        rows["due_ns"], rows["done_ns"] = start_ns, start_ns + np.rint(latency_ns).astype(np.int64)
        if names and len(self._names) < _MOST_TRACKED_NAMES:
            if len(self._numbers) > _MOST_TRACKED_NAMES:
                self._numbers.clear()
            for name in dict.fromkeys(names):
                if name not in self._numbers:
                    self._numbers[name] = self._names.setdefault(foreign_text(name), len(self._names))
            rows["request"] = list(map(self._numbers.__getitem__, names))
        return rows

    def add(self, rows: np.ndarray, error_of: Callable[[int], str] = lambda index: "") -> None:
        """`error_of` gives the tool's words for a row that failed."""
        if len(self) + len(rows) > MOST_REQUESTS:
            raise self._file.problem(f"holds more than the {MOST_REQUESTS:,} requests that can be imported")
        failed = np.flatnonzero(rows["outcome"])
        kinds = rows["outcome"][failed].astype(int) * 2**16 + rows["status"][failed]
        for kind, first, count in zip(*np.unique(kinds, return_index=True, return_counts=True), strict=True):
            outcome, status = Outcome(kind // 2**16), kind % 2**16
            by_status = outcome == Outcome.HTTP_ERROR and status
            cause = f"HTTP {status}" if by_status else outcome.key.replace("_", " ")
            self._causes[cause] += int(count)
            self._examples.setdefault(cause, foreign_text(error_of(int(failed[first]))) or cause)
        self._data += rows.tobytes()

    def record(self, info: RunInfo, progress: OnProgress) -> RunWriter:
        rows = np.frombuffer(self._data, ROW)
        if not len(rows):
            raise self._file.problem("holds no requests")
        notes, stamped_end_ns = [info.note], int(rows["due_ns"].max())
        if whole_seconds := len(rows) > 1 and not (rows["due_ns"] % _SECOND_NS).any():
            notes.append(
                "The file has whole seconds only, so each second's requests are spread evenly over it, "
                "and the throughput may be too low."
            )
            _shift(rows, _places_in_seconds(rows))
        if self._stamps_ends:
            _shift(rows, rows["due_ns"] - rows["done_ns"])
        first_ns = int(rows["due_ns"].min())
        _shift(rows, -first_ns)
        span_ns = int(rows["due_ns"].max())
        if info.loop == "open" and span_ns:
            # The last request gets the mean gap after it, so that 150 requests at 50/s last 3 s.
            end_ns = span_ns + span_ns // (len(rows) - 1)
        else:
            end_ns = int(rows["done_ns"].max())  # a closed loop's users are busy until their last replies
        if whole_seconds:
            end_ns = max(end_ns, stamped_end_ns + _SECOND_NS - first_ns)
        if not self.times.day_is_known:
            notes.append("The start is left out, as the file's dates do not tell the day from the month.")
        causes = self._causes.most_common(_MOST_CAUSES)
        info = replace(
            info,
            started=moment(first_ns / 1e9) if self.times.day_is_known else None,
            end_s=round(min(max(end_ns / 1e9, 0.001), limits.RUN_S), 6),
            fine_ticks=0 if whole_seconds else FINE_TICKS,
            request_names=self._kept_names(rows, notes),
            errors=tuple(ErrorCause(cause, count, self._examples[cause]) for cause, count in causes),
            note=" ".join(filter(None, notes)),
        )
        return record_requests(None, info, rows, progress=progress)

    def _kept_names(self, rows: np.ndarray, notes: list[str]) -> tuple[str, ...]:
        """The most frequent, in alphabetical order. Renumbers the rows to match."""
        names = list(self._names)
        if len(names) >= _MOST_TRACKED_NAMES:
            notes.append("Requests are not kept by name, as nearly all names differ.")
        if not 0 < len(names) < _MOST_TRACKED_NAMES:
            rows["request"] = 0
            return ("",)
        counts = np.bincount(rows["request"], minlength=len(names))
        used = sorted(np.flatnonzero(counts), key=lambda number: (-counts[number], names[number]))
        kept = sorted(used[:_MOST_NAMES], key=names.__getitem__)
        numbers = np.full(len(names), len(kept), np.uint16)
        numbers[kept] = range(len(kept))
        rows["request"] = numbers[rows["request"]]
        others = [f"({len(used) - len(kept):,} other names)"] * (len(used) > len(kept))
        return (*(names[number] for number in kept), *others)


def _shift(rows: np.ndarray, by_ns: Ints | int) -> None:
    rows["first_byte_ns"] += np.where(rows["first_byte_ns"] >= 0, by_ns, 0)
    rows["due_ns"] += by_ns
    rows["done_ns"] += by_ns


def _places_in_seconds(rows: np.ndarray) -> Ints:
    """Evenly spaced, in a shuffled order: ab sorts by latency, which would draw a saw."""
    order = np.random.default_rng(0).permutation(len(rows))
    order = order[rows["due_ns"][order].argsort(kind="stable")]
    _, starts, counts = np.unique(rows["due_ns"][order], return_index=True, return_counts=True)
    places = np.empty(len(rows), np.int64)
    places[order] = (np.arange(len(rows)) - starts.repeat(counts)) * _SECOND_NS // counts.repeat(counts)
    return places
