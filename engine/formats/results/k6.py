"""k6's CSV output, and its summary from --summary-export or handleSummary."""

import re
from typing import Any

import numpy as np
from msgspec import Struct

from ...model.run.records import Outcome
from ...model.run.run import Reported
from ...store.run_writer import RunWriter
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
    if not latency:
        raise job.file.problem("is a summary of k6 without http_req_duration: it timed no HTTP requests")
    requests = {} if total is None else {"scheduled": total}
    failed = count("http_req_failed", "passes")  # a rate's "passes" are the times that it was true
    if total is not None and failed is not None:
        requests |= {"ok": total - failed, "http_error": failed}
    listed = {float(m[1]): ms for key, ms in latency.items() if (m := re.fullmatch(r"p\((\d+\.?\d*)\)", key))}
    reported = Reported(
        requests=requests,
        completed_per_s=ok_rate(per_s, (total or 0) - (failed or 0), total or 0),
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
    return job.summary(reported, duration_s and round(duration_s, 6), source="k6", note=note)


def read_csv(job: Import) -> RunWriter | None:
    if not (layout := find_header(job.file.head, *_READ[:3])):
        return None
    log = RequestLog(job.file)
    for batch in batches(job.file, layout, *_READ):
        metrics = batch.columns["metricname"]
        wanted = {name for name in set(metrics) if name.strip().lower() == "http_req_duration"}
        if kept := [index for index, name in enumerate(metrics) if name in wanted]:
            columns = {name: [cells[index] for index in kept] for name, cells in batch.columns.items()}
            _add(log, RowBlock(batch.file, batch.separator, [batch.lines[index] for index in kept], columns))
    # Bytes are counted for each iteration, not for each request.
    unrecorded = ("bytes_sent", "bytes_received", *["outcomes"] * ("status" not in layout.places))
    return log.record(job.described(source="k6", unrecorded=unrecorded, note=_LOOP_NOTE), job.progress)


def _add(log: RequestLog, batch: RowBlock) -> None:
    latency_ns, ended_ns = batch.numbers("metricvalue") * 1e6, log.times.read(batch, "timestamp")
    # k6 stamps the end of a request. With whole seconds, that second is all that is known.
    start_ns = ended_ns - latency_ns.clip(0, 1e15).astype(np.int64) if (ended_ns % 10**9).any() else ended_ns
    names = [
        f"{method} {name}" for method, name in zip(batch.texts("method"), batch.texts("name"), strict=True)
    ]
    rows, errors = log.new_rows(start_ns, latency_ns, names), batch.texts("error")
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
