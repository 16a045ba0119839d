"""How far a run has come."""

from typing import Literal, NamedTuple

from ...model import limits
from ...model.run.run import Run
from ..collecting.collector import Collector

Phase = Literal["reading", "starting", "warm-up", "running", "draining", "done"]


class RunProgress(NamedTuple):
    phase: Phase
    elapsed_s: float = 0.0
    total_s: float | None = None
    fraction: float | None = None
    pending: int = 0
    thinking: int = 0  # journeys between two steps


def progress_of(run: Run, collector: Collector, elapsed_s: float, requests: int | None) -> RunProgress:
    """Of a run that is under way. `requests` is the count that ends it, if one does."""
    info = run.info
    end_s = collector.schedule.end_ns / 1e9 if collector.schedule else info.spans[-1].end_s
    total_s = end_s if end_s < limits.RUN_S else None
    fraction = min(elapsed_s / total_s, 1.0) if total_s else None
    if requests and not collector.schedule:
        measured = run.data.series("ticks")[round(info.warmup_s * 10) :]
        arrivals = int(measured["sent"].sum()) - int(measured["later_steps"].sum())
        fraction = max(min(arrivals / requests, 1.0), fraction or 0.0)
    phase = "warm-up" if elapsed_s < info.warmup_s else "running" if elapsed_s < end_s else "draining"
    return RunProgress(phase, elapsed_s, total_s, fraction, collector.pending, collector.thinking)
