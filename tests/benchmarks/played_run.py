"""A live run at 20,000/s with a past of any length: made-up requests, played through the real recorder."""

import itertools
import threading
import time

import numpy as np

from loadlens.engine.model.run.records import TICK_NS, TICK_S
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.store.run import binning
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter
from support.synthetic import rows_of

RATE_PER_S = 20_000
_ALIKE = 20  # requests in each row of the past, which would otherwise take minutes to record
_TIMES = ("due_ns", "sent_ns", "first_byte_ns", "done_ns")


def _tick_of_rows(rng, count):
    """Each tick has its own level and tail, so that the lines are as jagged as real ones."""
    slow = rng.random(count) < rng.uniform(0, 0.03)
    rows = rows_of(rng.lognormal(np.where(slow, 2.5, rng.normal(-0.5, 0.2)), 0.5), count / TICK_S)
    rows["sent_ns"] += rng.lognormal(8, 1, count).astype(int).clip(max=50_000)
    rows["first_byte_ns"] -= rng.lognormal(8, 0.5, count).astype(int)
    rows["count"] = round(RATE_PER_S * TICK_S) // count
    return rows


class PlayedRun(threading.Thread):
    def __init__(self, path, past_s):
        super().__init__()
        load = Load(rate_per_s=RATE_PER_S, duration_s=3600)
        scenario = Scenario(requests=(Request(url="http://127.0.0.1:9/"),), load=load)
        info = RunInfo(
            name="played", loop="open", scenario=scenario, spans=lay_out(load), transport="fast", workers=1
        )
        self._recorder, self._rng = Recorder(RunWriter(path, info)), np.random.default_rng(0)
        self._tick, self._ended = 0, threading.Event()
        self.live_run = Run(self._recorder.file)
        size = round(RATE_PER_S * TICK_S)
        past, self._present = (
            itertools.cycle([_tick_of_rows(self._rng, count) for _ in range(97)])
            for count in (size // _ALIKE, size)
        )
        while self._tick < past_s / TICK_S:
            self._report([next(past) for _ in range(100)])

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self.join()
        self._recorder.write_all()
        self._recorder.file.finish(status="stopped", end_s=self._tick * TICK_S)

    def run(self):
        began = time.monotonic()
        for number in itertools.count(1):
            if self._ended.wait(max(began + number * TICK_S - time.monotonic(), 0)):
                return
            self._report([next(self._present)])

    def _report(self, ticks):
        recorder, first, rows = self._recorder, self._tick, binning.joined(ticks).copy()
        self._tick += len(ticks)
        shift_ns = np.repeat(np.arange(first, self._tick), len(ticks[0])) * TICK_NS
        for column in _TIMES:
            rows[column] += shift_ns
        recorder.add(rows)
        planned = recorder.ticks(first, self._tick)
        planned["target_per_s"], planned["sent"], planned["in_flight"] = RATE_PER_S, RATE_PER_S * TICK_S, 10
        for tick in range(first + 1, self._tick + 1):
            recorder.add_gauge("workers", (tick * TICK_S, 0, *self._rng.uniform((90, 40, 0), (100, 55, 1))))
            if tick % 5 == 0:
                recorder.add_gauge("server", (tick * TICK_S, self._rng.uniform(20, 30), 2e7, 1))
        recorder.show(self._tick)
        if self._tick % 5 == 0:
            recorder.write((self._tick - 1) * TICK_NS)
