"""vegeta's results, encoded as JSON lines or CSV."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile, islice
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ...model.run.records import Outcome
from ...store.run.run_writer import RunWriter
from .reading.delimited import batches, find_rows
from .reading.imported import Import, json_start
from .reading.request_log import RequestLog, failure_of

_COLUMNS = (
    "timestamp",
    "code",
    "latency",
    "bytes_out",
    "bytes_in",
    "error",
    "body",
    "attack",
    "seq",
    "method",
    "url",
)
_NOTE = "vegeta times each request from its actual sending, and counts the bytes of bodies only."
_Amount = Annotated[int, Meta(ge=0, le=2**62)]


class _Result(Struct, gc=False):
    timestamp: datetime
    code: Annotated[int, Meta(ge=0, le=999)]
    latency: _Amount
    bytes_out: _Amount = 0
    bytes_in: _Amount = 0
    error: str | None = ""
    method: str = ""
    url: str = ""


def read_json(job: Import) -> RunWriter | None:
    head = job.file.head
    if json_start(head) is None or not all(f'"{key}"' in head for key in ("code", "latency", "timestamp")):
        return None
    if head.lstrip().startswith("["):
        raise job.file.problem(
            "is one JSON array; vegeta's results are read one to a line, as from: jq -c '.[]'"
        )
    log, decode = RequestLog(job.file), msgspec.json.Decoder(_Result, strict=False).decode
    lines = dropwhile(lambda pair: not pair[1].lstrip().startswith("{"), enumerate(job.file.lines(), 1))
    while True:
        results, number = [], 0
        try:
            for number, line in islice(lines, 5000):  # noqa: B007  (the error names the line)
                if not line.isspace():
                    results.append(decode(line))
            starts_s = np.array([result.timestamp.timestamp() for result in results])
        except (msgspec.MsgspecError, RecursionError, ValueError) as error:
            raise job.file.problem(f"is cut short, or not one result of vegeta: {error}", number) from error
        if not number:
            return log.record(job.described(source="vegeta", loop="open", note=_NOTE), job.progress)
        if not results:
            continue
        if not 0 < starts_s.min() <= starts_s.max() < 8e9:
            raise job.file.problem("holds an impossible timestamp")
        start_ns = np.rint(starts_s * 1e6).astype(np.int64) * 1000
        _, code, latency, sent, received, errors, methods, urls = zip(
            *map(msgspec.structs.astuple, results), strict=True
        )
        rows = log.new_rows(start_ns, np.array(latency), _names(methods, urls))
        _add(log, rows, np.array(code), np.array(sent), np.array(received), errors)


def read_csv(job: Import) -> RunWriter | None:
    def is_result(row: list[str]) -> bool:
        numbers = "|".join(row[:5])
        return len(row) >= 6 and bool(
            re.fullmatch(r"([\d,. ]{19,27}|[\d.,]+E\+18)\|\d{1,3}(\.0+)?\|[\d,. |]+", numbers)
        )

    if not (layout := find_rows(job.file.head, _COLUMNS, is_result)):
        return None
    log = RequestLog(job.file)
    for batch in batches(job.file, layout, *_COLUMNS[:6], "method", "url"):
        code, latency, sent, received = (batch.numbers(name, whole=True) for name in _COLUMNS[1:5])
        if code.max() > 999:
            raise batch.problem("code", int(code.argmax()), "which is not a status")
        names = _names(batch.texts("method"), batch.texts("url"))
        rows = log.new_rows(log.times.read(batch, "timestamp"), latency, names)
        _add(log, rows, code, sent, received, batch.texts("error"))
    return log.record(job.described(source="vegeta", loop="open", note=_NOTE), job.progress)


def _names(methods: Sequence[str], urls: Sequence[str]) -> list[str]:
    return [f"{method} {url.partition('?')[0]}" for method, url in zip(methods, urls, strict=True)]


def _add(
    log: RequestLog,
    rows: np.ndarray,
    code: np.ndarray,
    sent: np.ndarray,
    received: np.ndarray,
    errors: Sequence[str | None],
) -> None:
    rows["status"], rows["bytes_sent"], rows["bytes_received"] = code, sent.clip(0, 2**32 - 1), received
    # Status 0 is no reply, and an error beside a good status is a body that broke off.
    broken = [failure_of(error) if error and error.strip() else Outcome.OK for error in errors]
    rows["outcome"] = np.where(code >= 400, Outcome.HTTP_ERROR, np.array(broken, np.uint8))
    rows["outcome"][(code == 0) & (rows["outcome"] == Outcome.OK)] = Outcome.CONNECTION_ERROR
    log.add(rows, lambda index: errors[index] or "")
