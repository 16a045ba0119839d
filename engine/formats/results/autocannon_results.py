"""autocannon's JSON summary."""

import re
from datetime import datetime

from msgspec import Struct, field

from ...model.run.run import Doubts, Reported
from ...store.run.run_writer import RunWriter
from .reading.imported import Import, ok_rate, points
from .reading.timestamps import moment


class _Totals(Struct):
    total: int
    average: float | None = None  # of a sample
    sent: int | None = None


class _Status(Struct):
    count: int


class _Summary(Struct, rename="camel"):
    latency: dict[str, float | None]
    requests: _Totals
    duration: float
    connections: int = 1
    pipelining: int = 1
    sample_int: float = 1000  # ms
    throughput: _Totals | None = None
    start: datetime | None = None
    errors: int = 0  # the timeouts included
    timeouts: int = 0
    mismatches: int = 0
    client_errors: int = field(default=0, name="4xx")
    server_errors: int = field(default=0, name="5xx")
    status_code_stats: dict[str, _Status] = {}


def read(job: Import) -> RunWriter | None:
    if not re.search(r'"(non2xx|pipelining)"\s*:', job.file.head):
        return None
    found = job.json(_Summary, "autocannon")
    replies, bad = found.requests.total, found.client_errors + found.server_errors
    mismatches = min(found.mismatches, max(replies - bad, 0))
    ok = max(replies - bad - mismatches, 0)
    latency = {key: ms for key, ms in found.latency.items() if ms is not None and replies}
    percentiles_ms = points({percent: ms for key, ms in latency.items() if (percent := _percent(key))})
    if "min" in latency:  # its own is the least above 0
        latency["min"] = min([latency["min"], *(ms for _, ms in percentiles_ms)])
    per_s = found.requests.average
    per_s = per_s * 1000 / found.sample_int if per_s is not None and found.sample_int else None
    notes = ["autocannon rounds latencies down to whole milliseconds."]
    if replies and found.errors > found.timeouts:
        notes.append(
            "After a broken connection it times replies from an earlier request, so they may be far too high."
        )
    lost = _lost(found, per_s or 0, notes)
    reported = Reported(
        requests={
            "scheduled": replies + found.errors + lost,
            "ok": ok,
            "http_error": bad,
            "check_failed": mismatches,
            "connection_error": found.errors - found.timeouts + lost,
            "timeout": found.timeouts,
        },
        completed_per_s=ok_rate(per_s, ok, replies),
        replies=replies,
        latency_count=replies,
        min_ms=latency.get("min"),
        mean_ms=latency.get("mean", latency.get("average")),
        stdev_ms=latency.get("stddev"),
        max_ms=latency.get("max"),
        percentiles_ms=percentiles_ms,
        status_codes={
            int(c): s.count for c, s in found.status_code_stats.items() if re.fullmatch("[0-9]{3}", c)
        },
        bytes_received=found.throughput.total if found.throughput else None,
    )
    started = moment(found.start.timestamp()) if found.start and 1970 < found.start.year < 2200 else None
    return job.summary(
        reported,
        found.duration,
        source="autocannon",
        loop="closed",
        started=started,
        doubts=Doubts(lost=lost),
        note=" ".join(notes),
    )


def _lost(found: _Summary, per_s: float, notes: list[str]) -> int:
    """Requests whose connection closed with no reply, which autocannon counts only as sent.

    Given a rate, which the file does not state, it counts one second's worth as sent that never were.
    """
    in_flight = found.connections * found.pipelining
    unanswered = (found.requests.sent or 0) - found.requests.total - found.errors
    if corrected := (found.latency.get("totalCount") or 0) > found.requests.total:
        notes.append("Given a rate, it adds made-up latencies for coordinated omission.")
    if unanswered <= in_flight:
        return 0
    if corrected or (unanswered <= 2**63 and abs(unanswered - per_s) <= 0.05 * per_s + in_flight):
        notes.append(
            f"It counts {unanswered:,} more requests as sent than answered. They are left out, as a rate (-r, -R) "
            "inflates that count, and lost requests cannot be told from the excess."
        )
        return 0
    return unanswered - in_flight


def _percent(key: str) -> float | None:
    """99.9 is `p99_9`, and was `p999`."""
    match = re.fullmatch(r"p([0-9]{1,2})_?([0-9]{0,6})", key)
    return float(f"{match[1]}.{match[2]}0") if match else None
