"""JMeter's CSV results."""

import re
from functools import lru_cache

import numpy as np

from ...model.run.records import UNKNOWN, Outcome
from ...store.run.run_writer import RunWriter
from .reading.delimited import RowBlock, batches, find_header, find_rows
from .reading.imported import Import
from .reading.request_log import RequestLog, failure_of

_FIRST = (
    "timestamp",
    "elapsed",
    "label",
    "responsecode",
    "responsemessage",
    "threadname",
    "datatype",
    "success",
)
_READ = (*_FIRST[:5], "success", "failuremessage", "bytes", "sentbytes", "latency", "connect")
_TRANSACTION = "number of samples in transaction"
_WHOLE = re.compile(r"[.,]0+$")  # pandas and spreadsheets write 500 as 500.0
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read(job: Import) -> RunWriter | None:
    head = job.file.head
    layout = find_header(head, "timestamp", "elapsed") or find_rows(head, _FIRST, _is_sample)
    if not layout:
        return None
    # A transaction's row repeats the time of its requests, so it counts only if those were not saved.
    requests, transactions = RequestLog(job.file), RequestLog(job.file)
    left_out = 0
    for batch in batches(job.file, layout, *_READ):
        messages = batch.texts("responsemessage")
        summing = {text for text in set(messages) if text.strip().lower().startswith(_TRANSACTION)}
        sums = np.array([text in summing for text in messages]) if summing else np.zeros(len(batch), bool)
        left_out += int(sums.sum())
        if not sums.all():
            _add(requests, batch, np.flatnonzero(~sums))
        elif not len(requests):
            _add(transactions, batch, np.flatnonzero(sums))
    columns = layout.places
    known = {
        "outcomes": "success" in columns or "responsecode" in columns,
        "bytes_sent": "sentbytes" in columns,
        "bytes_received": "bytes" in columns,
    }
    note = f"{left_out:,} transaction rows are left out, as they repeat their requests." if left_out else ""
    info = job.described(
        source="JMeter",
        loop="closed",
        unrecorded=tuple(name for name, given in known.items() if not given),
        note=note if len(requests) else "Each request here is a whole transaction.",
    )
    return (requests if len(requests) else transactions).record(info, job.progress)


def _is_sample(row: list[str]) -> bool:
    return (
        len(row) >= len(_FIRST) and _WHOLE.sub("", row[1]).isdigit() and row[7].lower() in ("true", "false")
    )


def _add(log: RequestLog, batch: RowBlock, kept: np.ndarray) -> None:
    elapsed_ns = batch.numbers("elapsed", whole=True) * 1e6
    rows = log.new_rows(log.times.read(batch, "timestamp"), elapsed_ns, batch.texts("label"))
    verdicts = list(map(_verdict, batch.texts("responsecode"), batch.texts("success")))
    if None in verdicts:
        raise batch.problem("success", verdicts.index(None), "which is neither true nor false")
    rows["outcome"], rows["status"] = np.divmod(np.array(verdicts), 1000)
    rows["bytes_received"] = batch.numbers("bytes", whole=True, absent=0)
    rows["bytes_sent"] = batch.numbers("sentbytes", whole=True, absent=0).clip(0, 2**32 - 1)
    # JMeter's "Latency" is the time to the first byte. Both it and "Connect" are 0 when not measured.
    first_ns, connect_ns = (
        np.minimum(batch.numbers(name, whole=True, absent=0) * 1e6, elapsed_ns).astype(np.int64)
        for name in ("latency", "connect")
    )
    rows["first_byte_ns"] = np.where(first_ns > 0, rows["due_ns"] + first_ns, UNKNOWN)
    rows["connect_ns"] = np.where(connect_ns > 0, connect_ns, UNKNOWN)
    failures, messages = batch.texts("failuremessage"), batch.texts("responsemessage")
    log.add(rows.take(kept), lambda index: failures[int(kept[index])] or messages[int(kept[index])])


@lru_cache(maxsize=1024)
def _verdict(code: str, success: str) -> int | None:
    """The outcome times 1,000, plus the status. JMeter's own verdict decides, as assertions can go either way."""
    code, success = _WHOLE.sub("", code.strip()), _WHOLE.sub("", success.strip().lower())
    status = int(code) if re.fullmatch("[1-9][0-9]{2}", code) else 0
    unanswered = code.lower().startswith("non http")
    passed = _TRUTH.get(success) if success else status < 400 and not unanswered
    if passed is None:
        return None
    failure = (
        failure_of(code) if unanswered else Outcome.HTTP_ERROR if status >= 400 else Outcome.CHECK_FAILED
    )
    return (Outcome.OK if passed else failure) * 1000 + status
