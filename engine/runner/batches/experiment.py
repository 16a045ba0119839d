"""Runs any scenario: its variants, each for some trials. A plain run is one variant and one trial."""

import random
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...descriptors import allow_descriptors
from ...model import limits
from ...model.errors import InputError, RunError
from ...model.run.run import Batch, Run, new_id
from ...model.scenario.checks.validation import validate
from ...model.scenario.naming import default_name
from ...model.scenario.scenario import Scenario, Value
from ...model.scenario.secrets import without_secrets
from ...model.scenario.span import lay_out
from ...model.scenario.variants import apply_variant, variants_of
from ...model.units import format_seconds
from ...store.library import Library
from .batch import BatchProgress, BatchRunner
from .servers import check_server

_START_S = 1.0  # assumed for each run's start until one has been timed


class PlannedRun(NamedTuple):
    scenario: Scenario
    variant: str | None
    batch: Batch | None

    @property
    def duration_s(self) -> float | None:
        """None if only a count of replies or the user ends it."""
        load = self.scenario.load
        end_s = lay_out(load)[-1].end_s
        if load.requests and load.rate_per_s:
            end_s = min(end_s, load.warmup_s + load.requests / load.rate_per_s)
        return end_s if end_s < limits.RUN_S else None


def plan_runs(scenario: Scenario, after: Sequence[Run] = (), demo: str = "") -> list[PlannedRun]:
    """In the order of running. Each round has every variant once, so that drift favours none."""
    experiment, variants = scenario.experiment, variants_of(scenario)
    earlier = [run.info for run in after]
    if not variants and experiment.repeat == 1 and not earlier and not demo:
        return [PlannedRun(apply_variant(scenario, None), None, None)]
    singles = [apply_variant(scenario, variant) for variant in variants or (None,)]
    name = _shared_name(scenario, singles)
    singles = [replace(single, name=name) for single in singles]
    names = [variant.name for variant in variants] or [earlier[0].variant if earlier else None]
    varied, values = _varied(scenario, singles, names)
    kind = "demo" if demo else "experiment"
    first = Batch(
        id=new_id(), name=name, kind=kind, varied=varied, rank_by=experiment.rank_by or "", demo=demo
    )
    if earlier:
        first = next((info.batch for info in earlier if info.batch), replace(first, id=earlier[0].id))
    batches = (
        [replace(first, position=n, value=value) for n, value in enumerate(values)] if variants else [first]
    )
    done = max((info.batch.trial if info.batch else 1 for info in earlier), default=0)
    trials = done + experiment.repeat
    shuffler = random.Random(f"{scenario.load.seed} {done}")
    planned = []
    for trial in range(done + 1, trials + 1):
        turn = [
            PlannedRun(single, variant, replace(batch, trial=trial, trials=trials, probe_end=None))
            for single, variant, batch in zip(singles, names, batches, strict=True)
        ]
        if experiment.order == "shuffled":
            shuffler.shuffle(turn)
        planned += turn
    return planned


