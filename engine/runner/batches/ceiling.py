"""The highest rate that one worker can send on this machine."""

import tempfile
from pathlib import Path

from msgspec import Struct

from ...analysis.compare.ranking import SHARED_CORES, lacked_cores
from ...analysis.summary import summarize
from ...demo.process import DemoServer
from ...model.errors import RunError
from ...model.scenario.scenario import Load, Request, Scenario
from ...model.units import format_rate
from ...store.library import Library
from ..session.session import Session


class Ceiling(Struct, frozen=True):
    """`at_least` says that the engine had time to spare: the built-in server gave out first."""

    rate_per_s: float
    busy_percent: float | None
    at_least: bool
    shared_cores: bool

    @property
    def sentence(self) -> str:
        amount = f"{'at least' if self.at_least else 'about'} {format_rate(self.rate_per_s)}"
        advice = SHARED_CORES if self.shared_cores else "For exact timing, stay below half of that."
        return f"One worker can send {amount} here. {advice}"


def measure_ceiling(duration_s: float = 2.0) -> Ceiling:
    """A closed loop against the `bare` server on loopback. The run is recorded as usual, then dropped."""
    with DemoServer("bare") as server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        load = Load(concurrency=64, duration_s=duration_s, warmup_s=0.3)
        scenario = Scenario(requests=(Request(url=server.origin),), load=load)
        run = Session(scenario, library=Library(Path(folder)), server=server).execute()
        summary = summarize(run)
    if not summary.rate.completed or run.info.status != "complete":
        raise RunError(f"The engine's ceiling could not be measured: {run.info.failure or 'no replies'}")
    return Ceiling(
        summary.rate.completed,
        summary.engine.busy_percent,
        summary.limited_by != "engine",
        lacked_cores(summary),
    )
