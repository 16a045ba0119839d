"""The Python API: `run`, `open_run` and `compare`. Every other module of Loadlens is private."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .analysis.compare import comparison
from .analysis.run.selection import Selection, select
from .analysis.summary import summarize
from .model.errors import InputError, LoadlensError, RunError
from .model.json_text import json_bytes
from .model.run import run as model
from .model.run.records import TICK_S
from .model.scenario.checks.consent import refuse_machines, refuse_profile
from .model.scenario.checks.request_checks import check_base_is_used
from .model.scenario.scenario import Request, Scenario
from .model.scenario.tables import overridden
from .model.scenario.variants import apply_variant, section_of, variants_of
from .runner.batches.experiment import ExperimentRunner
from .store.library import Library
from .store.scenario_file import read_scenario

__all__ = ["InputError", "LoadlensError", "Run", "RunError", "compare", "open_run", "run"]

_AS_RATES = ("sent", "ok", "failed", "unsent")
_AS_STORED = ("target_per_s", "p50_ms", "p90_ms", "p99_ms", "max_ms", "in_flight", "backlog")


class Run:
    """A finished run. Times are seconds from its start, warm-up included."""

    def __init__(self, run: model.Run) -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"<Run {self.name!r} {self.id[:8]}>"

    @property
    def id(self) -> str:
        return self._run.info.id

    @property
    def name(self) -> str:
        return self._run.info.name

    @property
    def file(self) -> Path | None:
        """None if the file could not be written; `save` then keeps the run."""
        return self._run.path

    def summary(self, from_s: float | None = None, to_s: float | None = None) -> dict[str, Any]:
        """What `loadlens report --json` prints."""
        return _as_json(summarize(self._run, Selection(from_s=from_s, to_s=to_s)))

    def series(self) -> dict[str, NDArray[np.float64]]:
        """Arrays with a value for each 100 ms, which starts at `time_s`. NaN is no data."""
        ticks = self._run.data.series("ticks")
        columns = {"time_s": np.arange(len(ticks)) * TICK_S}
        columns |= {f"{name}_per_s": ticks[name] / TICK_S for name in _AS_RATES}
        columns |= {name: ticks[name] for name in _AS_STORED}
        return {name: values.astype(np.float64) for name, values in columns.items()}

    def histogram(
        self, from_s: float | None = None, to_s: float | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Response times in ms, to three significant digits, and how many requests took each."""
        histogram = select(self._run, Selection(from_s=from_s, to_s=to_s), ("response",)).histogram()
        return histogram.values_ns / 1e6, histogram.counts.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a copy of the run file."""
        self._run.data.save_as(Path(path))


def run(
    target: str | os.PathLike[str],
    *,
    variant: str | None = None,
    out: str | os.PathLike[str] | None = None,
    allow_commands: bool = False,
    **settings: Any,
) -> Run:
    """Makes one run against a URL, or from a scenario file, and saves it in the library or as `out`.

    `settings` are scenario keys, such as `rate=500`, `duration="5s"` or `headers=["Accept: text/html"]`.
    Of a file with variants, name one.
    """
    is_file = not isinstance(target, str) or (target.lower().endswith(".toml") and "://" not in target)
    scenario = read_scenario(Path(target)) if is_file else Scenario(requests=(Request(url=str(target)),))
    variants = {each.name: each for each in variants_of(scenario)}
    if (variants or variant) and variant not in variants:
        raise InputError(
            f"name one of the scenario's variants: {', '.join(variants) or 'it has none'}", "variant"
        )
    changes: dict[str, Any] = {}
    for key, value in settings.items():
        section = section_of(key)
        (changes.setdefault(section, {}) if section else changes)[key] = (
            os.fspath(value) if isinstance(value, os.PathLike) else value
        )
    if changes.keys() & {"experiment", "repeat", "vary"}:
        raise InputError("this makes one run; call it again for each trial or variant")
    single = overridden(apply_variant(scenario, variants.get(variant or "")), changes)
    if not (allow_commands or settings.get("profile")):
        refuse_profile(single, "pass profile=True or allow_commands=True")
    if not allow_commands:
        refuse_machines(single, settings, "pass allow_commands=True")
    if "base_url" in settings:
        check_base_is_used(single, "base_url")
    runner = ExperimentRunner(single, allow_commands=allow_commands, out=Path(out) if out else None)
    # On another thread, so that Ctrl+C ends the run in good order and what was measured is saved.
    with ThreadPoolExecutor(1) as thread:
        try:
            [made] = thread.submit(runner.execute).result()
        finally:
            runner.stop()
    return Run(made)


def open_run(reference: str | os.PathLike[str]) -> Run:
    """Opens a run file, or a run in the library by its id or name."""
    return Run(Library().find(os.fspath(reference)))


def compare(
    baseline: Run | Sequence[Run], candidate: Run | Sequence[Run], *, margin: float = 0.05
) -> dict[str, Any]:
    """One entry of what `loadlens compare --json` prints. Each side is a run, or a list of trials."""
    sides = [
        [each._run for each in ([side] if isinstance(side, Run) else side)] for side in (baseline, candidate)
    ]
    if not all(sides):
        raise InputError("each side of a comparison needs at least one run")
    return _as_json(comparison.compare(*sides, margin=margin))


def _as_json(value: object) -> dict[str, Any]:
    return json.loads(json_bytes(value))
