"""The library as a table: its columns, their order, and the filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from ...engine.model.run.run import RunInfo
from ...engine.model.scenario.effective import work_of
from ...engine.model.units import format_ms, format_rate, format_seconds, format_share
from .library_rows import LibraryRow, describe_requests

Period = Literal["Any time", "Today", "Yesterday", "This week", "Last week", "Last 7 days", "Last 30 days"]
Result = Literal["Any result", "Without failures", "With failures"]


class LibraryColumn(NamedTuple):
    heading: str
    about: str
    text: Callable[[LibraryRow], str]
    value: Callable[[LibraryRow], Any]  # what it is sorted by; None for a row that has none
    highest_first: bool = False  # at the first click
    is_speed: bool = False

    @property
    def is_figure(self) -> bool:
        return self.is_speed or self.heading == "Errors"


def _rate(row: LibraryRow) -> float | None:
    if row.is_search:
        return row.answer.capacity if row.answer and row.answer.by == "rate" else None
    return row.figures.throughput


def _load(row: LibraryRow) -> tuple[object, ...] | None:
    """Rates, then users, then searches."""
    peaks = [(span.users, max(span.from_per_s, span.to_per_s)) for span in row.info.spans]
    return (row.is_search, max(peaks)) if peaks else None


def _errors(row: LibraryRow) -> str:
    share = row.figures.error_share
    words = (row.figures.outcome, format_share(share) if share else "")
    return ", ".join(filter(None, words)) or "0%" * (share is not None)


def _latency(heading: str, about: str, value: Callable[[LibraryRow], float | None]) -> LibraryColumn:
    return LibraryColumn(
        heading, about, lambda row: "" if row.is_search else format_ms(value(row)), value, is_speed=True
    )


COLUMNS = (
    LibraryColumn(
        "Name", "★ marks the baseline.", lambda row: row.whole_title, lambda row: row.whole_title.casefold()
    ),
    LibraryColumn(
        "Started",
        "Of the last trial.",
        lambda row: f"{row.started:%a} {row.when}" if row.started else "",
        lambda row: row.started,
        highest_first=True,
    ),
    LibraryColumn("Load", "What was asked for, × the number of trials.", lambda row: row.load, _load),
    LibraryColumn(
        "Rate",
        "Replies that were ok, or the capacity that a search found.",
        lambda row: row.figure if row.is_search else format_rate(row.figures.throughput),
        _rate,
        highest_first=True,
        is_speed=True,
    ),
    _latency("p50", "The median response time.", lambda row: row.figures.p50_ms),
    _latency("p99", "99% of the responses took no longer.", lambda row: row.figures.p99_ms),
    LibraryColumn(
        "Errors",
        "The share of requests that failed, and whether the run ended early or did not meet a requirement.",
        _errors,
        lambda row: (row.figures.has_failures, row.figures.error_share or 0, row.figures.outcome),
        highest_first=True,
    ),
    LibraryColumn(
        "Commit", "That the server's folder was at.", lambda row: row.commit, lambda row: row.commit or None
    ),
    LibraryColumn(
        "Note", "Tags and note (F2).", lambda row: row.note, lambda row: row.note.casefold() or None
    ),
)


def in_order(rows: Sequence[LibraryRow], column: LibraryColumn, descending: bool) -> list[LibraryRow]:
    """Rows without a value come last either way. So do the speeds that do not count: errors are often quick."""
    tiers: tuple[list[LibraryRow], ...] = ([], [], [])
    for row in rows:
        tiers[2 if column.value(row) is None else column.is_speed and not row.figures.counts].append(row)
    return [
        *(row for tier in tiers[:2] for row in sorted(tier, key=column.value, reverse=descending)),
        *tiers[2],
    ]


@dataclass(frozen=True)
class Workload:
    """Rows with the same requests and load, whose figures can be set against each other."""

    label: str
    keys: frozenset[str]
    identity: object


def workloads_of(rows: Sequence[LibraryRow]) -> list[Workload]:
    """The one that was run last comes first."""
    known: dict[int, str] = {}  # most runs share their scenario's object
    groups: dict[object, list[LibraryRow]] = {}

    def requests_of(info: RunInfo) -> str:
        if info.scenario and id(info.scenario) not in known:
            known[id(info.scenario)] = repr(work_of(info.scenario))
        return known[id(info.scenario)] if info.scenario else f"{info.source} {info.name}"

    for row in rows:
        scenario = row.info.scenario
        load = scenario and ((row.info.loop, scenario.require) if row.is_search else scenario.load)
        groups.setdefault((requests_of(row.info), load), []).append(row)
    return [
        Workload(_label(group), frozenset(row.key for row in group), key) for key, group in groups.items()
    ]


def _label(rows: Sequence[LibraryRow]) -> str:
    row, scenario = rows[0], rows[0].info.scenario
    requests = describe_requests(row.info).replace("http://", "", 1) or row.info.name
    load = row.load.partition(" ×")[0]
    if scenario and not row.is_search and (seconds := scenario.load.duration_s) and seconds < float("inf"):
        load += f" for {format_seconds(seconds)}"
    return f"{requests} · {load} ({len(rows):,})"


@dataclass(frozen=True)
class LibraryFilter:
    search: str = ""
    workload: Workload | None = None
    period: Period = "Any time"
    result: Result = "Any result"

    def applied(self, rows: Sequence[LibraryRow], today: date) -> list[LibraryRow]:
        days = _days(self.period, today)
        return [
            row
            for row in rows
            if (not self.workload or row.key in self.workload.keys)
            and (not days or (row.started and days[0] <= row.started.date() <= days[1]))
            and (self.result == "Any result" or row.figures.has_failures == (self.result == "With failures"))
            and row.matches(self.search)
        ]


def _days(period: Period, today: date) -> tuple[date, date] | None:
    """The first and the last. A week starts on Monday."""
    weekday = today.weekday()
    days_ago = {
        "Today": (0, 0),
        "Yesterday": (1, 1),
        "This week": (weekday, 0),
        "Last week": (weekday + 7, weekday + 1),
        "Last 7 days": (6, 0),
        "Last 30 days": (29, 0),
    }.get(period)
    return days_ago and (today - timedelta(days_ago[0]), today - timedelta(days_ago[1]))
