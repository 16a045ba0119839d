"""What a reader of results is given and gives back, and the checks that every summary passes."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from ....model import limits
from ....model.run.run import Reported, RunInfo
from ....store.run.run_writer import RunWriter
from .result_file import OnProgress, ResultFile

Unit = Literal["ns", "us", "ms"]
UNIT_NS: dict[Unit, int] = {"ns": 1, "us": 10**3, "ms": 10**6}
T = TypeVar("T")


@dataclass(frozen=True)
class Import:
    """`info` has the run's name. `progress` covers the recording; the file reports its own reading."""

    file: ResultFile
    info: RunInfo
    unit: Unit | None
    progress: OnProgress

    def described(self, **changes: Any) -> RunInfo:
        return replace(self.info, **changes)

    def summary(self, reported: Reported, duration_s: float | None = None, **changes: Any) -> RunWriter:
        """A run that has only the figures which a tool printed. Analysis checks the order of its latencies."""
        if not all(0 <= number < 2**63 for number in _numbers(msgspec.to_builtins(reported))):
            raise self.file.problem("holds a figure that is negative or impossibly large")
        if duration_s is not None and not 0 <= duration_s <= limits.RUN_S:
            hours = limits.RUN_S // 3600
            raise self.file.problem(f"lasts {duration_s:g} s, where a run lasts from 0 to {hours} hours")
        if any(percent > 100 for percent, _ in reported.percentiles_ms):
            raise self.file.problem("holds a percentile above 100%")
        outcomes = dict(reported.requests)
        scheduled = outcomes.pop("scheduled", None)
        if outcomes and sum(outcomes.values()) != scheduled:
            raise self.file.problem(
                f"has counts that do not add up: {sum(outcomes.values()):,} outcomes for {scheduled:,} requests"
            )
        return RunWriter(None, self.described(reported=reported, end_s=duration_s, **changes))

    def json(self, kind: type[T], tool: str) -> T:
        """The file's one JSON value, which may stand below a shell prompt."""
        text = self.file.text()
        start = json_start(text)
        try:
            value, end = json.JSONDecoder().raw_decode(text, start or 0)
            if json_start(text[end:]) is not None:
                raise self.file.problem(f"holds several results of {tool}; save each in a file of its own")
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            raise self.file.problem(f"is not as {tool} writes its results: {error}") from error
        except (ValueError, RecursionError) as error:
            raise self.file.problem(f"is cut short or not valid JSON: {error}") from error


# Returns None for a file of another format.
Reader = Callable[[Import], RunWriter | None]


def json_start(text: str) -> int | None:
    match = re.search(r'^[ \t]*+(?=\{\s*+")', text, re.MULTILINE)
    return match.end() if match else None


def points(percentiles_ms: Mapping[float, float]) -> tuple[tuple[float, float], ...]:
    return tuple(sorted((round(percent, 8), round(ms, 6)) for percent, ms in percentiles_ms.items()))


def ok_rate(all_per_s: float | None, ok: int, total: int) -> float | None:
    """Other tools count failed requests in their rate, and throughput here does not."""
    return all_per_s if all_per_s is None or ok == total else round(all_per_s * ok / max(total, 1), 3)


def _numbers(value: object) -> Iterable[float]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers(item)
    elif isinstance(value, int | float):
        yield value if isinstance(value, int) or math.isfinite(value) else -1
