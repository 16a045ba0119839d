"""The requests that a worker had not ended when it was last heard: what is lost if it, or Loadlens, dies."""

from functools import cached_property

import numpy as np

from ...load.loops.backlog import Backlog
from ...load.protocol import Plan
from ...load.requests.mix import Mix
from ...model.run.records import Outcome, blank_rows
from ...model.scenario.schedule import Schedule
from ...store.run import binning
from .standings import Standing

_MOST_ROWS = 2000  # for each worker and target; beyond it, one row stands for several


class PendingRequests:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def rows(
        self, worker: int, last: Standing | None, schedule: Schedule | None, until_ns: int
    ) -> np.ndarray:
        """As `unfinished`, with the part of the schedule that was due before `until_ns`."""
        parts = [last.under_way_rows(_MOST_ROWS) if last else blank_rows(0)]
        positions = last.positions if last else (0,) * len(self._plan.targets)
        if schedule and (not last or last.queued or until_ns > last.at_ns):
            for target, position in enumerate(positions):
                if share := self._mix.share(self._plan, target, worker):
                    backlog = Backlog(schedule, share, 0, position)
                    parts.append(backlog.give_up(until_ns, until_ns, Outcome.UNFINISHED, _MOST_ROWS))
        return binning.joined(parts)

    @cached_property
    def _mix(self) -> Mix:
        return Mix.of(self._plan)
