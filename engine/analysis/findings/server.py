"""A server that falls behind, and our connection cap, which can look the same."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...model.run.finding import Finding
from ...model.run.records import TICK_S, Outcome
from ...model.units import format_ms, format_rate, format_seconds
from ..run.figures import SEND_LAG, to_ms
from ..run.patterns import Patterns
from ..run.selection import Selected, Selection
from ..run.stalls.effects import felt_ticks, stalls_in
from ..run.step_growth import Growth, service_growth
from .engine import NOTICED_PAUSE_S, cpu_contention, engine_saturated, engine_stalled, fully_busy, was_paused
from .examination import Examination, pauses_in
from .network import slow_connects

_STEADY_COUNT = 80
_GROWTH = 1.8  # service time over its unloaded value that shows a queue at the server
_GROWTH_AT_CAP = 1.15
_PROVEN, _SUSPECTED = 0.002, 0.3  # chances that the first requests were faster by luck


def server_saturated(run: Examination) -> Iterator[Finding]:
    for stage in map(_before_late_pauses, _stages(run)):
        if len(stage.ticks) >= 5 and (finding := _falling_behind(stage)):
            yield finding
            return


def connections_exhausted(run: Examination) -> Iterator[Finding]:
    if run.found(server_saturated) or stopped_answering(run):
        return
    for stage in _stages(run):
        if finding := _waiting_for_cap(stage):
            yield finding
            return


def coordinated_omission(run: Examination) -> Iterator[Finding]:
    if not run.is_ours or run.found(engine_saturated) or was_paused(run):
        return
    selected = run.selected
    if run.info.loop == "closed":
        ticks = selected.ticks
        waiting = (ticks["sent"] == 0) & (ticks["oldest_ms"] > 10 * (run.response.p50 or math.inf))
        waited_s = int(waiting.sum()) * TICK_S
        if waited_s >= max(0.3, 0.01 * selected.duration_s):
            yield Finding(
                "coordinated_omission",
                "warning",
                f"This closed loop sent nothing for {format_seconds(waited_s)} of"
                f" {format_seconds(selected.duration_s)} while it waited for the server, so its percentiles leave"
                " out what new arrivals would have suffered; run an open loop at a fixed rate.",
            )
        return
    total_ms, service_ms = run.response.p99, to_ms(selected.histogram("service").percentile(99))
    if total_ms is None or service_ms is None or total_ms < 2 * service_ms or total_ms - service_ms < 20:
        return
    if run.found(server_saturated, connections_exhausted) or not run.found(
        engine_stalled, cpu_contention, slow_connects
    ):
        yield Finding(
            "coordinated_omission",
            "info",
            f"p99 is {format_ms(total_ms)} from the due time but {format_ms(service_ms)} from the actual send, so"
            " a tool that times from the send would hide the wait; go by response time.",
        )


def stopped_answering(run: Examination) -> bool:
    """Whether most of what was sent timed out, or the server hung and never came back."""
    selected = run.selected
    timeouts = selected.where(lambda group: not group.status).count(
        Outcome.TIMEOUT
    )  # a stream that began has one
    if not timeouts or selected.selection.outcome is not None:
        return False
    if timeouts > selected.count(Outcome.OK, Outcome.HTTP_ERROR, Outcome.CHECK_FAILED):
        return True
    answered = [tally for tally in selected.tallies if tally.group.outcome < Outcome.CONNECTION_ERROR]
    silent_s = selected.end_s - max(tally.last_done_ns for tally in answered) / 1e9
    return timeouts >= 3 and silent_s > max(1, selected.duration_s / 10)


def _stages(run: Examination) -> list[Selected]:
    """Those of an open loop in which the engine kept up. A saturated one reads late, like a slow server."""
    if not run.is_ours or run.info.loop != "open":
        return []
    stages = map(run.selected.in_span, range(len(run.info.spans)))
    return [stage for stage in stages if len(stage.ticks) >= 5 and not fully_busy(stage)]


def _before_late_pauses(stage: Selected) -> Selected:
    """A stage is judged by its end, where the burst that follows a stall or our own pause would look like overload."""
    for stall in reversed(stalls_in(stage)):
        if stall.recovered_s > stage.end_s - stage.duration_s / 5 and stall.whole:
            stage = replace(stage, end_s=max(stall.held_from_s - TICK_S, stage.start_s))
    for pause in sorted(pauses_in(stage), key=lambda pause: -pause.start_s):
        # The server may need as long again to work the burst off.
        late = pause.start_s + 2 * pause.duration_s > stage.end_s - stage.duration_s / 5
        if late and pause.duration_s >= NOTICED_PAUSE_S:
            stage = replace(stage, end_s=max(pause.start_s - TICK_S, stage.start_s))
    return stage


def _falling_behind(stage: Selected) -> Finding | None:
    ticks = stage.ticks
    pending = ticks["in_flight"] + ticks["backlog"]
    part = max(len(ticks) // 5, 2)
    earlier, last = (values[np.isfinite(values)] for values in (pending[-2 * part : -part], pending[-part:]))
    if not len(earlier) or not len(last):
        return None
    offered = float(np.nansum(ticks["target_per_s"][-part:])) * TICK_S + int(
        ticks["later_steps"][-part:].sum()
    )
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
    at_cap = bool(np.median(ticks["capped"][-part:]) > 0)
    # At the cap, few of the last ticks' requests may have been sent.
    loaded_ms = min(float(np.median(services[-size:])) for size in (part, (1 + at_cap) * part))
    whose = "its service time"
    if stage.run.info.journeys:
        if not (grown := _grown_step(stage, at_cap)):
            return None
        whose = f"its service time for {stage.run.info.request_names[grown.request]}"
        _, unloaded_ms, loaded_ms = grown
    elif (unloaded_ms := _unloaded_service_ms(stage, loaded_ms, at_cap)) is None:
        return None
    answered = stage.where(lambda group: group.outcome < Outcome.CONNECTION_ERROR).histogram("service")
    if (to_ms(answered.percentile(95)) or 0) < loaded_ms / 4 and not ticks["ok"][-part:].any():
        return None  # replies were quick until they stopped: a hang, not a queue
    done = format_rate(float(ticks["ok"][-part:].mean()) / TICK_S)
    return Finding(
        "server_saturated",
        "warning",
        f"The server completed about {done} of the {format_rate(offered / part / TICK_S)} asked, and {whose}"
        f" grew from {format_ms(unloaded_ms)} to {format_ms(loaded_ms)}; lower the rate, or search for its"
        " capacity.",
    )


def _grown_step(stage: Selected, at_cap: bool) -> Growth | None:
    """With journeys, the request whose own service time grew most, if that was clearly."""
    found = service_growth(stage)
    grown = [each for each in found if each.after_ms >= _GROWTH * each.before_ms]
    if at_cap:  # there the queue is full before five requests have passed
        for each in found:
            chance, first_ms = _faster_at_first(stage, each.request)
            grown += [each._replace(before_ms=first_ms)] * (chance < _PROVEN)
    noise_ms = max(2, Patterns(stage).noise_ms / 2)
    grown = [each for each in grown if each.after_ms - each.before_ms >= noise_ms]
    return max(grown, key=lambda each: each.after_ms - each.before_ms, default=None)


def _first_service_ms(stage: Selected, request: int | None = None) -> np.ndarray:
    """Of the run's first requests, which met the least queue."""
    first = Selection(request=request).admitted(stage.run.data.series("samples", 0.0, 5.0))
    first = first[(first["sent_ns"] >= 0) & (first["outcome"] != Outcome.CONNECTION_ERROR)][:20]
    return (first["done_ns"] - first["sent_ns"]) / 1e6


