"""`loadlens compare`: runs, or sets of trials, each against the first."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import typer

from ...engine.analysis.compare.comparison import Comparison, compare_sets
from ...engine.analysis.compare.trial_groups import find_repeats, trial_set
from ...engine.model.errors import InputError
from ...engine.model.figure_names import FIGURES, Figure
from ...engine.model.run.run import Run
from ...engine.model.units import parse_percent
from ...engine.stats.trials import MIN_TRIALS
from ...engine.store.library import Library
from .exit_codes import NOT_MET
from .output import console, print_json, print_note
from .show_comparison import print_comparison


def execute(
    references: list[str], margin: str, fail_if_worse: list[str] | None, html: Path | None, as_json: bool
) -> None:
    if len(references) < 2:
        raise InputError("name a baseline and at least one run to compare with it")
    gates, share = _gates(fail_if_worse or []), parse_percent(margin, "--margin")
    library = Library()
    sides = [library.find_trials(reference) for reference in references]
    baseline, *candidates = (
        trial_set(runs, name=name) for runs, name in zip(sides, _names(references, sides), strict=True)
    )
    repeats = None
    if len(baseline.trials) < MIN_TRIALS and (
        found := find_repeats(sides[0][0].info, library.scan().entries)
    ):
        repeats = trial_set(found)
    comparisons = [compare_sets(baseline, other, margin=share, repeats=repeats) for other in candidates]
    if html:
        from ...engine.formats.report.html_report import write_report

        write_report(html, sides, margin=share, names=_names(references, sides), repeats=repeats)
        print_note(f"Wrote {html}")
    if as_json:
        print_json({"comparisons": comparisons})
    else:
        for index, comparison in enumerate(comparisons):
            console.line(bool(index))
            print_comparison(comparison)
    if failures := [failure for comparison in comparisons for failure in _failures(comparison, gates)]:
        print_note(f"--fail-if-worse: {'; '.join(failures)}")
        raise typer.Exit(NOT_MET)


def _gates(options: list[str]) -> list[Figure]:
    names = [name.strip().lower() for option in options for name in option.split(",")]
    for name in names:
        if name not in FIGURES:
            raise InputError(f"{name!r} is not one of {', '.join(FIGURES)}", "--fail-if-worse")
    return [figure for figure in FIGURES if figure in names]


def _names(references: list[str], sides: list[list[Run]]) -> list[str]:
    """Each side's title, or what was typed where titles are mixed or do not tell the sides apart."""
    titles = Counter(side[0].info.title for side in sides)
    return [
        side[0].info.title
        if titles[side[0].info.title] == 1 and len({run.info.title for run in side}) == 1
        else str(Path(reference))
        for reference, side in zip(references, sides, strict=True)
    ]


def _failures(comparison: Comparison, gates: list[Figure]) -> Iterator[str]:
    """A figure that is missing, as when every request failed, must not pass for one that is no worse."""
    for name in gates:
        change = comparison.metrics[name]
        if change.verdict == "worse":
            yield f"{name} is worse in {comparison.candidate}"
        elif change.candidate is None or change.baseline is None:
            lacking = comparison.candidate if change.candidate is None else comparison.baseline
            yield f"{lacking} has no {name}"
