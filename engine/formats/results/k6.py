"""k6's CSV output, and its summary from --summary-export or handleSummary."""

import re
from typing import Any

from msgspec import Struct

from ...model.run.records import Outcome
from ...model.run.run import Doubts, Reported
from ...store.run.run_writer import RunWriter
from .reading.delimited import RowBlock, batches, find_header
from .reading.imported import Import, json_start, ok_rate, points
from .reading.request_log import RequestLog, failure_of

_READ = ("metricname", "timestamp", "metricvalue", "status", "error", "expectedresponse", "method", "name")
_LOOP_NOTE = "k6 does not say whether its executor was an open or a closed loop."


class _State(Struct, rename="camel"):
    test_run_duration_ms: float | None = None


class _Summary(Struct):
    metrics: dict[str, dict[str, Any]]
    state: _State | None = None


def read_summary(job: Import) -> RunWriter | None:
    head = job.file.head
    if json_start(head) is None or not re.search(r'"root_group"|"http_reqs"\s*:', head):
        return None
    summary = job.json(_Summary, "k6")

    def values(metric: str) -> dict[str, float]:
        table = summary.metrics.get(metric, {})
        table = table["values"] if isinstance(table.get("values"), dict) else table
        return {
            key: value for key, value in table.items() if type(value) in (int, float) and abs(value) < 2**63
        }

    def count(metric: str, key: str = "count") -> int | None:
        return int(values(metric)[key]) if key in values(metric) else None

    latency, total, per_s = values("http_req_duration"), count("http_reqs"), values("http_reqs").get("rate")
    if not latency and "http_req_duration" in summary.metrics:
        raise job.file.problem("is not as k6 writes its results: http_req_duration holds no numbers")
    if not latency:
        raise job.file.problem("is a summary of k6 without http_req_duration: it timed no HTTP requests")
    requests = {} if total is None else {"scheduled": total}
    failed = count("http_req_failed", "passes")  # a rate's "passes" are the times that it was true
    dropped = count("dropped_iterations") or 0
    if total is not None and failed is not None:
        requests |= {"ok": max(total - failed, 0), "http_error": failed}
        if dropped:  # each would have made as many requests as the others did
            unsent = round(dropped * total / (count("iterations") or total or 1))
            requests |= {"scheduled": total + unsent, "unsent": unsent}
    listed = {float(m[1]): ms for key, ms in latency.items() if (m := re.fullmatch(r"p\((\d+\.?\d*)\)", key))}
    reported = Reported(
        requests=requests,
        completed_per_s=ok_rate(per_s, max((total or 0) - (failed or 0), 0), total or 0),
        replies=total,
        latency_count=total,
        min_ms=latency.get("min"),
        mean_ms=latency.get("avg"),
        max_ms=latency.get("max"),
        percentiles_ms=points(listed | ({50.0: latency["med"]} if "med" in latency else {})),
        bytes_sent=count("data_sent"),
        bytes_received=count("data_received"),
    )
    stated_ms = summary.state.test_run_duration_ms if summary.state else None
    duration_s = stated_ms / 1e3 if stated_ms else total / per_s if total and per_s else None
    note = _LOOP_NOTE + " Its failures count as HTTP errors, though some may have had no reply." * bool(
        failed
    )
    doubts = Doubts(dropped_iterations=max(dropped, 0))
    return job.summary(reported, duration_s and round(duration_s, 6), source="k6", doubts=doubts, note=note)


def read_csv(job: Import) -> RunWriter | None:
    if not (layout := find_header(job.file.head, *_READ[:3])):
        return None
    log, dropped = RequestLog(job.file, stamps_ends=True), 0
    for batch in batches(job.file, layout, *_READ):
        if timed := _rows_of(batch, "http_req_duration"):
            _add(log, timed)
        if drops := _rows_of(batch, "dropped_iterations"):
            dropped = min(dropped + int(drops.numbers("metricvalue").sum()), 2**62)
    # Bytes are counted for each iteration, not for each request.
    unrecorded = ("bytes_sent", "bytes_received", *["outcomes"] * ("status" not in layout.places))
    doubts = Doubts(dropped_iterations=dropped)
    return log.record(
        job.described(source="k6", unrecorded=unrecorded, doubts=doubts, note=_LOOP_NOTE), job.progress
    )


def _rows_of(batch: RowBlock, metric: str) -> RowBlock:
    metrics = batch.columns["metricname"]
    spellings = {name for name in set(metrics) if name.strip().lower() == metric}
    kept = [index for index, name in enumerate(metrics) if name in spellings] if spellings else []
    columns = {name: [cells[index] for index in kept] for name, cells in batch.columns.items()}
    return RowBlock(batch.file, batch.separator, [batch.lines[index] for index in kept], columns)


def _add(log: RequestLog, batch: RowBlock) -> None:
    latency_ns, ended_ns = batch.numbers("metricvalue") * 1e6, log.times.read(batch, "timestamp")
    names = [
        f"{method} {name}" for method, name in zip(batch.texts("method"), batch.texts("name"), strict=True)
    ]
    rows, errors = log.new_rows(ended_ns, latency_ns, names), batch.texts("error")
    if "status" in batch.columns:
        rows["status"] = batch.numbers("status", whole=True, absent=0).clip(0, 999)
        rows["outcome"] = list(
            map(_outcome, rows["status"].tolist(), errors, batch.texts("expectedresponse"))
        )
    log.add(rows, lambda index: errors[index])


def _outcome(status: int, error: str, expected: str) -> Outcome:
    expected = expected.strip().lower()
    if not status:
        return failure_of(error)
    if status >= 400:
        return Outcome.OK if expected == "true" else Outcome.HTTP_ERROR
    return Outcome.CHECK_FAILED if expected == "false" else Outcome.OK
