"""What else differed between two runs: the server's commit, the scenario, the engine and the machine."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, Literal

from msgspec import Struct

from ...host.canaries import CANARIES
from ...model.figure_names import is_rate
from ...model.run.run import RunInfo, describe_commit
from ...model.scenario.secrets import without_secrets
from ...model.scenario.tables import to_data
from ...stats.trials import MIN_TRIALS, ratio_of_trials

Area = Literal["server", "scenario", "engine", "machine"]

_NOT_THE_WORK = ("format", "name", "tag", "require", "experiment")
_LONGEST_VALUE = 120
_CANARY_MOVED = 1.25  # a canary takes a few milliseconds, so one reading is rough
_CANARY_MOVED_IN_TRIALS = 1.05


class Difference(Struct, frozen=True):
    area: Area
    key: str
    baseline: str
    candidate: str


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


def differences_between(baseline: RunInfo, candidate: RunInfo) -> tuple[Difference, ...]:
    """An area that one side did not record, as in an imported run, is left out."""
    found = []
    areas: tuple[tuple[Area, Any, str], ...] = (
        ("server", _server, "none"),
        ("scenario", _scenario, "default"),
        ("engine", _engine, "unknown"),
        ("machine", _machine, "unknown"),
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
    value = info.environment.canaries.get(key, 0) if info.environment else 0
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


def _machine(info: RunInfo) -> dict[str, str] | None:
    if not info.environment:
        return None
    senders = ", ".join(host.name for host in info.hosts)
    return {"host": senders or info.environment.host} | info.environment.facts


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
