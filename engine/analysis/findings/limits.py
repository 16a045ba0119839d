"""Names what limited a run: the engine, this machine, the server or our connection cap."""

import math
from dataclasses import replace

import numpy as np

from ...model.run.finding import Finding, LimitedBy
from ...model.run.records import TICK_S, Outcome
from ...model.run.run import Stall
from ...model.units import format_ms, format_rate, format_seconds, format_share
from ..run.figures import SEND_LAG, counts_of, to_ms
from ..run.selection import Selected

_BUSY_PERCENT = 90
_NOTICED_STALL_S = 0.2  # shorter pauses are everyday noise, and only mentioned
_STEADY_COUNT = 80
_GROWTH = 1.8  # service time over its unloaded value that shows a queue at the server


def diagnose(selected: Selected) -> tuple[list[Finding], LimitedBy | None]:
    """Findings, and the first limit that applies."""
    if not selected.run.info.transport:  # imported: nothing is known of the tool that sent the load
        return [finding for finding in [_errors(selected)] if finding], None
    saturated, stalled, local = _saturated(selected), _stalled(selected), _local_limit(selected)
    paused = stalled is not None and stalled.severity == "warning"
    server = connections = None
    if selected.run.info.loop == "open":
        stages = [selected.in_span(index) for index in range(len(selected.run.info.spans))]
        # A saturated engine reads replies late, which would look like a slow server.
        stages = [stage for stage in stages if len(stage.ticks) >= 5 and not _saturated(stage)]
        undisturbed = [part for part in map(_before_late_pauses, stages) if len(part.ticks) >= 5]
        server = next(filter(None, map(_server_saturated, undisturbed)), None)
        if not server:
            connections = next(filter(None, map(_connections_exhausted, stages)), None)
    limits: list[tuple[LimitedBy, object]] = [
        ("engine", saturated or (paused and _stalled_s(selected) >= 0.02 * selected.duration_s)),
        ("machine", local),
        ("server", server),
        ("connections", connections),
    ]
    omission = _omission(selected) if not (saturated or paused) else None
    found = [_failure(selected), saturated, stalled, local, server, connections]
    found += [_contention(selected), omission, _errors(selected)]
    return [finding for finding in found if finding], next((name for name, hit in limits if hit), None)


def _failure(selected: Selected) -> Finding | None:
    info = selected.run.info
    if not info.failure:
        return None
    return Finding(
        "run_failed", "error", f"{info.failure.rstrip('.')}. What was measured until then is kept."
    )


def _saturated(selected: Selected) -> Finding | None:
    info, rows = selected.run.info, selected.gauges("workers")
    busy = rows["busy_percent"]
    # A worker that must share its core is just as full when work and waiting take all its time.
    full = (busy >= _BUSY_PERCENT) | ((busy >= 8) & (busy + rows["waiting_percent"] >= _BUSY_PERCENT))
    if not full.any():
        return None
    worker = int(np.bincount(rows["worker"][full]).argmax())
    own = rows["worker"] == worker
    share = float(full[own].mean())
    if full[own].sum() < 4 or share < 0.15:
        return None
    ticks = selected.run.data.series("ticks")
    during = ticks[np.clip((rows["at_s"][full & own] / TICK_S).astype(int) - 1, 0, len(ticks) - 1)]
    rate = format_rate(float(np.median(during["sent"])) / TICK_S)
    advice = "use the fast transport or add workers" if info.transport == "aiohttp" else "add workers"
    state = "fully busy"
    if np.median(busy[full & own]) < 70:
        state, advice = "either busy or waiting for a core", "give it a core of its own"
    return Finding(
        "engine_saturated",
        "warning",
        f"A worker was {state} for {format_share(share)} of the time, at about {rate}, so these figures"
        f" measure Loadlens and not only the server; {advice}, or lower the load.",
    )


def _stalls(selected: Selected) -> list[Stall]:
    return [
        stall
        for stall in selected.run.info.stalls
        if stall.start_s < selected.end_s and stall.start_s + stall.duration_s > selected.start_s
    ]


def _stalled_s(selected: Selected) -> float:
    stalls = _stalls(selected)
    workers = {stall.worker for stall in stalls}
    return max((sum(s.duration_s for s in stalls if s.worker == worker) for worker in workers), default=0.0)


