"""A host's report as it travels. Nothing is compressed, so what unpacks is bounded by what came."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from ...load.protocol import Message
from ...model import limits
from ...model.run import reply_data
from ...model.run.records import FIRST_LABELS, ROW, TICK, WORKER, Group, Outcome, Tally
from ...stats.histogram import BIN_COUNT, Histogram, Ints
from ...store.run.parts import BinnedPart
from ...store.run.schema import COUNT_COLUMNS, KEY_COLUMNS
from ..collecting.host_reader import HostReport
from ..collecting.standings import News, Standing

SERIES = {"workers": WORKER, reply_data.EVENT_COUNTS: reply_data.EVENT_COUNT}
TALLY = np.dtype([(name, "<i8") for name in ("tick", *KEY_COLUMNS, *COUNT_COLUMNS, "histograms")])
_TIME = np.dtype([("tick", "<u4"), ("kind", "u1")])
_MOST_BINS = 10_000_000
_ESCAPE = 255
_counts_of = attrgetter(*COUNT_COLUMNS)

Name = Annotated[str, Meta(max_length=200)]


class Numbers(Struct, frozen=True, array_like=True):
    """Nearly all fit a byte each. The others have the highest byte, and follow in order."""

    small: bytes
    large: bytes


class PackedReport(Message, frozen=True, kw_only=True):
    first_tick: int
    ticks: bytes
    times: bytes  # the tick and kind of the first histograms
    tallies: bytes  # each with how many of the further histograms are its
    names: Annotated[list[Name], Meta(max_length=255)]
    name_numbers: bytes  # of the tallies' histograms
    sizes: Numbers  # of each histogram
    steps: Numbers  # to each bin from the one before, or from -1
    counts: Numbers
    rows: bytes
    series: dict[str, bytes]
    settled_ns: int
    standings: Annotated[list[Standing], Meta(max_length=limits.WORKERS)]
    lost: Annotated[list[int], Meta(max_length=limits.WORKERS)]
    news: News
    secrets: list[bytes]
    labels: Annotated[list[Name], Meta(max_length=len(FIRST_LABELS) + limits.LABELS + 1)]
    unsettled: bytes
    doubtful_misses: int


def pack(report: HostReport) -> PackedReport:
    part, names = report.part, dict[str, int]()
    named = [each for _, tally in part.tallies for each in tally.histograms.items()]
    numbers = bytes(names.setdefault(name, len(names)) for name, _ in named)
    tallies = [(tick, *t.group, *_counts_of(t), len(t.histograms)) for tick, t in part.tallies]
    sizes, steps, counts = _columns([*part.times.values(), *(histogram for _, histogram in named)])
    return PackedReport(
        first_tick=part.first_tick,
        ticks=part.ticks.tobytes(),
        times=np.array(list(part.times), _TIME).tobytes(),
        tallies=np.array(tallies, TALLY).tobytes(),
        names=list(names),
        name_numbers=numbers,
        sizes=_packed(sizes),
        steps=_packed(steps),
        counts=_packed(counts),
        rows=part.rows.tobytes(),
        series={name: rows.tobytes() for name, rows in part.series.items()},
        settled_ns=report.settled_ns,
        standings=report.standings,
        lost=report.lost,
        news=report.news,
        secrets=report.secrets,
        labels=report.labels,
        unsettled=report.unsettled.tobytes(),
        doubtful_misses=report.doubtful_misses,
    )


def unpack(packed: PackedReport) -> HostReport:
    """Raises ValueError unless its pieces fit each other. Whether they fit the run is still to be checked."""
    histograms = _histograms(*map(_unpacked, (packed.sizes, packed.steps, packed.counts)))
    times, table = np.frombuffer(packed.times, _TIME).tolist(), np.frombuffer(packed.tallies, TALLY)
    if max(packed.name_numbers, default=-1) >= len(packed.names) or not packed.series.keys() <= SERIES.keys():
        raise ValueError("it has data of no known name")
    names = (packed.names[number] for number in packed.name_numbers)
    named = list(zip(names, histograms[len(times) :], strict=True))
    tallies, start = [], 0
    for tick, span, request, outcome, status, label, *counts, size in table.tolist():
        group, own = Group(span, request, Outcome(outcome), status, label), dict(named[start : start + size])
        if len(own) != size:
            raise ValueError("a tally lacks histograms")
        tallies.append((tick, Tally(group, *counts, histograms=own)))
        start += size
    part = BinnedPart(
        first_tick=packed.first_tick,
        ticks=np.frombuffer(bytearray(packed.ticks), TICK),
        times=dict(zip(times, histograms[: len(times)], strict=True)),
        tallies=tallies,
        rows=np.frombuffer(bytearray(packed.rows), ROW),
        series={name: np.frombuffer(data, SERIES[name]) for name, data in packed.series.items()},
    )
    return HostReport(
        part=part,
        settled_ns=packed.settled_ns,
        standings=packed.standings,
        lost=packed.lost,
        news=packed.news,
        secrets=packed.secrets,
        labels=packed.labels,
        unsettled=np.frombuffer(bytearray(packed.unsettled), ROW),
        doubtful_misses=packed.doubtful_misses,
    )


def _columns(histograms: Sequence[Histogram]) -> tuple[Ints, Ints, Ints]:
    sizes = np.array([len(each.bins) for each in histograms], np.int64)
    if not histograms:
        return sizes, sizes, sizes
    bins, firsts = np.concatenate([each.bins for each in histograms]), sizes.cumsum() - sizes
    steps = np.diff(bins, prepend=0)
    steps[firsts] = bins[firsts] + 1
    return sizes, steps, np.concatenate([each.counts for each in histograms])


def _histograms(sizes: Ints, steps: Ints, counts: Ints) -> list[Histogram]:
    if not sizes.sum() == len(steps) == len(counts):
        raise ValueError("its histograms are cut short")
    if not len(sizes):
        return []
    ends = sizes.cumsum()
    firsts = ends - sizes
    reach = np.add.reduceat(steps, firsts)
    if reach.max() > BIN_COUNT:
        raise ValueError("a histogram holds an impossible time")
    steps[firsts[1:]] -= reach[:-1]
    steps[0] -= 1
    bins = steps.cumsum(out=steps)
    return [Histogram(bins[start:end], counts[start:end]) for start, end in pairwise([0, *ends.tolist()])]


def _packed(numbers: Ints) -> Numbers:
    large = numbers[numbers >= _ESCAPE].astype("<u4")
    return Numbers(np.minimum(numbers, _ESCAPE).astype(np.uint8).tobytes(), large.tobytes())


def _unpacked(packed: Numbers) -> Ints:
    """All are above 0."""
    small, large = np.frombuffer(packed.small, np.uint8), np.frombuffer(packed.large, "<u4")
    places = (small == _ESCAPE).nonzero()[0]
    if len(small) > _MOST_BINS or len(places) != len(large) or not (small.all() and large.all()):
        raise ValueError("a histogram holds an impossible count")
    numbers = small.astype(np.int64)
    numbers[places] = large
    return numbers
