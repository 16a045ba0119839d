"""Adds up what the hosts have binned, with one numbering of labels and one list of Server-Timing names."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...load.replies.server_timing import name_number
from ...model.run.records import HIT, MISS, NO_LABEL, TICK_NS, Outcome, Tally
from ...model.run.reply_data import SERVER_TIMING
from ...stats.histogram import Histogram
from ...store.run.parts import BinnedPart, of_host
from ...store.run.recorder import Recorder
from .reply_labels import UNSETTLED, ReplyLabels
from .standings import News, Standing, Standings


class HostReport(NamedTuple):
    """All that a host's workers have reported since the last one. It is one cut, so each request is in one place."""

    part: BinnedPart
    settled_ns: int  # nothing that was due before this is still to come
    standings: list[Standing]
    lost: list[int]  # workers that have died
    news: News
    secrets: list[bytes]
    labels: list[str]
    unsettled: np.ndarray  # stands for the replies with that label
    doubtful_misses: int


class HostReader:
    def __init__(self, recorder: Recorder, scrub: Callable[[str], str]) -> None:
        self.labels = ReplyLabels(round(recorder.planned.warmup_s * 1e9), scrub)
        self._recorder, self._scrub = recorder, scrub
        self._held: list[tuple[int, HostReport]] = []  # one host's miss explains another's `Age: 0`
        # Of the hosts that have not ended.
        self._settled_ns = dict.fromkeys(range(len(recorder.planned.hosts)), 0)
        self._timing_names: list[str] = []
        self._renamed: dict[str, str] = {}

    def take(self, source: int, report: HostReport, standings: Standings) -> News:
        self._held.append((source, report))
        self.labels.doubtful_misses += report.doubtful_misses
        for _, tally in report.part.tallies:
            if tally.count and tally.group.label == NO_LABEL:
                self.labels.see_without_age(tally.group.request, tally.group.status)
        for standing in report.standings:
            standings.take(standing)
        standings.lose(report.lost)
        self._settled_ns[source] = report.settled_ns
        if not report.lost and all(each.end_ns is not None for each in report.standings):
            del self._settled_ns[source]
        return report.news

    def add_held(self) -> None:
        held, self._held = self._held, []
        self._recorder.add_parts([self._as_ours(host, report) for host, report in held])

    def settle(self, oldest_ns: int, until_ns: int | None) -> int:
        return max(min([oldest_ns, *self._settled_ns.values()]), 0)

    def _as_ours(self, host: int, report: HostReport) -> BinnedPart:
        part, numbers = report.part, self.labels.numbers(host, report.labels)
        part.tallies = [(tick, self._tally(host, tally, numbers)) for tick, tally in part.tallies]
        unknown = (part.rows["label"] == UNSETTLED).nonzero()[0]
        self.labels.renumber(part.rows, host, report.labels)
        if len(unknown):
            part.rows["label"][unknown] = self.labels.of_age_zeros(part.rows[unknown])
        if len(rows := report.unsettled):
            self.labels.settle(rows)
            rows = rows[rows["outcome"] != Outcome.CONNECTION_ERROR]
            for column, label in (("hits", HIT), ("misses", MISS)):
                each = rows[rows["label"] == label]
                np.add.at(part.ticks[column], each["due_ns"] // TICK_NS - part.first_tick, each["count"])
        return part

    def _tally(self, host: int, tally: Tally, numbers: list[int]) -> Tally:
        group, histograms = tally.group, of_host(host, tally)
        for name, histogram in tally.histograms.items():
            name = self._timing_name(name) if name.startswith(SERVER_TIMING) else name
            histograms[name] = (
                Histogram.merged([histograms[name], histogram]) if name in histograms else histogram
            )
        unknown = group.label == UNSETTLED
        label = self.labels.of_age_zero(group.request, group.status) if unknown else numbers[group.label]
        return dataclasses.replace(tally, group=group._replace(label=label), histograms=histograms)

    def _timing_name(self, name: str) -> str:
        if name not in self._renamed:
            number = name_number(self._timing_names, self._scrub(name.removeprefix(SERVER_TIMING)))
            self._renamed[name] = SERVER_TIMING + self._timing_names[number]
        return self._renamed[name]
