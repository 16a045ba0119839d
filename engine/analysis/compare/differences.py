"""What else differed between two runs: the server's commit, the scenario, the engine and the machine."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, Literal

from msgspec import Struct

from ...host.canaries import CANARIES
from ...model.figure_names import is_rate
from ...model.run.run import RunInfo, describe_commit
from ...model.scenario.naming import request_titles
from ...model.scenario.secrets import without_secrets
from ...model.scenario.span import describe_stage, stages_of
from ...model.scenario.tables import to_data
from ...stats.trials import MIN_TRIALS, ratio_of_trials
from ..run.server_use import server_use
from .trial_groups import TrialSet

Area = Literal["server", "scenario", "engine", "machine"]

_NOT_THE_WORK = ("format", "name", "tag", "require", "experiment")
_LONGEST_VALUE = 120
_MOST_STAGES = 6
_CANARY_MOVED = 1.25  # a canary takes a few milliseconds, so one reading is rough
_CANARY_MOVED_IN_TRIALS = 1.05


class Difference(Struct, frozen=True):
    area: Area
    key: str
    baseline: str
    candidate: str


class Conditions(Struct, frozen=True, kw_only=True):
    """What one side was measured under."""

    load: str
    requests: tuple[str, ...]  # their names
    duration_s: float | None  # of a trial, without the warm-up
    warmup_s: float
    error_share: float | None
    commits: tuple[str, ...]
    branches: tuple[str, ...]
    server_cpu_percent: float | None


class CanaryChange(Struct, frozen=True):
    """`slowdown` is above 1 when the machine got slower, whichever way the canary counts."""

    key: str
    label: str
    baseline: float
    candidate: float
    slowdown: float

    def could_explain(self, metric: str, ratio: float | None) -> bool:
        """Whether it moved the same way as a result that changed by `ratio`, and at least a third as far."""
        if not ratio:
            return False
        loss = -math.log(ratio) if is_rate(metric) else math.log(ratio)
        return 0 < loss / math.log(self.slowdown) <= 3

    @property
    def phrase(self) -> str:
        factor, word = (self.slowdown, "slower") if self.slowdown > 1 else (1 / self.slowdown, "faster")
        return f"the canary “{self.label}” ran {factor - 1:.0%} {word}"


def conditions_of(side: TrialSet) -> Conditions:
    """Runs that are not repeats of one another give each of their loads and commits."""
    infos = [trial.info for trial in side.trials]
    timed = [trial for trial in side.trials if trial.info.end_s is not None]
    uses = [use.cpu_percent for trial in side.trials if (use := server_use(trial.selected))]
    sent = request_titles(infos[0].scenario) if infos[0].scenario else ()
    return Conditions(
        load="; ".join(dict.fromkeys(map(_load, infos))),
        requests=sent or tuple(filter(None, infos[0].request_names)),
        duration_s=round(median(trial.selected.duration_s for trial in timed), 3) if timed else None,
        warmup_s=infos[0].warmup_s,
        error_share=side.error_share,
        commits=tuple(dict.fromkeys(info.commit for info in infos if info.commit)),
        branches=tuple(dict.fromkeys(info.branch for info in infos if info.branch)),
        server_cpu_percent=median(uses) if uses else None,
    )


def _load(info: RunInfo) -> str:
    if info.scenario:
        stages = [describe_stage(stage) for stage in stages_of(info.scenario.load)]
        listed = stages if len(stages) <= _MOST_STAGES else [*stages[: _MOST_STAGES - 2], "…", stages[-1]]
        return f"{', '.join(listed)}, {info.scenario.load.loop} loop"
    return f"from {info.source}" + f", {info.loop} loop" * bool(info.loop)


def differences_between(baseline: RunInfo, candidate: RunInfo) -> tuple[Difference, ...]:
    """An area that one side did not record, as in an imported run, is left out."""
    found, with_facts = [], not (baseline.only_followed or candidate.only_followed)
    areas: tuple[tuple[Area, Any, str], ...] = (
        ("server", _server, "none"),
        ("scenario", _scenario, "default"),
        ("engine", _engine, "unknown"),
        ("machine", lambda info: _machine(info, with_facts), "unknown"),
    )
    for area, describe, absent in areas:
        before, after = describe(baseline), describe(candidate)
        if before is None or after is None:
            continue
        found += [
            Difference(area, key, _short(before.get(key, absent)), _short(after.get(key, absent)))
            for key in before | after
            if before.get(key) != after.get(key)
        ]
    return tuple(found)


def moved_canaries(baseline: Sequence[RunInfo], candidate: Sequence[RunInfo]) -> tuple[CanaryChange, ...]:
    moved = []
    for key, canary in CANARIES.items():
        before, after = (
            [value for info in side if (value := canary_of(info, key))] for side in (baseline, candidate)
        )
        if not before or not after:
            continue
        ratio = median(after) / median(before)
        least = _CANARY_MOVED
        if min(len(before), len(after)) >= MIN_TRIALS:
            least = _CANARY_MOVED_IN_TRIALS
            if ratio_of_trials(before, after).verdict() not in ("better", "worse"):
                continue
        if max(ratio, 1 / ratio) > least:
            slowdown = 1 / ratio if key.endswith("_per_s") else ratio
            moved.append(CanaryChange(key, canary.label, median(before), median(after), slowdown))
    return tuple(moved)


def canary_of(info: RunInfo, key: str) -> float | None:
    value = info.environment.canaries.get(key, 0) if info.environment and not info.only_followed else 0
    return value if value > 0 else None


def _server(info: RunInfo) -> dict[str, str] | None:
    facts = {"commit": describe_commit(info.commit), "branch": info.branch}
    return {key: value for key, value in facts.items() if value} or None


def _scenario(info: RunInfo) -> dict[str, str] | None:
    if not info.scenario:
        return None
    # An older release may have stored a secret that this one takes out.
    data = to_data(without_secrets(info.scenario))
    tables = {key: value for key, value in data.items() if key not in _NOT_THE_WORK}
    return dict(_flattened(tables, ""))


def _flattened(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        for number, item in enumerate(value, 1):
            yield from _flattened(item, path if number == 1 else f"{path}[{number}]")
    elif isinstance(value, list | tuple):
        yield path, ", ".join(map(str, value))
    else:
        yield path, str(value).lower() if isinstance(value, bool) else str(value)


def _engine(info: RunInfo) -> dict[str, str]:
    facts = {"tool": info.source, "version": info.version, "transport": info.transport, "loop": info.loop}
    return {key: value for key, value in facts.items() if value}


def _machine(info: RunInfo, with_facts: bool) -> dict[str, str] | None:
    if not info.environment:
        return None
    return {"host": info.sent_from} | (info.environment.facts if with_facts else {})


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