def _unloaded_service_ms(stage: Selected, loaded_ms: float, at_cap: bool) -> float | None:
    """Service time with no queue, from the run's first requests or its calmest ticks, if it was clearly less."""
    medians, growth = _steady_service_ms(stage), _GROWTH
    candidates = [float(medians[0]), float(np.percentile(medians, 10))] if len(medians) else []
    if at_cap and len(medians) >= 5:
        # The cap bounds the server's queue, and so the growth: any will do that is beyond the noise.
        growth = max(_GROWTH_AT_CAP**2, math.exp(6 * float(np.median(np.abs(np.diff(np.log(medians)))))))
    if not at_cap and len(first_ms := _first_service_ms(stage)):
        # Both are safely above the median of the few that they look at.
        candidates += [float(first_ms[:5].max()), float(np.percentile(first_ms, 75))]
    candidates = [ms for ms in candidates if growth * ms <= loaded_ms]
    if at_cap and (first := _faster_at_first(stage))[0] < _PROVEN:
        candidates.append(first[1])
    unloaded_ms = min(candidates, default=math.inf)
    least_ms = 2 if loaded_ms > 3 * unloaded_ms else max(2, Patterns(stage).noise_ms / 2)
    return unloaded_ms if loaded_ms - unloaded_ms >= least_ms else None


