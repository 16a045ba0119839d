"""autocannon's JSON summary."""

import re
from datetime import datetime

from msgspec import Struct, field

from ...model.run.run import Reported
from ...store.run_writer import RunWriter
from .reading.imported import Import, ok_rate, points
from .reading.timestamps import moment


class _Totals(Struct):
    total: int
    average: float | None = None


class _Status(Struct):
    count: int


class _Summary(Struct, rename="camel"):
    latency: dict[str, float | None]
    requests: _Totals
    duration: float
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
    reported = Reported(
        requests={
            "scheduled": replies + found.errors,
            "ok": ok,
            "http_error": bad,
            "check_failed": mismatches,
            "connection_error": found.errors - found.timeouts,
            "timeout": found.timeouts,
        },
        completed_per_s=ok_rate(found.requests.average, ok, replies),
        latency_count=replies,
        min_ms=latency.get("min"),
        mean_ms=latency.get("mean", latency.get("average")),
        stdev_ms=latency.get("stddev"),
        max_ms=latency.get("max"),
        percentiles_ms=points({percent: ms for key, ms in latency.items() if (percent := _percent(key))}),
        status_codes={
            int(c): s.count for c, s in found.status_code_stats.items() if re.fullmatch("[0-9]{3}", c)
        },
        bytes_received=found.throughput.total if found.throughput else None,
    )
    started = moment(found.start.timestamp()) if found.start and 1970 < found.start.year < 2200 else None
    note = "autocannon rounds latencies down to whole milliseconds."
    return job.summary(
        reported, found.duration, source="autocannon", loop="closed", started=started, note=note
    )


def _percent(key: str) -> float | None:
    """99.9 is `p99_9`, and was `p999`."""
    match = re.fullmatch(r"p([0-9]{1,2})_?([0-9]{0,6})", key)
    return float(f"{match[1]}.{match[2]}0") if match else None
