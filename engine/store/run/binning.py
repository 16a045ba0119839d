"""Turns rows of single requests into tallies and samples."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...model.run.records import ROW, TICK_NS, Group, Metric, Outcome, Tally
from ...stats.histogram import Histogram, Ints, add_counts, bins_of

Columns = Mapping[str, np.ndarray]  # the fields of rows, each in one piece of memory

_OPAQUE = np.dtype((np.void, ROW.itemsize))
_BIN_BITS = 16
_BIN_MASK = 2**_BIN_BITS - 1
_EARLIEST = 5  # kept in every sample: a run's first requests show the server with no queue


def runs_of(keys: np.ndarray) -> tuple[Ints, Ints]:
    """Where each run of equal keys starts and ends."""
    edges = (keys[1:] != keys[:-1]).nonzero()[0] + 1
    return np.concatenate(([0], edges)), np.concatenate((edges, [len(keys)]))


def picked(rows: np.ndarray, which: np.ndarray) -> np.ndarray:
    """`rows[which]`, as plain bytes: numpy would copy field by field."""
    if which.dtype == bool:
        return rows if which.all() else picked(rows, which.nonzero()[0])
    return rows.view(_OPAQUE).take(which).view(ROW)


def joined(parts: list[np.ndarray]) -> np.ndarray:
    """Rows of one type, as plain bytes too."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def split_by(keys: Ints, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    if (keys[1:] < keys[:-1]).any():
        order = keys.argsort(kind="stable")
        keys, rows = keys[order], picked(rows, order)
    for start, end in zip(*runs_of(keys), strict=True):
        yield int(keys[start]), rows[start:end]


def histograms_by(keys: Ints, values_ns: Ints, counts: Ints, wanted: np.ndarray) -> dict[int, Histogram]:
    """A histogram of the wanted values for each key, with one sort for all."""
    if not wanted.any():
        return {}
    if not wanted.all():
        keys, values_ns, counts = keys[wanted], values_ns[wanted], counts[wanted]
    first = keys.min()
    packed, totals = add_counts((keys - first) << _BIN_BITS | bins_of(values_ns), counts)
    owners, bins = (packed >> _BIN_BITS) + first, packed & _BIN_MASK
    starts, ends = runs_of(owners)
    edges = zip(owners[starts].tolist(), starts.tolist(), ends.tolist(), strict=True)
    return {key: Histogram(bins[start:end], totals[start:end]) for key, start, end in edges}


def measures(rows: Columns) -> dict[Metric, tuple[Ints, np.ndarray]]:
    """Each metric's values, and which rows have it."""
    due, sent, first, done = (rows[name] for name in ("due_ns", "sent_ns", "first_byte_ns", "done_ns"))
    was_sent, queued = sent >= 0, rows["queued"] > 0
    answered = (first >= 0) & (rows["outcome"] < int(Outcome.CONNECTION_ERROR))
    return {
        "response": (done - due, np.ones(len(due), bool)),
        "service": (done - sent, was_sent),
        "lag_engine": (sent - due, was_sent & ~queued),
        "lag_connection": (sent - due, was_sent & queued),
        "wait": (first - np.where(was_sent, sent, due), answered),
        "transfer": (done - first, answered),
        "connect": (rows["connect_ns"], rows["connect_ns"] >= 0),
        "tls": (rows["tls_ns"], rows["tls_ns"] >= 0),
    }


def tallies_by_slot(rows: np.ndarray, level: int, span_starts_ns: Ints) -> Iterator[tuple[int, Tally]]:
    """A tally for each slot of `level` ticks and each group, by due time."""
    if not len(rows):
        return
    columns = {name: np.ascontiguousarray(rows[name]) for name in ROW.names or ()}
    slots = columns["due_ns"] // (TICK_NS * level)
    spans = span_starts_ns[1:].searchsorted(columns["due_ns"], "right")
    keys = (slots - slots.min()) << 11 | spans
    for name, bits in (("request", 10), ("outcome", 3), ("status", 10), ("label", 5)):
        keys <<= bits
        keys |= np.minimum(columns[name], 2**bits - 1)
    # Rows that are alike mostly follow each other, so runs of them are grouped, and no row is moved.
    starts, ends = runs_of(keys)
    _, first_runs, run_owners = np.unique(keys.take(starts), return_index=True, return_inverse=True)
    owners, firsts = np.repeat(run_owners, ends - starts), starts.take(first_runs)
    counts = columns["count"].astype(np.int64)

    def reduced(operation: np.ufunc, values: np.ndarray) -> list[int]:
        results = np.zeros(len(firsts), np.int64) if operation is np.add else values.take(firsts)
        operation.at(results, run_owners, operation.reduceat(values, starts))
        return results.tolist()

    totals = zip(
        reduced(np.add, counts),
        reduced(np.add, counts * (columns["sent_ns"] >= 0)),
        reduced(np.add, counts * columns["bytes_sent"]),
        reduced(np.add, counts * columns["bytes_received"]),
        reduced(np.minimum, columns["done_ns"]),
        reduced(np.maximum, columns["done_ns"]),
        reduced(np.maximum, columns["sent_ns"]),
        strict=True,
    )
    found: dict[Metric, dict[int, Histogram]] = {
        metric: histograms_by(owners, values, counts, has)
        for metric, (values, has) in measures(columns).items()
    }
    kinds = (slots, spans, *(columns[name] for name in ("request", "outcome", "status", "label")))
    described = zip(*(column.take(firsts).tolist() for column in kinds), totals, strict=True)
    for owner, (slot, span, request, outcome, status, label, total) in enumerate(described):
        own: dict[str, Histogram] = {m: each[owner] for m, each in found.items() if owner in each}
        yield slot, Tally(Group(span, request, Outcome(outcome), status, label), *total, histograms=own)


def condensed(rows: np.ndarray) -> np.ndarray:
    """Of pending requests that are alike and were due within 10 ms, the youngest stands for all."""
    rows = picked(rows, rows["due_ns"].argsort()[::-1])
    keys = (rows["due_ns"] // (TICK_NS // 10) << 16 | rows["request"]) << 1 | (rows["sent_ns"] >= 0)
    _, youngest, owners = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(owners, rows["count"])
    rows = picked(rows, youngest)
    rows["count"] = counts
    return rows


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """About `most` rows by due time: the slowest of each tick, the earliest few, and others at random.

    The draw is a hash of the due time, so thinning piece by piece picks the same rows as thinning at once.
    """
    due = np.ascontiguousarray(rows["due_ns"])
    if len(rows) <= most:
        return picked(rows, due.argsort())
    lots = due.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    lots = (lots ^ (lots >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    ticks, response = due // TICK_NS, rows["done_ns"] - due
    slowest = [np.where(ticks == tick, response, -1).argmax() for tick in range(ticks.min(), ticks.max() + 1)]
    earliest = due.argpartition(_EARLIEST)[:_EARLIEST]
    kept = np.array(sorted({*lots.argpartition(most)[:most].tolist(), *earliest.tolist(), *slowest}))
    return picked(rows, kept[due[kept].argsort()])
