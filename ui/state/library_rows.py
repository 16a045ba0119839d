"""The library as rows to list: trials together, filtered by what the user typed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from ...engine.model.run.run import RunInfo
from ...engine.model.scenario.effective import measured_requests
from ...engine.model.scenario.span import describe_load
from ...engine.model.units import format_ms, format_share
from ...engine.store.library import Entry


@dataclass(frozen=True)
class LibraryRow:
    key: str  # stays the same from one listing to the next
    title: str
    detail: str
    figure: str  # the median response time
    trouble: str  # failures, or how the run ended if not as planned
    entries: tuple[Entry, ...]  # oldest first
    children: tuple["LibraryRow", ...] = ()

    @property
    def ids(self) -> list[str]:
        return [entry.info.id for entry in self.entries]


def rows_of(entries: Sequence[Entry], search: str = "", today: datetime | None = None) -> list[LibraryRow]:
    """`entries` come newest first. A row is shown if each word of `search` is somewhere in it."""
    words, today = search.casefold().split(), today or datetime.now().astimezone()
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        text = _searched(entry.info) if words else ""
        if all(word in text for word in words):
            groups.setdefault(_group_key(entry.info), []).insert(0, entry)
    return [_group_row(key, tuple(group), today) for key, group in groups.items()]


def describe(info: RunInfo) -> str:
    """A few lines for a tooltip."""
    lines = [info.name + (f" / {info.variant}" if info.variant else "")]
    if scenario := info.scenario:
        requests = measured_requests(scenario)
        first, more = requests[0].request, len(requests) - 1
        lines.append(f"{first.method} {first.url[:120]}" + (f" and {more} more" if more else ""))
    lines.append(f"p50 {format_ms(info.headline.p50_ms)}, p99 {format_ms(info.headline.p99_ms)}")
    return "\n".join(filter(None, [*lines, info.failure, info.note[:500]]))


def _group_key(info: RunInfo) -> str:
    if not info.batch:
        return info.id
    return info.batch.id if info.batch.kind == "capacity" else f"{info.batch.id}/{info.variant}"


def _group_row(key: str, entries: tuple[Entry, ...], today: datetime) -> LibraryRow:
    info = entries[-1].info
    if len(entries) == 1:
        return _row(key, info.title, _context(info), entries, today)
    probes = bool(info.batch and info.batch.kind == "capacity")
    children = tuple(
        _row(e.info.id, e.info.title if probes else f"trial {n}", _load(e.info), (e,), today)
        for n, e in ((entry.info.batch.trial if entry.info.batch else 0, entry) for entry in entries)
    )
    if probes:
        detail = f"capacity · {len(entries)} probes · {_when(info, today)}"
        return LibraryRow(key, info.name, detail, "", "", entries, children)
    return _row(key, info.title, f"{len(entries)} trials · {_context(info)}", entries, today, children)


def _row(
    key: str,
    title: str,
    context: str,
    entries: tuple[Entry, ...],
    today: datetime,
    children: tuple[LibraryRow, ...] = (),
) -> LibraryRow:
    info = entries[-1].info
    medians = [p50 for entry in entries if (p50 := entry.info.headline.p50_ms) is not None]
    errors = max(entry.info.headline.error_share or 0 for entry in entries)
    trouble = f"{format_share(errors)} failed" if errors else ""
    detail = [context, _when(info, today), " ".join(f"#{tag}" for tag in info.tags), "✎" * bool(info.note)]
    return LibraryRow(
        key,
        title,
        " · ".join(filter(None, detail)),
        format_ms(median(medians)) if medians else "",
        trouble if info.status == "complete" else info.status,
        entries,
        children,
    )


def _context(info: RunInfo) -> str:
    return info.name if info.variant else _load(info)


def _load(info: RunInfo) -> str:
    if info.source != "loadlens":
        return f"from {info.source}"
    return describe_load(info.scenario.load).removesuffix(" loop") if info.scenario else ""


def _when(info: RunInfo, today: datetime) -> str:
    try:
        local = info.started and info.started.astimezone(today.tzinfo)
    except (OverflowError, ValueError):  # a date at the edge of the calendar, from someone else's file
        return ""
    if not local:
        return ""
    if local.date() == today.date():
        return f"{local:%H:%M}"
    return f"{local.day} {local:%b}" + (f" {local.year}" if local.year != today.year else "")


def _searched(info: RunInfo) -> str:
    urls = [each.request.url for each in measured_requests(info.scenario)] if info.scenario else []
    tags = [f"#{tag}" for tag in info.tags]
    parts = [info.name, info.variant or "", info.note, info.source, info.status, _load(info), *tags, *urls]
    return " ".join(parts).casefold()
