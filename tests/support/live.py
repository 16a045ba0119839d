"""A live run played from made-up requests, a report at a time, through the real recorder."""

import numpy as np

from loadlens.engine.model.run.records import TICK_NS, TICK_S
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.scenario import Load
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter


class LiveRun:
    def __init__(self, rows, workers=1, duration_s=30):
        self._rows, self._workers, self.ticks = rows, workers, 0
        info = RunInfo(name="live", loop="open", spans=lay_out(Load(duration_s=duration_s)))
        self.recorder = Recorder(RunWriter(None, info))
        self.run = Run(self.recorder.file)

    def report(self, count=1):
        """Records what ended in the next ticks, and saves twice a second."""
        for _ in range(count):
            self.ticks += 1
            now_ns, recorder = self.ticks * TICK_NS, self.recorder
            ended = self._rows["done_ns"] < now_ns
            recorder.add(self._rows[ended])
            self._rows = self._rows[~ended]
            oldest_ns = int(np.min(self._rows["due_ns"], initial=now_ns))
            recorder.ticks(self.ticks - 1, self.ticks)["oldest_ms"] = (now_ns - oldest_ns) / 1e6
            for worker in range(self._workers):
                recorder.add_gauge(
                    "workers", (self.ticks * TICK_S, worker, 50 + self.ticks % 7, 20 + worker, 0)
                )
            recorder.show(self.ticks)
            if self.ticks % 5 == 0:
                recorder.write(oldest_ns - oldest_ns % TICK_NS)
