"""What another tool's file gives away about its own figures."""

from itertools import pairwise

from ...model.run.finding import Finding
from ...model.run.run import Reported
from ...model.units import format_ms
from .examination import Examination

# Tools round each figure by itself, and HdrHistogram gives the top of a bin for some and its bottom for others.
_ROUNDING_SHARE, _ROUNDING_MS = 0.02, 0.01


def import_findings(run: Examination) -> list[Finding]:
    """None for a run that Loadlens made."""
    info, doubts, findings = run.info, run.info.doubts, []
    if info.reported and (contradiction := _contradiction(info.reported)):
        message = (
            f"These figures contradict each other: {contradiction}. "
            f"Trust neither until you have imported {info.source}'s unedited output again."
        )
        findings.append(Finding("inconsistent_import", "warning", message))
    if doubts.lost:
        message = (
            f"{info.source} sent {doubts.lost:,} requests that it reports neither as answered nor as failed; they "
            "count as connection errors here. After each one it times later replies from an earlier request, so its "
            "latencies are too high. Find out why the server closes connections."
        )
        many = doubts.lost >= 0.01 * (run.counts.scheduled or 0)
        findings.append(Finding("lost_requests", "error" if many else "warning", message))
    if doubts.dropped_iterations:
        counted = "Their requests count as unsent" if info.reported else "They are in no figure here"
        message = (
            f"{info.source} dropped {doubts.dropped_iterations:,} iterations, as no virtual user was free or time ran "
            f"out. {counted}, and the latencies flatter the server. Run it again with more virtual users."
        )
        findings.append(Finding("lost_requests", "warning", message))
    if doubts.odd_lengths:
        message = (
            f"{doubts.odd_lengths:,} replies differed in length from the first. They may be lost requests, as "
            f"{info.source} takes a connection that closes with no reply for a reply of 0 bytes, or just a page that "
            "varies. They count as ok here; run the same load with `loadlens ab` to tell."
        )
        findings.append(Finding("odd_lengths", "warning", message))
    return findings


def _contradiction(reported: Reported) -> str:
    statuses = sum(reported.status_codes.values())
    if statuses and reported.replies not in (None, statuses):
        return f"there are {statuses:,} statuses for {reported.replies:,} replies"
    least, most = ("the minimum", reported.min_ms), ("the maximum", reported.max_ms)
    percentiles = [(f"p{percent:g}", ms) for percent, ms in reported.percentiles_ms]
    for rising in ([least, ("the mean", reported.mean_ms), most], [least, *percentiles, most]):
        for (lower, low_ms), (higher, high_ms) in pairwise((n, ms) for n, ms in rising if ms is not None):
            if low_ms > high_ms * (1 + _ROUNDING_SHARE) + _ROUNDING_MS:
                return f"{lower}, {format_ms(low_ms)}, is above {higher}, {format_ms(high_ms)}"
    return ""
