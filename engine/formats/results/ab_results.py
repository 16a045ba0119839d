"""What ab writes: its report, its percentiles (-e) and its single requests (-g)."""

import re
from datetime import UTC, datetime, timedelta
from typing import TextIO

import numpy as np

from ...analysis.run.selection import select
from ...model.run.records import Outcome
from ...model.run.run import Doubts, Reported, Run
from ...store.run.run_writer import RunWriter
from ..raw_rows import raw_rows
from .reading.delimited import batches, find_header
from .reading.imported import Import, ok_rate, points
from .reading.request_log import RequestLog

_NUMBER = r"(\d{1,15}(?:\.\d+)?)"


def read_report(job: Import) -> RunWriter | None:
    if not re.search(r"This is ApacheBench|Concurrency Level:", job.file.head, re.IGNORECASE):
        return None
    text = job.file.text()

    def figure(label: str) -> float | None:
        match = re.search(rf"\b{label}:\s+{_NUMBER}(?![\d.,]\d)", text, re.IGNORECASE)
        return float(match[1]) if match else None

    if len(re.findall("Complete requests:", text, re.IGNORECASE)) > 1:
        raise job.file.problem("holds several reports of ab; save each in a file of its own")
    complete, per_s = figure("Complete requests"), figure("Requests per second")
    # min, mean, deviation, median and max; -S leaves out the deviation and the median.
    total = re.search(
        rf"\bTotal:((?:[ \t]+{_NUMBER}){{5}}|(?:[ \t]+{_NUMBER}){{3}})[ \t]*$", text, re.M | re.I
    )
    rest = text[total.end() :] if total else ""
    served = {float(p): float(ms) for p, ms in re.findall(rf"(\d{{1,3}})%[ \t]+{_NUMBER}", rest)}
    unfinished = re.search(r"^[ \t]*+Perc", rest, re.M | re.I) and "(longest request)" not in rest.lower()
    if complete is None or per_s is None or not total or unfinished:
        raise job.file.problem("is a report of ab that is cut short, or of a run that ab gave up")
    times = [float(cell) for cell in total[1].split()]
    count, bad = int(complete), int(figure("Non-2xx responses") or 0)
    kinds = re.search(r"\(Connect: (\d+), (?:Receive: (\d+), )?Length: (\d+), Exceptions: (\d+)\)", text)
    connect, receive, length, exceptions = map(int, kinds.groups("0")) if kinds else (0, 0, 0, 0)
    # A broken connection is "complete", and is counted under several of these. A refused one is not.
    broken = min(max(receive, exceptions, int(figure("Write errors") or 0)), max(count - bad, 0))
    ok = max(count - bad - broken, 0)
    reported = Reported(
        requests={
            "scheduled": count + connect,
            "ok": ok,
            "http_error": bad,
            "connection_error": broken + connect,
        },
        completed_per_s=ok_rate(per_s, ok, count),
        replies=count - broken,
        latency_count=count,
        min_ms=times[0],
        mean_ms=times[1],  # "Time per request" is no mean: it takes every user to be busy throughout
        stdev_ms=times[2] if len(times) == 5 else None,
        max_ms=times[-1],
        percentiles_ms=points(served or ({50.0: times[3]} if len(times) == 5 else {})),
        bytes_received=None if (size := figure("Total transferred")) is None else int(size),
    )
    notes = ["ab rounds its latencies to whole milliseconds."]
    if bad:
        notes.append("ab counts redirects with the error statuses.")
    if re.search(r"Document Length:\s+Variable", text, re.IGNORECASE):
        notes.append("With -l, ab counts a connection that closes with no reply as a success.")
    # Errors differ in length from the good replies, and either kind may have come first.
    explained = ok < count and length in (broken, bad + broken, ok, ok + broken)
    duration_s = figure("Time taken for tests")
    doubts = Doubts(odd_lengths=0 if explained else length)
    return job.summary(reported, duration_s, source="ab", loop="closed", doubts=doubts, note=" ".join(notes))


def read_percentiles(job: Import) -> RunWriter | None:
    if not (layout := find_header(job.file.head, "percentageserved", "timeinms")):
        return None
    served: dict[float, float] = {}
    for batch in batches(job.file, layout, "percentageserved", "timeinms"):
        served |= zip(
            batch.numbers("percentageserved").tolist(), batch.numbers("timeinms").tolist(), strict=True
        )
        if len(served) > 101:
            raise job.file.problem("has more rows than ab's 101 percentiles")
    if not served.keys() >= set(range(100)):  # older versions end at 99
        raise job.file.problem("is cut short or damaged: ab writes a row for each percent from 0 to 100")
    # With 50 requests or fewer, ab reads its last percentiles from beyond the end of its data.
    wrong = [p for p in range(1, 100) if not served[p - 1] <= served[p] <= served.get(100, served[p])]
    if wrong and wrong[0] < 50:
        raise job.file.problem(f"is damaged: the time for {wrong[0]}% is out of order")
    served = {percent: ms for percent, ms in served.items() if not (wrong and wrong[0] <= percent < 100)}
    note = f"The rows from {wrong[0]}% to 99% are left out: ab wrote impossible times there." if wrong else ""
    reported = Reported(min_ms=served[0], max_ms=served.get(100), percentiles_ms=points(served))
    return job.summary(reported, source="ab", loop="closed", note=note)


def read_requests(job: Import) -> RunWriter | None:
    if not (layout := find_header(job.file.head, "seconds", "ttime")):
        return None
    log = RequestLog(job.file)
    for batch in batches(job.file, layout, "seconds", "ttime", "ctime"):
        rows = log.new_rows(log.times.read(batch, "seconds"), batch.numbers("ttime", whole=True) * 1e6)
        if "ctime" in batch.columns:
            rows["connect_ns"] = batch.numbers("ctime", whole=True) * 1e6
        log.add(rows)
    unrecorded = ("outcomes", "bytes_sent", "bytes_received")
    note = "ab rounds to whole milliseconds, and does not say which requests failed."
    return log.record(
        job.described(source="ab", loop="closed", unrecorded=unrecorded, note=note), job.progress
    )


def write_percentiles(run: Run, out: TextIO) -> None:
    """As ab's -e."""
    histogram = select(run, metrics=("response",)).histogram()
    out.write("Percentage served,Time in ms\n")
    if histogram.count:
        out.writelines(f"{p},{ns / 1e6:.3f}\n" for p, ns in enumerate(histogram.percentiles(range(101))))


def write_requests(run: Run, out: TextIO) -> None:
    """As ab's -g: whole milliseconds, the fastest first."""
    out.write("starttime\tseconds\tctime\tdtime\tttime\twait\n")
    parts = [rows[rows["outcome"] < Outcome.CONNECTION_ERROR] for rows in raw_rows(run)]
    if not parts:
        return
    rows = np.concatenate(parts)
    total_ns = rows["done_ns"] - rows["due_ns"]
    connect_ns = np.minimum(rows["connect_ns"].clip(0) + rows["tls_ns"].clip(0), total_ns)
    wait_ns = (rows["first_byte_ns"] - rows["sent_ns"]).clip(0, total_ns)
    times_ms = np.rint(np.column_stack((connect_ns, total_ns - connect_ns, total_ns, wait_ns)) / 1e6)
    started = run.info.started or datetime.now(UTC)
    for index in total_ns.argsort(kind="stable"):
        at = (started + timedelta(seconds=int(rows["due_ns"][index]) / 1e9)).astimezone()
        out.write(
            "\t".join([at.ctime(), str(int(at.timestamp())), *(f"{ms:.0f}" for ms in times_ms[index])]) + "\n"
        )
