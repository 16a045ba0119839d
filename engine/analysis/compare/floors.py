"""How far apart two single runs of one unchanged server can be. What a run shows of its own noise only widens that."""

import math
from collections.abc import Sequence

import numpy as np

from ...model.figure_names import Figure, is_rate, plain_figure
from ..run.patterns import CONTENDED_PERCENT, TURN_MS
from ..run.stalls.effects import stalls_in
from ..run.stalls.stall import figures_of
from .trial_groups import Trial

FLOORS: dict[Figure, float] = {
    "p50": 0.25,
    "p90": 0.4,
    "p95": 0.4,
    "p99": 1.0,
    "mean": 0.25,
    "throughput": 0.25,
}
# Beside a fast server, a few wake-ups that wait out another program's 4 ms on a core make the whole tail.
_LEAST_MS: dict[Figure, float] = {"mean": 0.25, "p90": 1.5, "p95": 2.5, "p99": 4.0}
_LAGS_IN_A_REPLY = 4  # what delays our send also delays the server, and our reading
_PACING_MS = 1.5  # gentle pacing alone is up to a millisecond late
_DEVIATIONS = 2
_LEAST_SLICES = 4
_STEADY_COUNT = 200  # a slice of fewer requests varies mostly by the luck of the draw


def own_noise(name: Figure, baseline: Sequence[Trial], candidate: Sequence[Trial]) -> float:
    """The change that these runs' own unsteadiness could give, as a share."""
    wander = _DEVIATIONS * math.hypot(
        *(max(_wander(name, t) for t in side) for side in (baseline, candidate))
    )
    lower_ms = min((value for t in (*baseline, *candidate) if (value := t.figure(name))), default=None)
    if is_rate(name) or not lower_ms:
        return math.expm1(wander)
    name = plain_figure(name)
    lags_ms = [max(trial.engine_lag.figure(name) or 0.0 for trial in side) for side in (baseline, candidate)]
    late_ms = 2 * abs(lags_ms[0] - lags_ms[1]) if name == "p50" else _LAGS_IN_A_REPLY * max(lags_ms)
    crowded_ms = max(map(_crowded_ms, (*baseline, *candidate)))
    return max(math.expm1(wander), max(late_ms, crowded_ms, _LEAST_MS.get(name, 0.0)) / lower_ms)


def _crowded_ms(trial: Trial) -> float:
    """How long a server beside the engine may have waited for a core. What a hypervisor takes shows only as lag."""
    waiting, lag_ms = (trial.mix or trial).selected.waiting_percent, trial.engine_lag.p90 or 0.0
    return max(
        waiting / 100 * TURN_MS if waiting >= CONTENDED_PERCENT else 0.0,
        min(lag_ms, 5 * TURN_MS) if lag_ms > _PACING_MS else 0.0,
    )


def _wander(name: Figure, trial: Trial) -> float:
    """The deviation of the figure's logarithm from one slice of the run to another."""
    stalls = stalls_in(trial.selected) if name == "p99" else ()
    figures = figures_of(stalls)
    if figures and figures.period_s and 0.5 <= (trial.figure(name) or 0) / figures.duration_ms <= 1.5:
        # Stalls that keep a rhythm come again in the next run, so only their lengths are chance.
        return float(np.log([stall.duration_s for stall in stalls]).std(ddof=1))
    logs = np.log([value for part in trial.slices if (value := part.figure(name))])
    if len(logs) < _LEAST_SLICES:
        return 0.0
    # One disturbed slice moves a run's tail, but hardly its median.
    deviation = float(
        np.ptp(np.percentile(logs, (25, 75))) / 1.35 if name.endswith("p50") else logs.std(ddof=1)
    )
    each = (trial.counts.scheduled or 0) / len(logs)
    return deviation * math.sqrt(min(max(each / _STEADY_COUNT, 1 / len(logs)), 1))
