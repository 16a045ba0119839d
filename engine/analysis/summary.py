"""One run's figures and findings. Encoded as JSON, a `Summary` is the public summary format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import msgspec
from msgspec import Struct

from ..model.run.finding import Finding, LimitedBy
from ..model.run.records import Metric, Outcome
from ..model.run.run import ErrorCause, Headline, Reported, Run, Status
from ..model.run.setup import SetupFigures
from ..model.scenario.scenario import Loop
from ..model.units import format_ms, format_seconds
from .findings.catalog import findings_of, limit_of
from .findings.examination import Examination
from .run.figures import (
    SEND_LAG,
    Counts,
    Distribution,
    Rates,
    counts_of,
    distribution_of,
    main_figures,
    rates_of,
    reported_distribution,
    time_taken_s,
)
from .run.hosts import HostFigures, host_figures, worker_use
from .run.journeys import JourneyFigures, journey_figures
from .run.patterns import ModeFigures, StepChange, TrendFigures, cache_parts, describe_steps, thin_percentiles
from .run.requirements import RequirementResult, check_names, check_requirement
from .run.selection import WHOLE, Selected, Selection, select
from .run.server_timing import Unexplained, server_timings
from .run.server_use import ServerUse, server_use
from .run.stalls.stall import StallFigures, figures_of
from .run.streams import StreamFigures, stream_figures

_PHASES: tuple[Metric, ...] = ("connect", "tls", "wait", "transfer")


class Bytes(Struct, frozen=True):
    sent: int | None = None
    received: int | None = None
    per_reply: float | None = None
    received_per_s: float | None = None


class EngineFigures(Struct, frozen=True):
    """Percent of one core, averaged over the workers."""

    transport: str | None = None
    workers: int | None = None
    cpu_percent: float | None = None
    busy_percent: float | None = None
    addresses: tuple[str, ...] = ()
    resent: int | None = None  # in the whole run: HTTP/2 streams that the server declared unprocessed
    hosts: tuple[HostFigures, ...] = ()  # none if this machine sent the load itself


class CacheFigures(Struct, frozen=True):
    hit_ratio: float
    hit_ms: Distribution
    miss_ms: Distribution
    header: str


class Part(Struct, frozen=True):
    """The figures of one stage, request name, host, outcome or header value."""

    name: str
    requests: Counts
    rate: Rates
    response_ms: Distribution


class Summary(Struct, frozen=True, kw_only=True):
    format: int = 1
    id: str
    name: str
    variant: str | None
    file: str | None
    started: datetime | None
    status: Status
    source: str
    tags: tuple[str, ...]
    commit: str | None = None  # of the server's directory
    branch: str | None = None
    loop: Loop | None
    duration_s: float | None
    window_s: tuple[float, float] | None  # the time that these figures cover
    requests: Counts
    rate: Rates
    response_ms: Distribution
    service_ms: Distribution = Distribution()
    send_lag_ms: Distribution = Distribution()
    send_lag_by_cause_ms: dict[str, Distribution] = {}  # engine, connection
    phases_ms: dict[str, Distribution] = {}  # connect, tls, wait, transfer
    status_codes: dict[str, int] = {}
    bytes: Bytes = Bytes()
    engine: EngineFigures = EngineFigures()
    server: ServerUse | None = None  # the watched processes
    limited_by: LimitedBy | None = None
    modes: tuple[ModeFigures, ...] = ()
    trend: TrendFigures | None = None
    step_changes: tuple[StepChange, ...] = ()
    stalls: StallFigures | None = None
    settled_s: float | None = None  # where a slow start ends
    few_samples: tuple[str, ...] = ()  # percentiles with fewer than ten samples above them
    cache: CacheFigures | None = None
    stream: StreamFigures | None = None
    server_timing_ms: dict[str, Distribution] = {}
    unexplained_ms: Unexplained | None = None  # by Server-Timing
    stages: tuple[Part, ...] = ()
    by_request: tuple[Part, ...] = ()
    journeys: tuple[JourneyFigures, ...] = ()
    setup: SetupFigures | None = None  # of the whole run
    by_outcome: tuple[Part, ...] = ()
    by_header: tuple[Part, ...] = ()  # by the value of `engine.split_header`
    by_host: tuple[Part, ...] = ()
    errors: tuple[ErrorCause, ...] = ()  # of the whole run
    requirements: tuple[RequirementResult, ...] = ()
    findings: tuple[Finding, ...] = ()


def summarize(run: Run, selection: Selection = WHOLE, require: Sequence[str] | None = None) -> Summary:
    """`require` replaces the requirements that the run was made with."""
    return summary_of(select(run, selection), require)


def summary_of(selected: Selected, require: Sequence[str] | None = None) -> Summary:
    return summary_from(Examination(selected), require)


def summary_from(examined: Examination, require: Sequence[str] | None = None) -> Summary:
    """For a caller that goes on to use the examination's patterns."""
    selected = examined.selected
    run, info = selected.run, selected.run.info
    counts, rates, response = examined.counts, examined.rates, examined.response
    if require is None:
        require = info.scenario.require if info.scenario else ()
    else:
        check_names(require, info)
    known_time = info.end_s is not None or not info.reported
    summary = Summary(
        id=info.id,
        name=info.name,
        variant=info.variant,
        file=str(run.path) if run.path else None,
        started=info.started and info.started.replace(microsecond=0),
        status=info.status,
        source=info.source,
        tags=info.tags,
        commit=info.commit or None,
        branch=info.branch or None,
        loop=info.loop,
        duration_s=selected.duration_s if known_time else None,
        window_s=(selected.start_s, selected.end_s) if known_time else None,
        requests=counts,
        rate=rates,
        response_ms=response,
        few_samples=thin_percentiles(response.count),
        errors=info.errors,
        requirements=tuple(check_requirement(text, selected, response, counts, rates) for text in require),
        limited_by=limit_of(examined),
        findings=findings_of(examined),
    )
    return _with_reported(summary, info.reported) if info.reported else _with_recorded(summary, examined)


