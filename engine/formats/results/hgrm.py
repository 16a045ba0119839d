"""HdrHistogram's table of percentiles, which wrk2 also prints."""

import math
import re
from typing import TextIO

from ...analysis.run.figures import PERCENTILES
from ...analysis.run.selection import select
from ...model.run.run import Reported, Run
from ...stats.histogram import BIN_COUNT, bins_of, highest_ns
from ...store.run.run_writer import RunWriter
from .reading.imported import UNIT_NS, Import, points
from .reading.result_file import ResultFile

HEADING = re.compile(r"Value\W{1,30}Percentile\W{1,30}TotalCount", re.IGNORECASE)
_NUMBER = r"\d{1,19}(?:[.,]\d+)?"
# Java's tools write decimal commas in some locales, and CSV on request.
_ROW = re.compile(
    rf"^[ \t]*+({_NUMBER})[ \t,;]+([01][.,]\d+|[01])[ \t,;]+(\d{{1,18}})(?:[ \t,;]+\S*)?[ \t]*$", re.M
)


def read_spectrum(text: str, file: ResultFile, to_ms: float = 1.0) -> Reported:
    rows = [(_float(value) * to_ms, _float(share), int(count)) for value, share, count in _ROW.findall(text)]

    def stated(label: str) -> float | None:
        match = re.search(rf"\b{label} *= *({_NUMBER})(?= *[,\]])", text, re.IGNORECASE)
        return round(_float(match[1]) * to_ms, 6) if match else None

    if not rows and re.search(r"Total count *= *0\]", text):
        return Reported(latency_count=0)
    cut_footer = "#" in text and not re.search(r"Total count *= *\d+\]", text, re.IGNORECASE)
    if not rows or max(rows)[1] < 1 or cut_footer:
        raise file.problem("is cut short: its table of percentiles does not reach 100% and its totals")
    return Reported(
        latency_count=max(rows)[2],
        min_ms=round(min(rows)[0], 6) if min(rows)[1] == 0 else None,
        mean_ms=stated("Mean"),
        stdev_ms=stated("StdDeviation"),
        max_ms=round(max(rows)[0], 6),  # wrk2's "Max" is the bottom of that bin, below its own percentiles
        percentiles_ms=points({round(share * 100, 8): ms for ms, share, _ in rows}),
    )


def read(job: Import) -> RunWriter | None:
    if not HEADING.search(job.file.head):
        return None
    _, table, *others = HEADING.split(job.file.text())
    if others:
        raise job.file.problem("holds several tables of percentiles; save each in a file of its own")
    reported = read_spectrum(table, job.file, UNIT_NS[job.unit or "ms"] / 1e6)
    note = f"The file names no unit; its values were read as {job.unit or 'ms'}."
    return job.summary(reported, source="HdrHistogram", note=note)


def write(run: Run, out: TextIO) -> None:
    """Response times in ms, at the percentiles that HdrHistogram itself prints."""
    histogram = select(run, metrics=("response",)).histogram()
    out.write(f"{'Value':>12} {'Percentile':>14} {'TotalCount':>10} {'1/(1-Percentile)':>14}\n\n")
    running, count = histogram.counts.cumsum(), histogram.count
    for percent in _percents(count):
        index = histogram.bins.searchsorted(bins_of(histogram.percentiles([percent])))
        ms, reached = highest_ns(histogram.bins[index])[0] / 1e6, running[index][0]
        out.write(f"{ms:12.3f} {percent / 100:2.12f} {reached:10d} {100 / (100 - percent):14.2f}\n")
    mean, stdev, most = ((ns or 0) / 1e6 for ns in (histogram.mean, histogram.stdev, histogram.max))
    if count:
        out.write(f"{most:12.3f} {1:2.12f} {count:10d}\n")
    out.write(f"#[Mean    = {mean:12.3f}, StdDeviation   = {stdev:12.3f}]\n")
    out.write(f"#[Max     = {most:12.3f}, Total count    = {count:12d}]\n")
    out.write(f"#[Buckets = {BIN_COUNT // 1024 - 1:12d}, SubBuckets     = {2048:12d}]\n")


def _percents(count: int) -> list[float]:
    """Five steps for each halving of the distance to 100%, and the percentiles of the summary."""
    halvings = range(math.ceil(math.log2(count)) + 1 if count else 0)
    steps = {100 - 100 / 2**halving * (1 - step / 10) for halving in halvings for step in range(5)}
    return sorted({round(percent, 10) for percent in (*steps, *PERCENTILES.values())}) if count else []


def _float(text: str) -> float:
    return float(text.replace(",", "."))
