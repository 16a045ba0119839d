"""Every finding about one run, and what limited the run."""

from ...model.run.finding import Finding, LimitedBy, worst_first
from ...model.run.records import Outcome
from . import (
    caching,
    drift,
    engine,
    hosts,
    imported,
    inputs,
    modes,
    network,
    outcomes,
    profiling,
    server,
    stalls,
)
from .examination import Examination, Finder

# Among findings of one severity this is the order shown: causes before their symptoms.
FINDERS: tuple[Finder, ...] = (
    outcomes.run_failed,
    imported.import_findings,
    inputs.later_scenario,
    inputs.data_file,
    profiling.profile_problem,
    inputs.setup_failed,
    outcomes.redirected,
    engine.local_limit,
    engine.engine_saturated,
    server.server_saturated,
    server.connections_exhausted,
    network.slow_connects,
    network.delayed_ack,
    stalls.server_stalled,
    engine.engine_stalled,
    outcomes.errors,
    outcomes.lost_requests,
    hosts.host_differs,
    drift.step_change,
    drift.not_warmed_up,
    drift.trend,
    server.coordinated_omission,
    modes.multimodal,
    engine.cpu_contention,
    caching.hit_ratio_uncertain,
    inputs.forwarder,
    inputs.watch_lost,
    outcomes.few_samples,
)
_LIMITS: tuple[tuple[LimitedBy, Finder], ...] = (
    ("machine", engine.local_limit),
    ("engine", engine.engine_saturated),
    ("server", server.server_saturated),
    ("connections", server.connections_exhausted),
)


def findings_of(run: Examination) -> tuple[Finding, ...]:
    """Worst first, except that a limit or a stall goes before the failures that it caused."""
    findings = worst_first(list(run.found(*FINDERS)))
    if 2 * run.selected.count(Outcome.UNSENT, Outcome.TIMEOUT) <= (run.counts.failed or 0):
        return findings
    first = run.found(outcomes.run_failed, *(finder for _, finder in _LIMITS), stalls.server_stalled)
    return (*first, *(finding for finding in findings if finding not in first))


def limit_of(run: Examination) -> LimitedBy | None:
    """A pause of ours counts last: the other limits are judged with it left out, and would hold without it."""
    if not run.is_ours:
        return None
    for limit, finder in _LIMITS:
        if run.found(finder):
            return limit
    if server.stopped_answering(run):
        return "server"
    return (
        "engine"
        if engine.was_paused(run) and engine.paused_s(run) >= 0.02 * run.selected.duration_s
        else None
    )
