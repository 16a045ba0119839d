"""`loadlens list`: the runs in the library, newest first."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from ....engine.analysis.listing import group_key, grouped, is_probe, listed_figures, load_text, search_answer
from ....engine.model.run.capacity_range import CapacityRange, describe_range
from ....engine.model.run.run import RunInfo, describe_commit
from ....engine.model.units import format_ms, format_rate, format_share
from ....engine.store.library import Entry, Library
from ..terminal.output import print_json, print_note
from ..terminal.tables import format_started, print_table, short_name

Answers = Mapping[str, CapacityRange | None]  # of each search


def execute(as_json: bool) -> None:
    library = Library()
    listing = library.scan()
    for problem in listing.problems:
        print_note(f"Skipped: {problem}")
    searches = grouped([entry for entry in listing.entries if is_probe(entry.info)])
    answers = {key: search_answer(probes) for key, probes in searches.items()}
    if as_json:
        print_json([_described(entry, answers) for entry in listing.entries])
    elif infos := [entry.info for entry in listing.entries]:
        commits = any(info.commit for info in infos)
        words = ["id", "started", "name", *["commit"] * commits, "load"]
        headings = [*words, "p50", "p99", "ok", "errors", "note"]
        print_table(headings, _rows(infos, answers, commits), len(words), ends_in_text=True)
    else:
        print_note(f"There are no runs in {library.folder} yet. Make one with: loadlens run URL")


def _rows(infos: Sequence[RunInfo], answers: Answers, commits: bool) -> Iterator[list[str | Text]]:
    """A search has a line for its answer, above its last probe."""
    untold, numbered = (
        dict(answers),
        {group_key(info) for info in infos if info.batch and info.batch.trials > 1},
    )
    for info in infos:
        started, commit = format_started(info.started), [describe_commit(info.commit, info.branch)] * commits
        if answer := untold.pop(group_key(info), None):
            yield [
                "",
                started,
                short_name(info.name),
                *commit,
                "capacity search",
                "",
                "",
                "",
                "",
                Text(describe_range(answer), "bold"),
            ]
        name = f"{info.name}/{info.variant}" if info.variant else info.name
        if group_key(info) in numbered:
            name += f" #{info.batch.trial if info.batch else 1}"
        figures = listed_figures([info])
        load = load_text(info) + f" ({figures.outcome})" * bool(figures.outcome)
        yield [
            info.id[:8],
            started,
            short_name(name),
            *commit,
            Text(load, "red" if figures.outcome and figures.has_failures else ""),
            format_ms(figures.p50_ms),
            format_ms(figures.p99_ms),
            format_rate(figures.throughput),
            Text(format_share(figures.error_share), "red" if figures.error_share else ""),
            " ".join([*(f"#{tag}" for tag in info.tags), info.note or info.failure]),
        ]


def _described(entry: Entry, answers: Answers) -> dict[str, object]:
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
        "unmet": headline.unmet,
        "note": info.note,
        "search": answers.get(group_key(info)),
    }