def headline_of(run: Run) -> Headline:
    require = run.info.scenario.require if run.info.scenario else ()
    selected = select(run) if require else select(run, metrics=("response",))
    counts, rates, response = main_figures(selected)
    checked = (check_requirement(text, selected, response, counts, rates) for text in require)
    return Headline(
        requests=counts.scheduled,
        p50_ms=response.p50,
        p99_ms=response.p99,
        completed_per_s=rates.completed,
        error_share=counts.error_share,
        unmet=tuple(result.expression for result in checked if not result.met),
    )


def describe_course(summary: Summary) -> str:
    """How the median went over time, in a few words; empty if that is not known."""
    trend = summary.trend
    if summary.step_changes:
        return describe_steps(summary.step_changes)
    if summary.settled_s:
        return f"slow at first, steady from {format_seconds(summary.settled_s)}"
    if not trend or not trend.drifting:
        return "steady" if trend else ""
    sign = "−" if trend.slope_ms_per_s < 0 else "+"
    return f"{sign}{format_ms(abs(trend.slope_ms_per_s))} each second, from {format_ms(trend.intercept_ms)}"


def _with_reported(summary: Summary, reported: Reported) -> Summary:
    answered = sum(reported.requests.get(key, 0) for key in ("ok", "http_error", "check_failed"))
    replies = reported.replies or answered  # 1.0.0 did not store them
    return msgspec.structs.replace(
        summary,
        service_ms=reported_distribution(reported.service_percentiles_ms),
        status_codes={str(status): count for status, count in sorted(reported.status_codes.items())},
        bytes=_bytes(reported.bytes_sent, reported.bytes_received, replies, summary.duration_s),
    )


