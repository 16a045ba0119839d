"""`loadlens list`: the runs in the library, newest first."""

from datetime import datetime

from ....engine.model.run.run import RunInfo, describe_commit
from ....engine.model.scenario.span import describe_load
from ....engine.model.units import NO_DATA, format_ms, format_rate, format_share
from ....engine.store.library import Entry, Library
from ..terminal.output import print_json, print_note
from ..terminal.show_summary import print_table


def execute(as_json: bool) -> None:
    library = Library()
    listing = library.scan()
    for problem in listing.problems:
        print_note(f"Skipped: {problem}")
    if as_json:
        print_json([_described(entry) for entry in listing.entries])
    elif listing.entries:
        commits = any(entry.info.commit for entry in listing.entries)
        words = ["id", "started", "name", *["commit"] * commits, "load"]
        rows = (_row(entry.info, commits) for entry in listing.entries)
        print_table([*words, "p50", "p99", "ok", "errors"], rows, text_columns=len(words))
    else:
        print_note(f"There are no runs in {library.folder} yet. Make one with: loadlens run URL")


def format_started(started: datetime | None) -> str:
    return f"{started.astimezone():%Y-%m-%d %H:%M}" if started else NO_DATA


def _row(info: RunInfo, commits: bool) -> list[str]:
    name = f"{info.name}/{info.variant}" if info.variant else info.name
    if info.batch and info.batch.trials > 1:
        name += f" #{info.batch.trial}"
    load = describe_load(info.scenario.load) if info.scenario else f"from {info.source}"
    headline = info.headline
    return [
        info.id[:8],
        format_started(info.started),
        name,
        *[describe_commit(info.commit, info.branch)] * commits,
        load if info.status == "complete" else f"{load} ({info.status})",
        format_ms(headline.p50_ms),
        format_ms(headline.p99_ms),
        format_rate(headline.completed_per_s),
        format_share(headline.error_share),
    ]


def _described(entry: Entry) -> dict[str, object]:
    info, headline = entry.info, entry.info.headline
    return {
        "id": info.id,
        "name": info.name,
        "variant": info.variant,
        "file": str(entry.path),
        "started": info.started and info.started.replace(microsecond=0),
        "status": info.status,
        "source": info.source,
        "loop": info.loop,
        "tags": info.tags,
        "commit": info.commit or None,
        "branch": info.branch or None,
        "batch": info.batch and info.batch.id,
        "trial": info.batch and info.batch.trial,
        "p50": headline.p50_ms,
        "p99": headline.p99_ms,
        "throughput": headline.completed_per_s,
        "error_share": headline.error_share,
    }
