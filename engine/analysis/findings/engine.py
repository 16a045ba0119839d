"""Our own faults: a worker that was too busy or paused, and this machine's limits."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...model.run.finding import Finding
from ...model.run.follow_ups import more_workers
from ...model.run.hosts import HostRecord
from ...model.run.records import TICK_S, Outcome
from ...model.scenario.syntax.address import is_loopback
from ...model.units import format_ms, format_rate, format_seconds, format_share
from ..run.hosts import host_of_worker
from ..run.patterns import CONTENDED_PERCENT
from ..run.selection import Selected
from ..run.stalls.effects import felt
from .examination import Examination

NOTICED_PAUSE_S = 0.2  # shorter pauses are everyday noise, and only mentioned
_BUSY_PERCENT = 90


def local_limit(run: Examination) -> Iterator[Finding]:
    local = sorted((error for error in run.info.errors if error.local), key=lambda error: -error.count)
    if not local or not run.selected.count(Outcome.CONNECTION_ERROR):
        return
    fewer = "use fewer users" if run.info.loop == "closed" else "lower the connection cap"
    advice = "raise `ulimit -n`" if "descriptors" in local[0].cause else "keep connections alive"
    hosts = [part.host.name for part in run.hosts if part.count(Outcome.CONNECTION_ERROR)]
    yield Finding(
        "local_limit",
        "error",
        f"{sum(error.count for error in local):,} requests failed on {listed(hosts) or 'this machine'}, not at the server:"
        f" {local[0].cause}; {advice}, {fewer}, or see `loadlens doctor`.",
    )


def engine_saturated(run: Examination) -> Iterator[Finding]:
    full = fully_busy(run.selected)
    # Users who cannot connect try again at once, which alone keeps a worker busy.
    if full is None or (run.found(local_limit) and (run.counts.error_share or 0) > 0.1):
        return
    rows, share = full
    ticks = run.selected.run.data.series("ticks")
    during = ticks[np.clip((rows["at_s"] / TICK_S).astype(int) - 1, 0, len(ticks) - 1)]
    rate = format_rate(float(np.median(during["sent"])) / TICK_S)
    state, steps = "fully busy", ["use the fast transport"] * (run.info.transport == "aiohttp")
    if not _has_its_core(rows):
        state, steps = "either busy or waiting for a core", ["give it a core of its own"]
    elif workers := more_workers(run.info):
        steps.append(f"run again with `--workers {workers}`")
    worker, others = "A worker", ""
    if host := host_of_worker(run.info, int(rows["worker"][0])):
        worker, rate = f"A worker on {host.name}", f"{rate} in all"
        also = [part.host.name for part in run.hosts if part.host != host and fully_busy(part)]
        others = f" So were workers on {listed(also)}." if also else ""
        steps.append("add hosts")
    yield Finding(
        "engine_saturated",
        "warning",
        f"{worker} was {state} for {format_share(share)} of the time, at about {rate}, so these figures"
        f" measure Loadlens and not only the server; {', or '.join([*steps, 'lower the load'])}.{others}",
    )


def needs_more_workers(run: Examination) -> bool:
    """Whether `engine_saturated` advises them."""
    full = fully_busy(run.selected)
    return bool(full and run.found(engine_saturated) and _has_its_core(full[0]) and more_workers(run.info))


def engine_stalled(run: Examination) -> Iterator[Finding]:
    if not run.pauses:
        return
    worst = max(run.pauses, key=lambda pause: pause.duration_s)
    others = f" (the longest of {len(run.pauses)} pauses)" if len(run.pauses) > 1 else ""
    host = host_of_worker(run.info, worst.worker)
    worker, machine = (f"A worker on {host.name}", "that host") if host else ("A worker", "this machine")
    yield Finding(
        "engine_stalled",
        "warning" if was_paused(run) else "info",
        f"{worker} was paused for {format_ms(worst.duration_s * 1000)} at {format_seconds(worst.start_s)}{others}"
        f" with {worst.in_flight:,} in flight, so requests around then were slowed by {machine}, not the"
        " server; close other programs and run again.",
    )


def cpu_contention(run: Examination) -> Iterator[Finding]:
    worst = max(run.hosts, key=lambda part: part.waiting_percent, default=None)
    waiting = (worst or run.selected).waiting_percent
    if waiting < CONTENDED_PERCENT or (
        run.stalls and not worst and _waiting_between_stalls(run) < CONTENDED_PERCENT
    ):
        return
    engine, rivals = (
        "The engine",
        "the server, the window or another program" if run.info.local_target else "other programs",
    )
    if worst:
        engine, rivals = f"The engine on {worst.host.name}", _rivals_on(worst.host)
    gentle = bool(run.info.scenario and run.info.scenario.engine.pacing == "gentle")
    yield Finding(
        "cpu_contention",
        "warning" if waiting >= 20 else "info",
        f"{engine} spent {waiting:.0f}% of the time waiting for a core held by {rivals}, which adds"
        f" to response times; pin it to a core of its own{'' if gentle else ', or use gentle pacing'}.",
    )


def _waiting_between_stalls(run: Examination) -> float:
    """A server that stalls at full speed takes the engine's core meanwhile."""
    rows = run.selected.worker_readings
    waiting = rows["waiting_percent"][~felt(run.stalls, rows["at_s"] - 2 * TICK_S, rows["at_s"])]
    waiting = waiting[np.isfinite(waiting)]
    return float(waiting.mean()) if len(waiting) >= 5 else 0.0


def _rivals_on(host: HostRecord) -> str:
    """A host shares its cores with the server if it reached it without a network."""
    places = (address.rpartition(":")[0].strip("[]") for address in host.addresses)
    rivals = ["the server"] * any(place == "unix" or is_loopback(place) for place in places)
    rivals += ["the window"] * host.is_this_machine
    return f"{', '.join(rivals)} or another program" if rivals else "other programs"


def listed(names: Sequence[str]) -> str:
    shown = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def fully_busy(selected: Selected) -> tuple[np.ndarray, float] | None:
    """The readings in which the busiest worker had no time left, and their share; None if they are few."""
    rows = selected.worker_readings
    busy = rows["busy_percent"]
    # A worker that must share its core is just as full when work and waiting take all its time.
    full = (busy >= _BUSY_PERCENT) | ((busy >= 8) & (busy + rows["waiting_percent"] >= _BUSY_PERCENT))
    if not full.any():
        return None
    own = rows["worker"] == np.bincount(rows["worker"][full]).argmax()
    share = float(full[own].mean())
    return (rows[full & own], share) if full[own].sum() >= 4 and share >= 0.15 else None


def _has_its_core(readings: np.ndarray) -> bool:
    return bool(np.median(readings["busy_percent"]) >= 70)


def was_paused(run: Examination) -> bool:
    return any(pause.duration_s >= NOTICED_PAUSE_S for pause in run.pauses)


def paused_s(run: Examination) -> float:
    """Of the worker that was paused most."""
    workers = {pause.worker for pause in run.pauses}
    return max((sum(s.duration_s for s in run.pauses if s.worker == each) for each in workers), default=0.0)