def _with_recorded(summary: Summary, examined: Examination) -> Summary:
    selected, info, patterns = examined.selected, examined.info, examined.patterns
    statuses: Counter[int] = Counter()
    for tally in selected.tallies:
        statuses[tally.group.status] += tally.count
    del statuses[0]
    sent, received = (
        None if name in info.unrecorded else sum(getattr(tally, name) for tally in selected.tallies)
        for name in ("bytes_sent", "bytes_received")
    )
    server_timing_ms, unexplained_ms = server_timings(selected)
    arriving = selected.while_arriving()
    received_s = arriving.duration_s and time_taken_s(arriving)
    if received and (meanwhile := sum(tally.bytes_received for tally in arriving.tallies)):
        received_s *= received / meanwhile  # the rest came after the time was up
    return msgspec.structs.replace(
        summary,
        modes=patterns.modes,
        trend=patterns.trend,
        step_changes=patterns.steps,
        stalls=figures_of(examined.stalls),
        settled_s=patterns.settled_s,
        service_ms=distribution_of(selected, "service"),
        send_lag_ms=distribution_of(selected, *SEND_LAG),
        send_lag_by_cause_ms={lag.removeprefix("lag_"): distribution_of(selected, lag) for lag in SEND_LAG},
        phases_ms={phase: distribution_of(selected, phase) for phase in _PHASES},
        status_codes={str(status): count for status, count in sorted(statuses.items())},
        bytes=_bytes(sent, received, statuses.total(), received_s),
        engine=_engine(examined),
        server=server_use(selected),
        cache=_cache(selected),
        stream=stream_figures(selected),
        server_timing_ms=server_timing_ms,
        unexplained_ms=unexplained_ms,
        stages=_stages(selected),
        by_request=_parts(selected, "request", info.request_names) if any(info.request_names) else (),
        journeys=journey_figures(selected),
        setup=SetupFigures.of(info.setup),
        by_outcome=()
        if "outcomes" in info.unrecorded
        else _parts(selected, "outcome", [o.key for o in Outcome]),
        by_header=_by_header(selected),
        by_host=_by_host(examined),
    )


def _bytes(sent: int | None, received: int | None, replies: int | None, taken_s: float | None) -> Bytes:
    if received is None:
        return Bytes(sent)
    per_reply = round(received / replies, 1) if replies else None
    return Bytes(sent, received, per_reply, round(received / taken_s, 1) if taken_s else None)


def _engine(examined: Examination) -> EngineFigures:
    info, hosts = examined.info, tuple(map(host_figures, examined.hosts))
    return EngineFigures(
        info.transport, info.workers, *worker_use(examined.selected), info.addresses, info.resent, hosts
    )


def _cache(selected: Selected) -> CacheFigures | None:
    hits, misses = cache_parts(selected)
    if not hits.count() + misses.count():
        return None
    ratio = hits.count() / (hits.count() + misses.count())
    return CacheFigures(ratio, distribution_of(hits), distribution_of(misses), selected.run.info.split_header)


def _part(name: str, selected: Selected) -> Part:
    return Part(name, counts_of(selected), rates_of(selected), distribution_of(selected))


def _stages(selected: Selected) -> tuple[Part, ...]:
    spans = selected.run.info.spans
    if sum(not span.warmup for span in spans) < 2:
        return ()
    parts = [(span.name, selected.in_span(index)) for index, span in enumerate(spans)]
    return tuple(_part(name, part) for name, part in parts if part.duration_s)


def _parts(selected: Selected, key: str, names: Sequence[str]) -> tuple[Part, ...]:
    parts = []
    for value in sorted({getattr(tally.group, key) for tally in selected.tallies}):
        part = selected.where(lambda group, value=value: getattr(group, key) == value)
        selection = msgspec.structs.replace(selected.selection, **{key: value})
        parts.append(_part(names[int(value)] or "(none)", replace(part, selection=selection)))
    return tuple(parts)


def _by_host(examined: Examination) -> tuple[Part, ...]:
    """Each has its share of the whole throughput, so that theirs add up."""
    completed, ok = examined.rates.completed, sum(part.count(Outcome.OK) for part in examined.hosts)
    return tuple(
        Part(
            part.host.name,
            counts_of(part),
            Rates(completed=completed and round(completed * part.count(Outcome.OK) / max(ok, 1), 3)),
            distribution_of(part),
        )
        for part in examined.hosts
    )


def _by_header(selected: Selected) -> tuple[Part, ...]:
    info = selected.run.info
    if not (info.scenario and info.scenario.engine.split_header):
        return ()
    return _parts(selected.where(lambda group: group.status > 0), "label", info.labels)
