"""The requests that a worker had not ended when it was last heard: what is lost if it, or Loadlens, dies."""

from functools import cached_property

import numpy as np

from ...load.loops.backlog import Backlog
from ...load.protocol import Plan, Report
from ...load.requests.mix import Mix
from ...model.run.records import UNKNOWN, Outcome, blank_rows
from ...model.scenario.schedule import Schedule
from ...store.run import binning

_MOST_ROWS = 2000  # for each worker and target; beyond it, one row stands for several


class PendingRequests:
    def __init__(self, plan: Plan, start_ns: int) -> None:
        self._plan, self._start_ns = plan, start_ns

    def rows(
        self, worker: int, report: Report | None, schedule: Schedule | None, until_ns: int
    ) -> np.ndarray:
        """As `unfinished`, on the run's axis, with the part of the schedule that was due before `until_ns`."""
        parts = [self._under_way(report) if report else blank_rows(0)]
        positions = report.positions if report else (0,) * len(self._plan.targets)
        if schedule and (not report or report.queued or until_ns > report.at_ns - self._start_ns):
            for target, position in enumerate(positions):
                if share := self._mix.share(self._plan, target, worker):
                    backlog = Backlog(schedule, share, 0, position)
                    parts.append(backlog.give_up(until_ns, until_ns, Outcome.UNFINISHED, _MOST_ROWS))
        return binning.joined(parts)

    def _under_way(self, report: Report) -> np.ndarray:
        taken = report.under_way
        rows = blank_rows(len(taken.due_ns))
        rows["due_ns"] = np.array(taken.due_ns, np.int64) - self._start_ns
        rows["sent_ns"] = np.maximum(np.array(taken.sent_ns, np.int64) - self._start_ns, UNKNOWN)
        rows["request"], rows["done_ns"] = taken.requests, report.at_ns - self._start_ns
        rows["outcome"], rows["queued"] = Outcome.UNFINISHED, rows["sent_ns"] < 0
        return rows if len(rows) <= _MOST_ROWS else binning.condensed(rows)

    @cached_property
    def _mix(self) -> Mix:
        return Mix.of(self._plan)