def _steady_service_ms(stage: Selected) -> np.ndarray:
    """Medians over time, from the run's start."""
    ticks = stage.run.data.series("ticks")[: stage.tick_range.stop]
    ticks = ticks[np.isfinite(ticks["service_p50_ms"])]
    # The least of many medians is low by chance alone, unless each rests on enough requests.
    counts = np.minimum(ticks["count"], ticks["sent"]).astype(np.int64)
    block = (counts.cumsum() - counts) // _STEADY_COUNT
    sizes, sums = np.bincount(block, counts), np.bincount(block, counts * ticks["service_p50_ms"])
    steady = sizes >= _STEADY_COUNT / 2
    return np.maximum(sums[steady] / sizes[steady], 1e-6)


def _faster_at_first(stage: Selected, request: int | None = None) -> tuple[float, float]:
    """How likely it is that the first few requests were so much faster by chance, and their service time.

    Fisher's method on their ranks, which holds for any distribution and any mix of requests that stays the same.
    """
    if request is None and (journeys := stage.run.info.journeys):
        request = journeys[0].first
    every = stage.where(lambda group: request in (None, group.request)).histogram("service")
    first_ms = _first_service_ms(stage, request)
    others = [max(every.count_between(0, _GROWTH_AT_CAP * ms * 1e6) - 1, 0.2) for ms in first_ms.tolist()]
    found = [(1.0, math.inf)]
    for size in (1, 2, 4, 8, 16):
        if every.count and size <= min(len(first_ms), (stage.run.info.connection_cap or math.inf) - 1):
            surprise = -sum(math.log(count / every.count) for count in others[:size])
            chance = math.exp(-surprise) * sum(surprise**n / math.factorial(n) for n in range(size))
            found.append((chance, float(np.median(first_ms[:size]))))
    return min(found)


def _waiting_for_cap(stage: Selected) -> Finding | None:
    ticks, cap = stage.ticks, stage.run.info.connection_cap
    capped, service_ms = ticks["capped"] > 0, to_ms(stage.histogram("service").mean)
    capped &= ~felt_ticks(stage)  # a stall fills any cap
    if not cap or service_ms is None or capped.sum() < max(3, 0.1 * len(ticks)):
        return None
    # Little's law: connections in use = rate × the time that each request holds one.
    needed = float(np.percentile(ticks["target_per_s"][capped], 90)) * service_ms / 1000
    if later := set(stage.run.info.later_steps):  # each arrival brings these with it
        needed *= stage.count() / max(stage.where(lambda group: group.request not in later).count(), 1)
    streams = stage.run.info.streams_per_connection
    needed /= streams or 1
    waited_ms = to_ms(stage.histogram(*SEND_LAG).percentile(90)) or 0.0
    # The burst after a pause of ours fills any cap that has little to spare.
    least = 1.0 if any(pause.duration_s >= NOTICED_PAUSE_S for pause in pauses_in(stage)) else 0.7
    if needed < least * cap or waited_ms < 1 or (ticks["ok"] + ticks["failed"])[capped].sum() == 0:
        return None
    each = f" of {streams:,} stream{'s' * (streams != 1)}" if streams else ""
    doubt = " The first replies were faster, so the server may turn out to be full too."
    return Finding(
        "connections_exhausted",
        "warning",
        f"Requests waited for the cap of {cap:,} connection{'s' * (cap != 1)}{each}; at a service time of"
        f" {format_ms(service_ms)} this rate needs about {max(math.ceil(needed) if streams else round(needed), cap + 1):,}, so raise the cap."
        + doubt
        * (_faster_at_first(stage)[0] < _SUSPECTED),
    )
