"""The library as rows to list: trials together, and the probes of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from ...engine.analysis.listing import (
    ListedFigures,
    grouped,
    is_probe,
    listed_figures,
    load_text,
    search_answer,
)
from ...engine.analysis.plots.colours import Role
from ...engine.model.run.capacity_range import CapacityRange, describe_range
from ...engine.model.run.run import RunInfo, describe_commit
from ...engine.model.scenario.effective import measured_requests
from ...engine.model.units import format_ms, format_rate
from ...engine.store.library import Entry

SEARCH_TIP = "Finds names, #tags, notes, commits, branches and URLs (Ctrl+F)"


@dataclass(frozen=True, eq=False)
class LibraryRow:
    key: str  # stays the same from one listing to the next
    title: str
    entries: tuple[Entry, ...]  # oldest first
    figures: ListedFigures
    children: tuple["LibraryRow", ...] = ()
    is_search: bool = False
    is_child: bool = False
    answer: CapacityRange | None = None  # of a search, once it is known

    @property
    def info(self) -> RunInfo:
        """Of the newest run."""
        return self.entries[-1].info

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(entry.info.id for entry in self.entries)

    @property
    def whole_title(self) -> str:
        is_variant = self.info.variant and not (self.is_search or self.is_child)
        return f"{self.info.name} / {self.title}" if is_variant else self.title

    @cached_property
    def started(self) -> datetime | None:
        """In local time."""
        try:
            return self.info.started and self.info.started.astimezone()
        except (OverflowError, ValueError):  # a date at the edge of the calendar, from someone else's file
            return None

    @cached_property
    def when(self) -> str:
        if not (started := self.started):
            return ""
        year = f" {started.year}" * (started.year != datetime.now().year)
        return f"{started.day} {started:%b}{year} {started.hour:02}:{started.minute:02}"

    @cached_property
    def load(self) -> str:
        if self.is_search:
            return "capacity"
        return load_text(self.info).removesuffix(", closed loop") + f" ×{len(self.entries)}" * bool(
            self.children
        )

    @property
    def commit(self) -> str:
        """Trials may have been added after a commit."""
        commits = {entry.info.commit for entry in self.entries}
        return describe_commit(self.info.commit) if len(commits) == 1 else "several"

    @cached_property
    def note(self) -> str:
        """The tags, and the notes on one line."""
        tags = dict.fromkeys(f"#{tag}" for entry in self.entries for tag in entry.info.tags)
        notes = dict.fromkeys(entry.info.note[:300] for entry in self.entries)
        return " ".join(" ".join((*tags, *notes)).split())

    @cached_property
    def figure(self) -> str:
        """The median response time, or a search's answer."""
        if self.is_search:
            return describe_range(self.answer) if self.answer else ""
        return "" if self.figures.p50_ms is None else format_ms(self.figures.p50_ms)

    @cached_property
    def tail(self) -> str:
        return "" if self.figures.p99_ms is None else f"p99 {format_ms(self.figures.p99_ms)}"

    @cached_property
    def trouble(self) -> str:
        return self.figures.trouble

    @property
    def trouble_role(self) -> Role:
        return "failure" if self.figures.has_failures else "accent" if "running" in self.trouble else "muted"

    @cached_property
    def detail(self) -> str:
        name = self.info.name if self.whole_title != self.title else ""
        return " · ".join(filter(None, (self.when, self.load, name, self.note)))

    def matches(self, search: str) -> bool:
        """Whether each word is somewhere in it."""
        return all(word in self._searched for word in search.casefold().split())

    @cached_property
    def _searched(self) -> str:
        parts = [self.load, self.trouble, self.when]
        for info in (entry.info for entry in self.entries):
            parts += (info.name, info.variant or "", info.note, info.source, info.status, load_text(info))
            parts += (info.commit, info.branch, *(f"#{tag}" for tag in info.tags))
        if scenario := self.info.scenario:
            parts += (each.request.url for each in measured_requests(scenario))
        return " ".join(parts).casefold()


def rows_of(
    entries: Sequence[Entry],
    answers: Mapping[tuple[str, ...], CapacityRange | None],
    before: Sequence[LibraryRow],
) -> list[LibraryRow]:
    """`entries` come newest first. `answers` are of searches that had to be read, by their probes' ids.

    The rows from `before` that have not changed are used again, with the texts that they have worked out.
    """
    known = {row.key: row for row in before if row.answer or not row.is_search}
    return [
        known[key]
        if key in known and list(known[key].entries) == group
        else _group_row(key, tuple(group), answers)
        for key, group in grouped(entries).items()
    ]


def describe_requests(info: RunInfo) -> str:
    if not info.scenario:
        return ""
    requests = measured_requests(info.scenario)
    first, more = requests[0].request, len(requests) - 1
    return f"{first.method} {first.url[:120]}" + f" and {more:,} more" * bool(more)


def describe(row: LibraryRow) -> str:
    """A few lines for a tooltip."""
    info, figures = row.info, row.figures
    lines = [row.whole_title, describe_requests(info)]
    if row.is_search:
        lines.append(
            f"{len(row.entries)} probes, for {' and '.join(info.scenario.require if info.scenario else ())}"
        )
    else:
        times = f"p50 {format_ms(figures.p50_ms)}, p99 {format_ms(figures.p99_ms)}"
        medians = f": medians over {len(row.entries)} trials" * bool(row.children)
        lines.append(f"{format_rate(figures.throughput)} ok, {times}{medians}")
        if not figures.counts and info.status != "running":
            lines.append("It was cut short or mostly failed, so its figures do not rank.")
    lines += (f"Not met: {each}" for each in figures.unmet)
    lines += (describe_commit(info.commit, info.branch), info.failure, row.note)
    return "\n".join(filter(None, lines))


def _group_row(
    key: str, entries: tuple[Entry, ...], answers: Mapping[tuple[str, ...], CapacityRange | None]
) -> LibraryRow:
    info = entries[-1].info
    if not is_probe(info):
        children = tuple(map(_child, entries)) if len(entries) > 1 else ()
        return LibraryRow(key, info.title, entries, listed_figures([each.info for each in entries]), children)
    # Probes are meant to fail, so that is no trouble.
    answer = search_answer(entries, may_read=False) or answers.get(tuple(each.info.id for each in entries))
    figures = ListedFigures(counts=True, ending=info.status * (info.status != "complete"))
    return LibraryRow(
        key, info.name, entries, figures, tuple(map(_child, entries)), is_search=True, answer=answer
    )


def _child(entry: Entry) -> LibraryRow:
    info = entry.info
    title = info.title if is_probe(info) else f"trial {info.batch.trial if info.batch else 1}"
    return LibraryRow(info.id, title, (entry,), listed_figures([info]), is_child=True)
