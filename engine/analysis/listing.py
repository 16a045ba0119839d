"""What the library says of a run, of its trials and of a capacity search, from their headlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import median

from ..model.errors import InputError
from ..model.run.capacity_range import CapacityRange, has_result, range_of
from ..model.run.run import ProbeEnd, RunInfo, trial_key
from ..model.scenario.span import describe_load
from ..model.units import format_share
from ..store.library import Entry
from ..store.run.run_file import open_run


@dataclass(frozen=True)
class ListedFigures:
    """Of one run, or the medians over those trials that count."""

    throughput: float | None = None
    p50_ms: float | None = None
    p99_ms: float | None = None
    error_share: float | None = None  # of all the trials' requests
    counts: bool = False  # a run that was cut short or mostly failed says nothing of speed
    ending: str = ""  # how it ended, if not as planned
    unmet: tuple[str, ...] = ()

    @property
    def has_failures(self) -> bool:
        return bool(self.error_share or self.unmet) or self.ending.endswith(("failed", "interrupted"))

    @property
    def outcome(self) -> str:
        """What went wrong, besides failed requests."""
        return ", ".join(filter(None, (self.ending, "not met" * bool(self.unmet))))

    @property
    def trouble(self) -> str:
        errors = f"{format_share(self.error_share)} errors" if self.error_share else ""
        return ", ".join(filter(None, (errors, self.outcome)))


def group_key(info: RunInfo) -> str:
    """Equal for the trials of a variant, and for the probes of a search."""
    return info.batch.id if info.batch and is_probe(info) else "{}/{}".format(*trial_key(info))


def is_probe(info: RunInfo) -> bool:
    return bool(info.batch and info.batch.kind == "capacity")


def grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """`entries` and the groups come newest first, and a group's runs oldest first."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(group_key(entry.info), []).insert(0, entry)
    return groups


def load_text(info: RunInfo) -> str:
    if info.source != "loadlens":
        return f"from {info.source}"
    return describe_load(info.scenario.load) if info.scenario else ""


def listed_figures(trials: Sequence[RunInfo]) -> ListedFigures:
    good = [info for info in trials if info.status == "complete" and not info.headline.mostly_failed]
    headlines = [info.headline for info in good or trials]
    shares = [
        (share, info.headline.requests or 1)
        for info in trials
        if (share := info.headline.error_share) is not None
    ]
    odd = [info.status for info in trials if info.status != "complete"]
    ending = odd[-1] if odd else ""
    if odd and len(trials) > 1 and ending != "running":
        ending = next(each for each in ("failed", "interrupted", "stopped", "running") if each in odd)
        ending = f"{odd.count(ending)} {ending}"
    return ListedFigures(
        _median([each.completed_per_s for each in headlines]),
        _median([each.p50_ms for each in headlines]),
        _median([each.p99_ms for each in headlines]),
        sum(share * count for share, count in shares) / sum(count for _, count in shares) if shares else None,
        bool(good),
        ending,
        tuple(dict.fromkeys(each for info in trials for each in info.headline.unmet)),
    )


def search_answer(probes: Sequence[Entry], *, may_read: bool = True) -> CapacityRange | None:
    """Takes them oldest first. Probes of 1.0.0 do not note their end, so they have to be read, which is slow.

    None if one would have to be read and may not, or cannot.
    """
    ends: list[tuple[int, ProbeEnd]] = []
    for entry in probes:
        if (batch := entry.info.batch) and has_result(entry.info):
            if not (end := batch.probe_end or (may_read and _read_end(entry.path, entry.info.id))):
                return None
            ends.append((int(batch.value or 0), end))
    return range_of(ends, "concurrency" if probes[0].info.loop == "closed" else "rate")


@lru_cache(maxsize=4096)
def _read_end(path: Path, run_id: str) -> ProbeEnd | None:
    from .compare.capacity import probe_of

    try:
        return probe_of(open_run(path)).end
    except InputError:
        return None


def _median(values: Sequence[float | None]) -> float | None:
    return median(known) if (known := [value for value in values if value is not None]) else None
