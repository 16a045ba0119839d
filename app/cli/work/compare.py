"""`loadlens compare`: runs, or sets of trials, each against the first."""

from collections import Counter
from pathlib import Path

import typer

from ....engine.analysis.compare.comparison import compare_sets, gate_failures
from ....engine.analysis.compare.repeats import find_repeats, loads_of
from ....engine.analysis.compare.searches import (
    SearchComparison,
    capacity_gate_failure,
    compare_searches,
    search_id,
    search_of,
)
from ....engine.analysis.compare.trial_groups import trial_set
from ....engine.analysis.run.selection import check_request
from ....engine.formats.exports.markdown import comparison_markdown, searches_markdown
from ....engine.model.errors import InputError
from ....engine.model.figure_names import ALL_FIGURES, Figure
from ....engine.model.run.run import Run
from ....engine.model.units import parse_percent
from ....engine.stats.trials import MIN_TRIALS
from ....engine.store.library import Library
from ..exit_codes import NOT_MET
from ..terminal.output import console, print_json, print_note, print_text
from ..terminal.show_comparison import print_comparison, print_searches


def execute(
    references: list[str],
    margin: str,
    fail_if_worse: list[str] | None,
    html: Path | None,
    as_json: bool,
    request: str | None,
    markdown: bool,
) -> None:
    if markdown and as_json:
        raise InputError("choose it or --json", "--markdown")
    if request is not None and not html:
        raise InputError("it picks the plots of --html; without that, every request is listed", "--request")
    if len(references) < 2:
        raise InputError("name a baseline and at least one run to compare with it")
    (gates, gate_capacity), share = _gates(fail_if_worse or []), parse_percent(margin, "--margin")
    library = Library()
    sides = [library.find_trials(reference) for reference in references]
    if request is not None:
        check_request(request, [side[0].info for side in sides], "--request")
    names = _names(references, [[run.info.title for run in side] for side in sides])
    baseline, *candidates = (trial_set(runs, name=name) for runs, name in zip(sides, names, strict=True))
    capacities = _compare_searches(references, sides, library)
    if gate_capacity and not capacities:
        raise InputError("only capacity searches have a capacity; name one probe of each", "--fail-if-worse")
    repeats = None
    if len(baseline.trials) < MIN_TRIALS and (
        found := find_repeats(sides[0][0].info, library.scan().entries)
    ):
        repeats = trial_set(found)
    comparisons = [compare_sets(baseline, other, margin=share, repeats=repeats) for other in candidates]
    if html:
        from ....engine.formats.report.html_report import write_report

        probes = any(search_id([run.info for run in side]) for side in sides)
        entries = library.scan().entries if probes else ()
        write_report(
            html, sides, margin=share, names=names, repeats=repeats, library=entries, request=request
        )
        print_note(f"Wrote {html}")
    # Of searches, the probes that were named are worth comparing only if they are alike.
    alike = len({loads_of(run.info) for side in sides for run in side}) == 1
    worth_showing = comparisons if gates or alike or not capacities else []
    if as_json:
        print_json({"comparisons": comparisons} | ({"capacities": capacities} if capacities else {}))
    elif markdown:
        parts = searches_markdown(capacities), comparison_markdown(worth_showing)
        print_text("\n".join(filter(None, parts)))
    else:
        for index, capacity in enumerate(capacities):
            console.line(bool(index))
            print_searches(capacity)
        for index, comparison in enumerate(worth_showing):
            console.line(bool(index or capacities))
            print_comparison(comparison)
    failures = [
        failure
        for comparison, candidate in zip(comparisons, candidates, strict=True)
        for failure in gate_failures(comparison, baseline, candidate, gates)
    ]
    failures += filter(None, map(capacity_gate_failure, capacities if gate_capacity else ()))
    if failures:
        print_note(f"--fail-if-worse: {'; '.join(failures)}")
        raise typer.Exit(NOT_MET)


def _gates(options: list[str]) -> tuple[list[Figure], bool]:
    """The figures named, and whether `capacity` was."""
    names = [name.strip().lower() for option in options for name in option.split(",")]
    for name in names:
        if name not in (*ALL_FIGURES, "capacity"):
            raise InputError(f"{name!r} is not one of {', '.join(ALL_FIGURES)}, capacity", "--fail-if-worse")
    return [figure for figure in ALL_FIGURES if figure in names], "capacity" in names


def _compare_searches(
    references: list[str], sides: list[list[Run]], library: Library
) -> list[SearchComparison]:
    """None unless each side belongs to a search of its own."""
    ids = {search_id([run.info for run in side]) for side in sides}
    if None in ids or len(ids) < len(sides):
        return []
    entries, names = library.scan().entries, _names(references, [[side[0].info.name] for side in sides])
    first, *others = filter(None, (search_of(s, entries, name) for s, name in zip(sides, names, strict=True)))
    return [compare_searches(first, other) for other in others]


def _names(references: list[str], titles: list[list[str]]) -> list[str]:
    """Each side's title, or what was typed where titles are mixed or do not tell the sides apart."""
    uses = Counter(side[0] for side in titles)
    return [
        side[0] if uses[side[0]] == 1 and len(set(side)) == 1 else str(Path(reference))
        for reference, side in zip(references, titles, strict=True)
    ]
