"""The highest load that meets the requirements: bracket, bisect, confirm."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from ...analysis.compare.capacity import Capacity, Probe, capacity_of, probe_of
from ...model import limits
from ...model.errors import InputError, RunError
from ...model.run.capacity_range import By, Outcomes, bracket, describe_level
from ...model.run.run import Batch, new_id
from ...model.scenario.checks.validation import validate
from ...model.scenario.naming import default_name
from ...model.scenario.scenario import DEFAULT_DURATION_S, DEFAULT_RATE_PER_S, Load, Scenario
from ...model.scenario.syntax.requirement import parse_requirement
from ...model.scenario.variants import apply_variant, variants_of
from ...store.library import Library
from ...store.run.run_writer import RunWriter
from .batch import BatchProgress, BatchRunner
from .servers import check_server

RESOLUTION = 0.05
MAX_PROBES = 80
_LONGEST_RECOVERY_S = 30.0
_BEFORE_REPEAT_S = 1.0  # so that one short stall cannot spoil both a probe and its repeat


def next_load(outcomes: Outcomes, start: int, most: int) -> int | None:
    """None once the answer has been met twice. A failure is repeated before it bounds the search."""
    if _is_in_doubt(outcomes):
        return outcomes[-1][0]
    low, high = bracket(outcomes)
    if low is None:
        return start if high is None else (high // 2 or None)
    if high is None and low < most:
        return min(2 * low, most)
    if high is not None and high - low > max(1, low * RESOLUTION):
        return (low + high) // 2
    return low if outcomes.count((low, True)) < 2 else None


def _is_in_doubt(outcomes: Outcomes) -> bool:
    """Whether the last probe was the first to fail at its load."""
    return bool(outcomes) and not outcomes[-1][1] and outcomes.count(outcomes[-1]) == 1


class CapacitySearch(BatchRunner):
    """Starts from the scenario's rate or users and holds each probe for its duration.

    `probes` grows as it goes. `ignored` tells the user which settings of the load play no part.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        by: By | None = None,
        most: int | None = None,
        library: Library | None = None,
        secrets: Mapping[str, str] | None = None,
        allow_commands: bool = False,
    ) -> None:
        super().__init__(validate(scenario), library=library, secrets=secrets, allow_commands=allow_commands)
        _check(scenario)
        load = scenario.load
        self.by: By = by or ("concurrency" if load.loop == "closed" else "rate")
        self.probes: list[Probe] = []
        users = scenario.connection.connections or limits.CONNECTIONS
        ceiling = limits.RATE_PER_S if self.by == "rate" else users
        if most is not None and not 1 <= most <= ceiling:
            raise InputError(f"use 1 to {ceiling:,}", "max")
        self._most = most or ceiling
        start = (
            math.ceil(load.rate_per_s or DEFAULT_RATE_PER_S) if self.by == "rate" else load.concurrency or 1
        )
        self._start = min(start, self._most)
        self.ignored = _ignored(load, self.by, self._start)
        self._batch = Batch(
            id=new_id(),
            name=default_name(scenario),
            kind="capacity",
            varied="rate" if self.by == "rate" else "users",
        )

    def execute(self) -> Capacity:
        try:
            while len(self.probes) < MAX_PROBES and (load := self._next()):
                if self.probes:
                    self._stop.wait(self._recovery_s(self.probes[-1]))
                earlier = [probe.load for probe in self.probes]
                position = earlier.index(load) if load in earlier else len(earlier)
                batch = replace(
                    self._batch, value=float(load), position=position, trial=earlier.count(load) + 1
                )
                run = self._run(self._at(load), describe_level(self.by, load), batch)
                if run is None or run.info.status == "stopped":
                    break
                if run.info.status == "failed" and not self._server.death():
                    raise RunError(run.info.failure)
                self.probes.append(probe := probe_of(run))
                if isinstance(run.data, RunWriter):
                    run.data.update(batch=replace(batch, probe_end=probe.end))
        finally:
            self._server.stop()
        return self.result()

    def progress(self) -> BatchProgress:
        """The fraction is of the current probe, as the number of probes is not known ahead."""
        outcomes, load, session = self._outcomes(), self._next(), self.session
        repeating = _is_in_doubt(outcomes)
        low, high = bracket(outcomes[:-1] if repeating else outcomes)
        if load is None:
            return BatchProgress("Done", 1.0)
        doing = "repeating" if repeating else "confirming" if load == low else "trying"
        known = f", between {low:,} and {high:,}" if low and high else ""
        text = f"Probe {len(self.probes) + 1}: {doing} {describe_level(self.by, load)}{known}"
        return BatchProgress(text, session.progress().fraction if session else 0.0)

    def result(self) -> Capacity:
        """What is known so far."""
        return capacity_of(list(self.probes), self.by)

    def _outcomes(self) -> list[tuple[int, bool]]:
        return [(probe.load, probe.met) for probe in self.probes]

    def _next(self) -> int | None:
        return next_load(self._outcomes(), self._start, self._most)

    def _at(self, level: int) -> Scenario:
        given = self.scenario.load
        load = Load(
            duration_s=given.duration_s or DEFAULT_DURATION_S, warmup_s=given.warmup_s, seed=given.seed
        )
        if self.by == "rate":
            load = replace(load, rate_per_s=float(level), arrival=given.arrival)
        else:
            load = replace(load, concurrency=level)
        return replace(apply_variant(self.scenario, None), name=self._batch.name, load=load)

    def _recovery_s(self, last: Probe) -> float:
        """A server may still be working on the requests that we gave up on."""
        abandoned_s = self.scenario.connection.timeout_s if last.summary.requests.timeout else 0.0
        rest_s = self.scenario.experiment.cooldown_s + min(abandoned_s, _LONGEST_RECOVERY_S)
        return max(rest_s, _BEFORE_REPEAT_S) if _is_in_doubt(self._outcomes()) else rest_s


def _ignored(load: Load, by: By, start: int) -> str:
    """A sentence on the settings of the load that this search has no use for, if there are any."""
    given = {
        "rate": by == "concurrency" and load.rate_per_s is not None,
        "arrival": by == "concurrency" and load.arrival != "constant",
        "concurrency": by == "rate" and load.concurrency is not None,
        "ramp": load.ramp,
        "steps": load.steps,
        "stages": load.stages,
        "requests": load.requests,
    }
    if not (names := [name for name, is_set in given.items() if is_set]):
        return ""
    listed = " and ".join(name if name == "stages" else f"--{name}" for name in names)
    return f"A search by {by} ignores {listed}; it starts at {describe_level(by, start)}."


def _check(scenario: Scenario) -> None:
    if not scenario.require:
        raise InputError("say what must hold, like p95<1s or errors<1%", "require")
    for requirement in map(parse_requirement, scenario.require):
        if ">" in requirement.operator:
            raise InputError(
                f"a search needs upper limits like p95<1s, not {requirement.expression}", "require"
            )
    if variants_of(scenario) or scenario.experiment.repeat > 1:
        raise InputError(
            "a capacity search has no variants or repeats; it chooses its own runs", "experiment"
        )
    if scenario.load.duration_s == math.inf:
        raise InputError("each probe must end by itself", "load.duration")
    check_server(scenario)
