"""Requests that failed, a run that failed, and too few requests to tell."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model.run.finding import Finding
from ...model.run.records import Outcome
from ...model.units import format_ms, format_share
from ...stats.modes import MIN_SAMPLES
from ..run.figures import to_ms
from ..run.patterns import samples_needed, thin_percentiles
from ..run.selection import WHOLE, select
from .engine import engine_saturated
from .examination import Examination
from .failing import FROM_THE_START, described, explanation_of, failing_now, mostly_redirected
from .server import server_saturated, stopped_answering


def run_failed(run: Examination) -> Iterator[Finding]:
    if failure := run.info.failure:
        yield Finding("run_failed", "error", f"{failure.rstrip('.')}. What was measured until then is kept.")


def lost_requests(run: Examination) -> Iterator[Finding]:
    lost, scheduled = run.counts.unfinished, run.counts.scheduled
    if not (run.is_ours and run.info.status in ("interrupted", "failed") and lost and scheduled):
        return
    if any(host.failure for host in run.info.hosts):
        return  # the failure accounts for them, and nobody knows whether they had a reply
    oldest_ms = to_ms(run.selected.where(lambda group: group.outcome == Outcome.UNFINISHED).histogram().max)
    yield Finding(
        "lost_requests",
        "warning" if lost >= 0.01 * scheduled else "info",
        f"{lost:,} request{'s' * (lost != 1)} ({format_share(lost / scheduled)}) had no reply when the run broke"
        f" off, the oldest after {format_ms(oldest_ms)}, and may have failed; run again to the end.",
    )


def errors(run: Examination) -> Iterator[Finding]:
    counts = run.counts
    if run.selected.selection in (WHOLE, FROM_THE_START) and (alarm := failing_now(run.selected.run)):
        yield alarm
        return
    if not counts.failed or counts.error_share is None:
        yield from _errors_in_warmup(run)
        return
    if counts.failed == run.info.doubts.lost:  # an import's own finding says more
        return
    causes = sorted(run.info.errors, key=lambda error: -error.count)
    if sum(error.count for error in causes) == counts.failed:
        listed = [f"{error.count:,} × {described(error)}" for error in causes[:3]]
        listed += [f"{len(causes) - 3} more cause{'s' * (len(causes) > 4)}"] * (len(causes) > 3)
    else:  # causes are kept for the whole run only
        failures = [outcome for outcome in Outcome if outcome not in (Outcome.OK, Outcome.UNFINISHED)]
        listed = [f"{n:,} × {o.key.replace('_', ' ')}" for o in failures if (n := getattr(counts, o.key))]
    message = (
        f"{counts.failed:,} request{'s' * (counts.failed != 1)} ({format_share(counts.error_share)}) failed"
    )
    message += f": {'; '.join(listed)}." if listed else "."
    if run.is_ours and stopped_answering(run) and not run.found(engine_saturated, server_saturated):
        held = ", and what it left unanswered held every connection" if counts.unsent else ""
        message += f" The server gave no reply in time{held}; see whether it hangs, or raise the timeout."
    message = f"{message} {explanation_of(run.selected)}".rstrip()
    yield Finding("errors", "error" if counts.error_share >= 0.01 else "warning", message)


def _errors_in_warmup(run: Examination) -> Iterator[Finding]:
    """A run that was stopped then has no figures, and is often stopped because of them."""
    info, selected = run.info, run.selected
    if info.errors and info.warmup_s and selected.selection == WHOLE and not selected.count():
        for finding in errors(Examination(select(selected.run, FROM_THE_START))):
            yield replace(finding, message=f"In the warm-up, {finding.message}")


def redirected(run: Examination) -> Iterator[Finding]:
    if finding := mostly_redirected(run.selected):
        yield finding


def few_samples(run: Examination) -> Iterator[Finding]:
    """p99.9 alone raises nothing, since most short runs would then carry this."""
    count, ok = run.response.count, run.counts.ok if run.selected.selection.outcome is None else None
    if run.info.status == "running" or count is None or (count >= samples_needed(99) and ok != 0):
        return
    if not count or ok == 0:
        message = "Not enough data: no request succeeded here, so there is nothing to analyse."
        yield Finding("few_samples", "warning", message)
        return
    thin = [name for name in thin_percentiles(count) if name != "p99.9"]
    problem = f"Not enough data for a steady {', '.join(thin)}" + ", or for modes" * (count < MIN_SAMPLES)
    message = (
        f"{problem}: p99 takes {samples_needed(99):,} requests and this has {count:,}; "
        "run for longer or at a higher rate."
    )
    yield Finding("few_samples", "warning" if "p90" in thin else "info", message)
