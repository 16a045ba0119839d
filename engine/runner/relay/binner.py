"""Gathers the reports of a host's workers, and cuts them into reports of the host."""

from collections.abc import Collection

from ...load.protocol import Plan, Report
from ...model.run.run import JourneyRange, RunInfo
from ...store.run.parts import PartBinner
from ..collecting.host_reader import HostReport
from ..collecting.standings import News, Standings
from ..collecting.worker_reader import WorkerReader
from ..hosts.messages import Assignment

_MOST_UNDER_WAY = 100  # rows for each worker; beyond it, one stands for several


class HostBinner:
    """Texts stay as they came: only the controller knows all the secrets to take out of them."""

    def __init__(self, plan: Plan, given: Assignment, start_ns: int) -> None:
        planned = RunInfo(
            name="",
            spans=plan.spans,
            fine_ticks=given.fine_ticks,
            request_names=("",) * len(plan.requests),
            journeys=tuple(JourneyRange("", each.steps[0], each.steps[-1]) for each in plan.journeys),
        )
        self._intake = PartBinner(planned, raw=given.raw)
        self._reader = WorkerReader(plan, self._intake, start_ns, str, alone=False)
        self._standings = Standings(given.own_workers)
        self._every_ticks = self._next_ticks = given.every_ticks
        self._news, self._secrets, self._lost = News([], [], []), list[bytes](), list[int]()

    @property
    def done(self) -> bool:
        return not self._standings.running

    def take(self, worker: int, report: Report) -> HostReport | None:
        news = self._reader.take(worker, report, self._standings)
        self._news.errors.extend(news.errors)
        self._news.examples.extend(news.examples)
        self._news.pauses.extend(news.pauses)
        self._secrets += report.secrets
        return self._cut()

    def lose(self, workers: Collection[int]) -> HostReport | None:
        if not (lost := self._standings.running.intersection(workers)):
            return None
        self._lost += lost
        self._standings.lose(lost)
        return self._cut()

    def _cut(self) -> HostReport | None:
        complete, labels = self._standings.complete_ticks, self._reader.labels
        if complete < self._next_ticks and not self.done:
            return None
        self._next_ticks = complete - complete % self._every_ticks + self._every_ticks
        self._reader.add_held()
        settled_ns = self._reader.settle(self._standings.oldest_ns, None)
        report = HostReport(
            part=self._intake.take(),
            settled_ns=settled_ns,
            standings=[each.condensed(_MOST_UNDER_WAY) for each in self._standings.latest.values()],
            lost=self._lost,
            news=self._news,
            secrets=self._secrets,
            labels=labels.names,
            unsettled=labels.take_unsettled(),
            doubtful_misses=labels.doubtful_misses,
        )
        self._news, self._secrets, labels.doubtful_misses = News([], [], []), [], 0
        return report