def _stalled(selected: Selected) -> Finding | None:
    stalls = _stalls(selected)
    if not stalls:
        return None
    worst = max(stalls, key=lambda stall: stall.duration_s)
    others = f" (the longest of {len(stalls)} pauses)" if len(stalls) > 1 else ""
    return Finding(
        "engine_stalled",
        "warning" if worst.duration_s >= _NOTICED_STALL_S else "info",
        f"A worker was paused for {format_ms(worst.duration_s * 1000)} at {format_seconds(worst.start_s)}{others}"
        f" with {worst.in_flight:,} in flight, so requests around then were slowed by this machine, not the"
        " server; close other programs and run again.",
    )


def _local_limit(selected: Selected) -> Finding | None:
    local = [error for error in selected.run.info.errors if error.local]
    if not local or not selected.count(Outcome.CONNECTION_ERROR):
        return None
    return Finding(
        "local_limit",
        "error",
        f"{sum(error.count for error in local):,} requests failed on this machine, not at the server:"
        f" {local[0].cause}; lower the connection cap, keep connections alive, or see `loadlens doctor`.",
    )


def _before_late_pauses(stage: Selected) -> Selected:
    """A stage is judged by its end, where the burst that follows our own pause would look like overload."""
    for stall in sorted(_stalls(stage), key=lambda stall: -stall.start_s):
        # The server may need as long again to work the burst off.
        late = stall.start_s + 2 * stall.duration_s > stage.end_s - stage.duration_s / 5
        if late and stall.duration_s >= _NOTICED_STALL_S:
            stage = replace(stage, end_s=max(stall.start_s - TICK_S, stage.start_s))
    return stage


def _unloaded_service_ms(stage: Selected) -> float:
    """Service time with no queue: that of the run's first requests, or of its calmest ticks."""
    ticks = stage.run.data.series("ticks")[: stage.tick_range.stop]
    ticks = ticks[np.isfinite(ticks["service_p50_ms"])]
    # The least of many medians is low by chance alone, unless each rests on enough requests.
    counts = ticks["count"].astype(np.int64)
    block = (counts.cumsum() - counts) // _STEADY_COUNT
    sizes, sums = np.bincount(block, counts), np.bincount(block, counts * ticks["service_p50_ms"])
    steady = sizes >= _STEADY_COUNT / 2
    medians = sums[steady] / sizes[steady]
    candidates = [float(medians[0]), float(np.percentile(medians, 10))] if len(medians) else []
    first = stage.run.data.series("samples", 0.0, 5.0)
    first = first[(first["sent_ns"] >= 0) & (first["outcome"] != Outcome.CONNECTION_ERROR)][:20]
    if len(first_ms := (first["done_ns"] - first["sent_ns"]) / 1e6):
        # Both are safely above the median of the few that they look at.
        candidates += [float(first_ms[:5].max()), float(np.percentile(first_ms, 75))]
    return min(candidates, default=math.inf)


