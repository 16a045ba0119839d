"""A run as CSV: a row for each second, or for each request."""

import csv
import re
from typing import TextIO

import numpy as np

from ...analysis.run.figures import SEND_LAG, counts_of, distribution_of
from ...analysis.run.intervals import intervals
from ...model.plain_text import plain
from ...model.run.records import Outcome
from ...model.run.run import Run
from ..raw_rows import raw_rows

_FIGURES = ("min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max")


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, and may also split at a semicolon or tab."""
    return re.sub(r"(^|[;\t\n])(?=[\s\"]{0,20}[=+\-@])", r"\1'", plain(text))


def write_intervals(run: Run, out: TextIO) -> None:
    """Of the requests that were due in each second. What is unknown stays empty."""
    writer = csv.writer(out, lineterminator="\n")
    outcomes = ["scheduled", *(outcome.key for outcome in Outcome)]
    sizes = ["bytes_sent", "bytes_received"]
    others = [f"{name}_{figure}_ms" for name in ("service", "send_lag") for figure in ("p50", "p99")]
    writer.writerow(["start_s", "end_s", *outcomes, *(f"{name}_ms" for name in _FIGURES), *others, *sizes])
    for interval in intervals(run, ("response", "service", *SEND_LAG)):
        counts, response = counts_of(interval), distribution_of(interval)
        service, lag = distribution_of(interval, "service"), distribution_of(interval, *SEND_LAG)
        writer.writerow(
            [
                *(f"{edge:.9g}" for edge in (interval.start_s, interval.end_s)),
                *(getattr(counts, name) for name in outcomes),
                *map(response.figure, _FIGURES),
                *(service.p50, service.p99, lag.p50, lag.p99),
                *(
                    None if name in run.info.unrecorded else sum(getattr(t, name) for t in interval.tallies)
                    for name in sizes
                ),
            ]
        )


def write_requests(run: Run, out: TextIO) -> None:
    """The warm-up is included, and marked."""
    writer, info = csv.writer(out, lineterminator="\n"), run.info
    names, labels = ([spreadsheet_text(text) for text in each] for each in (info.request_names, info.labels))
    outcomes = [outcome.key for outcome in Outcome]
    times = [f"{name}_ms" for name in ("response", "service", "send_lag", "first_byte", "connect", "tls")]
    writer.writerow(
        [
            "due_s",
            "warmup",
            "request",
            "outcome",
            "status",
            "label",
            "count",
            *times,
            "bytes_sent",
            "bytes_received",
        ]
    )
    for rows in raw_rows(run):
        due, sent, first, done = (rows[name] for name in ("due_ns", "sent_ns", "first_byte_ns", "done_ns"))
        columns = (
            [f"{ns / 1e9:.6f}" for ns in due.tolist()],
            (due < info.warmup_s * 1e9).astype(int).tolist(),
            [names[number] for number in rows["request"].tolist()],
            [outcomes[number] for number in rows["outcome"].tolist()],
            [status or None for status in rows["status"].tolist()],
            [labels[number] for number in rows["label"].tolist()],
            rows["count"].tolist(),
            _ms(done - due, done >= 0),
            _ms(done - sent, sent >= 0),
            _ms(sent - due, sent >= 0),
            _ms(first - sent, first >= 0),
            *(_ms(rows[name], rows[name] >= 0) for name in ("connect_ns", "tls_ns")),
            rows["bytes_sent"].tolist(),
            rows["bytes_received"].tolist(),
        )
        writer.writerows(zip(*columns, strict=True))


def _ms(values_ns: np.ndarray, known: np.ndarray) -> list[str]:
    return [
        f"{ns / 1e6:.6f}" if has else "" for ns, has in zip(values_ns.tolist(), known.tolist(), strict=True)
    ]
