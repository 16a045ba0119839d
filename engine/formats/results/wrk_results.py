"""The report of wrk or wrk2."""

import re

from msgspec.structs import replace

from ...model.run.run import Reported
from ...store.run.run_writer import RunWriter
from . import hgrm
from .reading.imported import Import, ok_rate, points

_MS = {"us": 1e-3, "ms": 1.0, "s": 1e3, "m": 6e4, "h": 3.6e6}
_TIME = r"(?:-?nan(?:us)?|\d{1,15}(?:\.\d+)?(?:us|ms|s|m|h)\b)"
_TOTALS = re.compile(rf"\b(\d{{1,15}}) requests in ({_TIME}), (\d{{1,15}}(?:\.\d+)?)([KMGTP]?)B read")


def read(job: Import) -> RunWriter | None:
    if not re.search(r"Running \S+ test @|Thread Stats|\d threads and \d+ connections", job.file.head):
        return None
    text = job.file.text()
    totals, per_s = _TOTALS.findall(text), re.search(r"Requests/sec:\s+(\d+\.\d+)\s", text)
    if len(totals) > 1:
        raise job.file.problem("holds several reports of wrk; save each in a file of its own")
    if not totals or not per_s:
        raise job.file.problem("is a report of wrk that is cut short: its totals are missing")
    count, duration, size, prefix = totals[0]
    paced = bool(re.search(r"HdrHistogram|Thread calibration|\bwrk2?\b.{0,500} (-R|--rate)[ =]?\d", text))
    corrected, _, uncorrected = text.partition("Uncorrected Latency")
    requests, latency = _requests(text, int(count), paced), _latency(corrected, job)
    if not int(count) or latency.max_ms == 0:
        latency = Reported()  # wrk prints zeros when it has timed nothing
    reported = replace(
        latency,
        requests=requests,
        replies=int(count),
        completed_per_s=ok_rate(float(per_s[1]), requests["ok"], int(count)),
        service_percentiles_ms=_latency(uncorrected, job).percentiles_ms,
        bytes_received=round(float(size) * 1024 ** " KMGTP".index(prefix or " ")),
    )
    notes = ["wrk2 corrects its latencies for coordinated omission."] if paced else []
    if "Thread calibration" in text:
        notes.append("They leave out its calibration, about the first 10 s; the counts do not.")
    if requests["timeout"] and paced:
        notes.append(
            "Every 2 s it counts a timeout for each silent connection, so one request can count as several."
        )
    elif requests["timeout"]:
        notes.append("wrk leaves the replies that outlasted its timeout out of its latencies.")
    duration_s = round((_ms(duration) or 0) / 1e3, 6)
    source, loop = ("wrk2", "open") if paced else ("wrk", "closed")
    return job.summary(reported, duration_s, source=source, loop=loop, note=" ".join(notes))


def _requests(text: str, replies: int, paced: bool) -> dict[str, int]:
    sockets = re.search(r"Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)", text)
    *broken, timeouts = map(int, sockets.groups()) if sockets else (0, 0)
    statuses = re.search(r"Non-2xx or 3xx responses: (\d+)", text)
    bad = int(statuses[1]) if statuses else 0
    # wrk's timeouts are replies that came late, so they are among those counted. wrk2's are still waiting.
    if not paced:
        timeouts = min(timeouts, max(replies - bad, 0))  # a late error status is counted as both
    ok = max(replies - bad - (0 if paced else timeouts), 0)
    scheduled = replies + sum(broken) + (timeouts if paced else 0)
    return {
        "scheduled": scheduled,
        "ok": ok,
        "http_error": bad,
        "connection_error": sum(broken),
        "timeout": timeouts,
    }


def _latency(text: str, job: Import) -> Reported:
    """The spectrum, where there is one, has more digits than the lines above it."""
    row = re.search(rf"Latency\s+({_TIME})\s+({_TIME})\s+({_TIME})", text)
    mean_ms, stdev_ms, max_ms = map(_ms, row.groups()) if row else (None, None, None)
    lines = re.findall(rf"^[ \t]*+(\d{{1,3}}(?:\.\d+)?)%[ \t]+({_TIME})", text, re.MULTILINE)
    listed = {float(percent): ms for percent, time in lines if (ms := _ms(time)) is not None}
    if not hgrm.HEADING.search(text):
        return Reported(mean_ms=mean_ms, stdev_ms=stdev_ms, max_ms=max_ms, percentiles_ms=points(listed))
    spectrum = hgrm.read_spectrum(hgrm.HEADING.split(text)[1], job.file)
    if not spectrum.latency_count:
        return spectrum
    return replace(spectrum, percentiles_ms=points(listed | dict(spectrum.percentiles_ms)))


def _ms(time: str) -> float | None:
    match = re.fullmatch(r"([\d.]+)([a-z]+)", time)
    return round(float(match[1]) * _MS[match[2]], 6) if match else None
