"""Runs that are offered after a run."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from .. import limits
from ..scenario.checks.validation import parse_cpus
from ..scenario.effective import measured_requests
from ..scenario.naming import default_name
from ..scenario.scenario import Experiment, Load, Scenario
from .run import RunInfo

_NUMBERED = re.compile(r"(.+) \(rerun (\d{1,9})\)")


def with_unused_name(scenario: Scenario, others: Iterable[RunInfo]) -> Scenario:
    """A rerun of `search` is `search (rerun 1)`, and the next `search (rerun 2)`."""
    name, taken = default_name(scenario), {info.name for info in others}
    if name not in taken:
        return scenario
    stem = _unnumbered(name)[: limits.NAME_CHARS - 18]
    numbers = (int(found[2]) for each in taken if (found := _NUMBERED.fullmatch(each)) and found[1] == stem)
    return replace(scenario, name=f"{stem} (rerun {max(numbers, default=0) + 1})")


def _unnumbered(name: str) -> str:
    return found[1] if (found := _NUMBERED.fullmatch(name)) else name


def again(info: RunInfo, trials: int = 1) -> Scenario:
    """The scenario of a saved run, under the name that the run has now, less its number."""
    assert info.scenario
    name = " ".join(filter(None, (_unnumbered(info.name), info.variant)))
    return replace(info.scenario, name=name[: limits.NAME_CHARS], experiment=Experiment(repeat=trials))


def open_loop_of(info: RunInfo) -> Scenario | None:
    """The same requests for the same time, on a schedule, at the rate that a closed loop reached."""
    requests, measured_s = info.headline.requests, (info.end_s or 0) - info.warmup_s
    if not (info.scenario and info.loop == "closed" and info.headline.completed_per_s and requests):
        return None
    if measured_s <= 0:
        return None
    scenario, error_share = again(info), info.headline.error_share or 0.0
    # Throughput counts the wait for the last replies, which the duration leaves out.
    reached_per_s = min(requests / measured_s, info.headline.completed_per_s / max(1 - error_share, 1e-9))
    if info.journeys:  # a rate counts arrivals
        reached_per_s = info.headline.completed_per_s / sum(
            each.share for each in measured_requests(scenario)
        )
    load = Load(
        rate_per_s=min(float(f"{reached_per_s:.3g}"), limits.RATE_PER_S),
        duration_s=max(round(measured_s), 1),
        warmup_s=scenario.load.warmup_s,
        seed=scenario.load.seed,
    )
    return replace(scenario, name=f"{scenario.name[: limits.NAME_CHARS - 12]} (open loop)", load=load)


def with_profile(info: RunInfo) -> Scenario | None:
    """Only for a server on this machine that was found, and not profiled yet."""
    if (
        not (info.scenario and info.server_name)
        or info.scenario.engine.profile
        or info.scenario.engine.watch_on
    ):
        return None
    scenario = again(info)
    name = f"{scenario.name[: limits.NAME_CHARS - 11]} (profiled)"
    return replace(scenario, name=name, engine=replace(scenario.engine, profile=True))


def more_workers(info: RunInfo) -> int | None:
    """Twice as many as a run had, as far as its machine, its pinned CPUs, its users and its cap have room.

    With hosts, it is the number for each.
    """
    if not (info.scenario and info.workers and info.environment):
        return None
    threads = info.environment.facts.get("threads", "")
    cores = min((host.cores for host in info.hosts), default=int(threads) if threads.isdecimal() else 1)
    cores = len(parse_cpus(info.scenario.engine.pin)) or cores
    had = min((host.workers for host in info.hosts), default=info.workers)
    users = max((span.users for span in info.spans), default=0)
    shared = [each // max(len(info.hosts), 1) for each in (users, info.connection_cap) if each]
    most = min(cores, limits.WORKERS, *shared)
    return min(2 * had, most) if most > had else None


def with_more_workers(info: RunInfo) -> Scenario | None:
    if not (workers := more_workers(info)):
        return None
    scenario = again(info)
    name = f"{scenario.name[: limits.NAME_CHARS - 13]} ({workers} workers)"
    return replace(scenario, name=name, engine=replace(scenario.engine, workers=workers))