class ExperimentRunner(BatchRunner):
    """`out` is a file for a single run, else a folder. `after` are the runs to add these trials to.

    A run that fails, as when its server dies, is the last: its status and `failure` say so.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        library: Library | None = None,
        secrets: Mapping[str, str] | None = None,
        allow_commands: bool = False,
        out: Path | None = None,
        after: Sequence[Run] = (),
        demo: str = "",
    ) -> None:
        super().__init__(validate(scenario), library=library, secrets=secrets, allow_commands=allow_commands)
        self.planned = plan_runs(scenario, after, demo)
        self._durations_s = [planned.duration_s for planned in self.planned]
        for planned in {planned.variant: planned for planned in self.planned}.values():
            check_server(planned.scenario)
            if len(self.planned) > 1 and planned.duration_s is None and not planned.scenario.load.requests:
                raise InputError("the runs of an experiment must end by themselves", "load.duration")
        allow_descriptors(len(self.planned))  # each finished run keeps its file open
        self._out = out
        self._took_s: list[float] = []
        self._began_s = time.monotonic()

    def execute(self) -> list[Run]:
        try:
            for number, planned in enumerate(self.planned, 1):
                self._began_s = time.monotonic()
                if number > 1:
                    self._stop.wait(self.scenario.experiment.cooldown_s)
                run = self._run(*planned, out=self._path(number, planned))
                if run is None or run.info.status != "complete":
                    break
                self._took_s.append(time.monotonic() - self._began_s)
        finally:
            self._server.stop()
        return self.runs

    def progress(self) -> BatchProgress:
        total, session = len(self.planned), self.session
        index = min(len(self.runs), total - 1)
        within = session.progress().fraction if session else float(len(self.runs) == total)
        left_s = self._left_s()
        left = "" if left_s is None else f", {format_seconds(round(left_s))} left"
        variant = self.planned[index].variant
        text = f"Run {index + 1} of {total}{f': {variant}' if variant else ''}{left}"
        return BatchProgress(text, within if total == 1 else (index + (within or 0.0)) / total, left_s)

    def _left_s(self) -> float | None:
        """Planned time, plus what starting, draining and cooling down have added to each run so far."""
        took_s = list(self._took_s)
        usual_s = sum(took_s) / len(took_s) if took_s else None
        added_s = [
            took - planned for took, planned in zip(took_s, self._durations_s, strict=False) if planned
        ]
        extra_s = sum(added_s) / len(added_s) if added_s else _START_S + self.scenario.experiment.cooldown_s
        coming_s = [planned + extra_s if planned else usual_s for planned in self._durations_s[len(took_s) :]]
        known_s = [seconds for seconds in coming_s if seconds is not None]
        if len(known_s) < len(coming_s):
            return None
        return sum(known_s) - min(time.monotonic() - self._began_s, known_s[0]) if known_s else 0.0

    def _path(self, number: int, planned: PlannedRun) -> Path | None:
        if self._out is None or len(self.planned) == 1:
            return self._out
        # A folder for each variant, since `compare` takes a folder as one set of trials.
        assert planned.batch
        folder = self._out
        if planned.variant:
            folder /= f"{planned.batch.position + 1}-" + re.sub(r"[^\w=-]+", "-", planned.variant)[:60]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RunError(
                f"Several runs need a folder, and {folder} cannot be made: {error.strerror}"
            ) from error
        if planned.batch.trial == 1 and any(folder.glob("*.llrun")):
            self.notes.append(
                f"{folder} already held runs, and compare takes them and these as one set of trials;"
                " if the server has changed since, remove the older ones."
            )
        return folder / f"trial-{planned.batch.trial}-{planned.batch.id[:8]}.llrun"


def _shared_name(scenario: Scenario, singles: Sequence[Scenario]) -> str:
    """It names no server that only some of the runs go to, or none."""
    bases = {single.defaults.base_url for single in singles}
    base_url = bases.pop() if len(bases) == 1 else ""
    return default_name(replace(scenario, defaults=replace(scenario.defaults, base_url=base_url))) or "/"


def _varied(
    scenario: Scenario, singles: Sequence[Scenario], names: Sequence[str | None]
) -> tuple[str, list[float | str | None]]:
    """The one thing that differs between the variants, and its value in each."""

    def quantities(single: Scenario) -> dict[str, Value | None]:
        return {
            "rate": single.load.rate_per_s,
            "users": single.load.concurrency,
            "workers": single.engine.workers,
            "connections": single.connection.connections,
            **without_secrets(single).vars,
        }

    tables = [quantities(single) for single in singles]
    differing = {key for table in tables for key in table if len({other.get(key) for other in tables}) > 1}
    if len(differing) == 1:
        (key,) = differing
        values = [table.get(key) for table in tables]
        numbers = [float(v) for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
        if len(set(numbers)) == len(values):
            return key, list(numbers)
        if None not in values and len(set(values)) == len(values):
            return key, [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
    if vary := scenario.experiment.vary:
        return vary.partition("=")[0].strip(), [(name or "").partition("=")[2] for name in names]
    return "", [None] * len(singles)
