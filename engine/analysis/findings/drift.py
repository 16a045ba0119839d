"""A median that changes while the load does not: in a step, at the start, or little by little."""

import math
from collections.abc import Iterator

from ...model.run.finding import Finding
from ...model.units import format_ms, format_seconds
from ..run.patterns import describe_steps
from .engine import engine_saturated, local_limit
from .examination import Examination
from .network import slow_connects
from .server import connections_exhausted, server_saturated, stopped_answering


def step_change(run: Examination) -> Iterator[Finding]:
    steps = run.patterns.steps
    if steps and not is_held_back(run):
        yield Finding(
            "step_change",
            "warning",
            f"The median {describe_steps(steps)}, so the figures blend unlike times; see what changed then,"
            f" and read each side apart (--from {steps[0].at_s:g}s).",
        )


def not_warmed_up(run: Examination) -> Iterator[Finding]:
    settling, settled_s = run.patterns.settling, run.patterns.settled_s
    if settling and settled_s and not is_held_back(run) and not _paused_before(run, settled_s):
        yield Finding(
            "not_warmed_up",
            "warning",
            f"The median starts at {format_ms(settling.start_level)} and settles at "
            f"{format_ms(settling.steady_level)} after {format_seconds(settled_s)}; leave that time out "
            f"(--from {settled_s:g}s) or add a warm-up.",
        )


def trend(run: Examination) -> Iterator[Finding]:
    line, selected = run.patterns.trend, run.selected
    if not line or not line.drifting or run.patterns.settling or is_held_back(run):
        return
    slope = line.slope_ms_per_s
    start, end = (max(line.intercept_ms + slope * at_s, 0) for at_s in (selected.start_s, selected.end_s))
    verb, advice = (
        ("rises", "look for a growing queue or a leak, and run for longer")
        if slope > 0
        else ("falls", "add a warm-up, or run for longer")
    )
    yield Finding(
        "trend",
        "warning",
        f"The median {verb} by {format_ms(abs(slope))} each second, from {format_ms(start)} to "
        f"{format_ms(end)}, so the figures depend on the length of the run; {advice}.",
    )


def _paused_before(run: Examination, at_s: float) -> bool:
    """Whether pauses of ours are enough to account for a slow start."""
    paused_s = sum(pause.duration_s for pause in run.pauses if pause.start_s < at_s)
    return paused_s > (at_s - run.selected.start_s) / 4


def is_held_back(run: Examination) -> bool:
    """Behind a limit, latency grows as a matter of course."""
    limits = (local_limit, engine_saturated, server_saturated, connections_exhausted)
    if run.found(*limits) or (run.is_ours and stopped_answering(run)):
        return True
    # Loadlens 1.0.0 made many requests wait for one stuck connect.
    waited = run.selected.histogram("lag_connection").count_between(
        (run.response.p50 or 0) * 1e6 / 2, math.inf
    )
    return bool(run.found(slow_connects)) and waited > run.selected.count() / 4