def _server_saturated(stage: Selected) -> Finding | None:
    ticks = stage.ticks
    pending = ticks["in_flight"] + ticks["backlog"]
    part = max(len(ticks) // 5, 2)
    earlier, last = (values[np.isfinite(values)] for values in (pending[-2 * part : -part], pending[-part:]))
    if not len(earlier) or not len(last):
        return None
    offered = float(np.nansum(ticks["target_per_s"][-part:])) * TICK_S
    growing = np.median(last) - np.median(earlier) > max(2, 0.02 * offered)
    # Once the oldest requests expire, pending work stops growing although the server is as far behind.
    shedding = stage.count(Outcome.UNSENT, Outcome.TIMEOUT) > 0.01 * stage.count() and np.median(last) > max(
        5, offered / part
    )
    replies = ticks["ok"] + ticks["failed"]
    frozen = not replies[-max(part // 2, 5) :].any()
    services = ticks["service_p50_ms"][np.isfinite(ticks["service_p50_ms"])]
    catching_up = ticks["ok"][-part:].sum() >= offered  # as after a freeze
    if not (growing or shedding) or frozen or catching_up or not len(services):
        return None
    unloaded_ms, loaded_ms = _unloaded_service_ms(stage), float(np.median(services[-part:]))
    if loaded_ms < _GROWTH * unloaded_ms or loaded_ms - unloaded_ms < 2:
        return None
    done = format_rate(float(ticks["ok"][-part:].mean()) / TICK_S)
    return Finding(
        "server_saturated",
        "warning",
        f"The server completed about {done} of the {format_rate(offered / part / TICK_S)} asked, and its service"
        f" time grew from {format_ms(unloaded_ms)} to {format_ms(loaded_ms)}; lower the rate, or search for its"
        " capacity.",
    )


def _connections_exhausted(stage: Selected) -> Finding | None:
    ticks, cap = stage.ticks, stage.run.info.connection_cap
    capped, service_ms = ticks["capped"] > 0, to_ms(stage.histogram("service").mean)
    if not cap or service_ms is None or capped.sum() < max(3, 0.1 * len(ticks)):
        return None
    # Little's law: connections in use = rate × the time that each request holds one.
    needed = float(np.percentile(ticks["target_per_s"][capped], 90)) * service_ms / 1000
    waited_ms = to_ms(stage.histogram(*SEND_LAG).percentile(90)) or 0.0
    if needed < 0.7 * cap or waited_ms < 1 or (ticks["ok"] + ticks["failed"])[capped].sum() == 0:
        return None
    if stage.count(Outcome.TIMEOUT) > stage.count(Outcome.OK):
        return None  # more connections would only wait for more timeouts
    return Finding(
        "connections_exhausted",
        "warning",
        f"Requests waited for the cap of {cap:,} connection{'s' * (cap != 1)} while service time stayed near"
        f" {format_ms(service_ms)}; this rate needs about {max(round(needed), cap + 1):,}, so raise the cap.",
    )


def _contention(selected: Selected) -> Finding | None:
    waiting = selected.gauges("workers")["waiting_percent"]
    waiting = waiting[np.isfinite(waiting)]
    if len(waiting) < 5 or waiting.mean() < 10:
        return None
    rivals = (
        "the server, the window or another program" if selected.run.info.local_target else "other programs"
    )
    return Finding(
        "cpu_contention",
        "warning" if waiting.mean() >= 20 else "info",
        f"The engine spent {waiting.mean():.0f}% of the time waiting for a core held by {rivals}, which adds"
        " to response times; pin it to a core of its own, or use gentle pacing.",
    )


def _omission(selected: Selected) -> Finding | None:
    response = selected.histogram()
    if selected.run.info.loop == "closed":
        ticks, typical_ms = selected.ticks, to_ms(response.percentile(50)) or math.inf
        waiting = (ticks["sent"] == 0) & (ticks["oldest_ms"] > 10 * typical_ms)
        waited_s = int(waiting.sum()) * TICK_S
        if waited_s < max(0.3, 0.01 * selected.duration_s):
            return None
        return Finding(
            "coordinated_omission",
            "warning",
            f"This closed loop sent nothing for {format_seconds(waited_s)} of {format_seconds(selected.duration_s)}"
            " while it waited for the server, so its percentiles leave out what new arrivals would have"
            " suffered; run an open loop at a fixed rate.",
        )
    total_ms, service_ms = to_ms(response.percentile(99)), to_ms(selected.histogram("service").percentile(99))
    if total_ms is None or service_ms is None or total_ms < 2 * service_ms or total_ms - service_ms < 20:
        return None
    return Finding(
        "coordinated_omission",
        "info",
        f"p99 is {format_ms(total_ms)} from the due time but {format_ms(service_ms)} from the actual send, so a"
        " tool that times from the send would hide the wait; go by response time.",
    )


def _errors(selected: Selected) -> Finding | None:
    counts = counts_of(selected)
    if not counts.failed or counts.error_share is None:
        return None
    causes = sorted(selected.run.info.errors, key=lambda error: -error.count)
    if sum(error.count for error in causes) == counts.failed:
        listed = [f"{error.count:,} × {error.cause} ({error.example})" for error in causes[:3]]
        listed += [f"{len(causes) - 3} more causes"] * (len(causes) > 3)
    else:  # causes are kept for the whole run only
        failures = [o for o in Outcome if o not in (Outcome.OK, Outcome.UNFINISHED) and selected.count(o)]
        listed = [f"{selected.count(o):,} × {o.key.replace('_', ' ')}" for o in failures]
    return Finding(
        "errors",
        "error" if counts.error_share >= 0.01 else "warning",
        f"{counts.failed:,} request{'s' * (counts.failed != 1)} ({format_share(counts.error_share)}) failed:"
        f" {'; '.join(listed)}.",
    )
