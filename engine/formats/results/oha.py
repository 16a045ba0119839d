"""oha's JSON summary."""

import re

from msgspec import Struct

from ...model.run.records import Outcome
from ...model.run.run import ErrorCause, Reported
from ...store.run.run_writer import RunWriter
from .reading.imported import Import, points
from .reading.request_log import failure_of, foreign_text


class _Totals(Struct, rename="camel"):
    total: float
    slowest: float | None = None
    fastest: float | None = None
    average: float | None = None
    total_data: int | None = None


class _Summary(Struct, rename="camel"):
    summary: _Totals
    status_code_distribution: dict[str, int]
    latency_percentiles: dict[str, float | None] = {}
    error_distribution: dict[str, int] = {}


def read(job: Import) -> RunWriter | None:
    if not re.search(r'"(successRate|latencyPercentiles)"\s*:', job.file.head):
        return None
    found = job.json(_Summary, "oha")
    totals = found.summary
    statuses = {
        int(code): n for code, n in found.status_code_distribution.items() if re.fullmatch("[0-9]{3}", code)
    }
    # oha's own success rate counts any reply, a 500 too.
    replies, ok = sum(statuses.values()), sum(n for status, n in statuses.items() if status < 400)
    requests = {"ok": ok, "http_error": replies - ok, "connection_error": 0, "timeout": 0, "unfinished": 0}
    causes = []
    for error, count in found.error_distribution.items():
        outcome = Outcome.UNFINISHED if error.startswith("aborted due to") else failure_of(error)
        requests[outcome.key] += count
        if outcome != Outcome.UNFINISHED:
            causes.append(ErrorCause(outcome.key.replace("_", " "), count, foreign_text(error)))

    def ms(seconds: float | None) -> float | None:
        return None if seconds is None or not replies else round(seconds * 1e3, 6)

    listed = {
        float(key[1:]): value
        for key, seconds in found.latency_percentiles.items()
        if re.fullmatch(r"p\d+\.?\d*", key) and (value := ms(seconds)) is not None
    }
    reported = Reported(
        requests={"scheduled": sum(requests.values())} | requests,
        completed_per_s=round(min(ok, 2**63) / totals.total, 3) if totals.total else None,
        replies=replies,
        latency_count=replies,
        min_ms=ms(totals.fastest),
        mean_ms=ms(totals.average),
        max_ms=ms(totals.slowest),
        percentiles_ms=points(listed),
        status_codes=statuses,
        bytes_received=totals.total_data,
    )
    note = "oha is a closed loop unless given -q, and does not say which it was. It counts the bytes of bodies only."
    return job.summary(reported, totals.total, source="oha", note=note, errors=tuple(causes[:20]))
