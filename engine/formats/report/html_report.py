"""One HTML file about a run, a comparison or an experiment. It has no script and loads nothing."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

import jinja2

from .... import resources
from ...analysis.compare.by_request import REQUEST_HEADINGS, most_changed_first
from ...analysis.compare.capacity import requirements_of
from ...analysis.compare.ranking import Ranking, analyze_experiment
from ...analysis.compare.trial_groups import TrialSet, brief_figures, format_figure
from ...analysis.compare.verdicts import describe_change, format_interval
from ...analysis.plots.charts.capacity import ONE_SEARCH, SEARCHES, Probed
from ...analysis.plots.charts.over_time import OVER_TIME
from ...analysis.plots.charts.overlays import OVERLAYS, TRIALS
from ...analysis.plots.charts.spread import SPREAD
from ...analysis.plots.charts.sweeps import SWEEPS, Ranked
from ...analysis.plots.colours import Role, palette
from ...analysis.plots.marks import Shade
from ...analysis.plots.run_view import Question, RunView, read_run
from ...analysis.plots.search_sides import SearchedSide, are_searches, only_as_searches, read_searches
from ...analysis.plots.shapes import HEAT_LEVELS
from ...analysis.plots.sides import Group, Side, read_sides
from ...analysis.run.figures import Distribution
from ...analysis.run.hosts import describe_clock, describe_use
from ...analysis.run.patterns import describe_modes
from ...analysis.run.requirements import describe_measured
from ...analysis.run.selection import WHOLE, Selection
from ...analysis.run.server_timing import breakdown_of
from ...analysis.run.server_use import describe_processes
from ...analysis.summary import summarize
from ...host.canaries import CANARIES
from ...model import units
from ...model.errors import InputError
from ...model.figure_names import FIGURES
from ...model.plain_text import plain
from ...model.run.capacity_range import describe_range
from ...model.run.records import Outcome
from ...model.run.run import Run, describe_commit
from ...model.scenario.span import describe_load
from ...stats.trials import DEFAULT_MARGIN
from ...store.atomic import replacing
from ...store.library import Entry
from ...store.scenario_file import scenario_text
from ...version import VERSION
from ..exports.exporting import keep_run_file
from .svg_chart import SHADES, SIZE, SvgChart, colour_class, svg_charts
from .svg_flames import flames_of_run, flames_of_sides

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")  # in a server's output


def write_report(
    path: Path,
    sets: Sequence[Sequence[Run]],
    *,
    selection: Selection = WHOLE,
    margin: float = DEFAULT_MARGIN,
    names: Sequence[str] = (),
    repeats: TrialSet | None = None,
    library: Sequence[Entry] = (),
    request: str | None = None,
) -> None:
    """Each set is a run or its trials, and each further set is compared with the first.

    Probes of capacity searches are reported as their searches, of which `library` may hold more probes.
    `request` narrows the plots and figures of a comparison, as `selection` does for one run.
    """
    if not sets:
        raise InputError("a report needs at least one run")
    for runs in sets:
        for run in runs:
            keep_run_file(run, path)
    groups = list(enumerate(sets))
    searches = _searches(groups, library)
    if only_as_searches(groups):
        first, *others = (side.search.name for side in searches)
        content = {
            "title": f"{', '.join(others)} against {first}",
            "kind": "Capacity",
            "sides": [],
            "alone": False,
        }
        content |= {"infos": [runs[0].info for runs in sets], "charts": [], "flames": []}
    else:
        sides = read_sides(groups, selection, names=names, margin=margin, repeats=repeats, request=request)
        content = _of_sides(sides, selection, margin)
        if request is not None:
            content |= {"flames": [], "ranking": None, "ranked": [None] * len(sides)}  # they are of the mix
    if selection.request is not None:
        request = sets[0][0].info.request_names[selection.request]
    page = _template().render(
        content, request=request, searches=searches, search_charts=list(_charts_of_searches(searches))
    )
    page = plain(_COLOUR_CODES.sub("", page).replace("\r\n", "\n"))
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _searches(groups: Sequence[Group], library: Sequence[Entry]) -> list[SearchedSide]:
    """Two probes of one search are just two runs."""
    if are_searches(groups):
        return read_searches(groups, library)
    return (
        read_searches([(0, [run for _, runs in groups for run in runs])], library) if len(groups) > 2 else []
    )


def _of_sides(read: Sequence[Side], selection: Selection, margin: float) -> dict[str, Any]:
    sides, titles = [side.trials for side in read], [side.name for side in read]
    alone = len(sides) == 1 and len(sides[0].trials) == 1 and not read[0].left_out
    infos = [trial.info for side in sides for trial in side.trials]
    batch = infos[0].batch if len({info.batch and info.batch.id for info in infos}) == 1 else None
    title = f"{', '.join(titles[1:])} against {titles[0]}" if len(sides) > 1 else titles[0]
    variants = [side.runs[0].info.variant for side in read]
    ranking = None
    if batch and batch.kind == "experiment" and len(set(variants)) == len(variants) > 1:
        ranking = analyze_experiment([run for side in read for run in side.runs], margin).ranking
    ranked = {variant.name: variant for variant in ranking.variants} if ranking else {}
    shown = [_middle_trial(side) for side in sides]
    view = read_run(Question(shown[0], selection, heatmap=True)) if alone else None
    several = "Repeated trials" if len(sides) == 1 else "Experiment" if batch else "Comparison"
    return {
        "title": batch.name if batch and len(sides) > 1 else title,
        "kind": "Run" if alone else several,
        "alone": alone,
        "sides": sides,
        "figures": brief_figures(FIGURES, sides, ranking and ranking.rank_by),
        "left_out": [side.left_out for side in read],
        "ranking": ranking,
        "ranked": [ranked.get(side.runs[0].info.title) for side in read],
        "summaries": [view.summary] if view else [summarize(run, selection) for run in shown],
        "infos": [run.info for run in shown],
        "reports": [side.report for side in read],
        "comparisons": [side.comparison for side in read[1:]],
        "charts": _charts_of_run(view) if view else _charts_of_sides(read, ranking),
        "flames": list(flames_of_run(view) if view else flames_of_sides(read, selection)),
    }


def _charts_of_searches(sides: Sequence[SearchedSide]) -> Iterable[SvgChart]:
    if len(sides) > 1:
        return svg_charts(SEARCHES.values(), sides)
    if sides and (search := sides[0].search).probes:
        return svg_charts(ONE_SEARCH.values(), Probed(search.probes, search.result))
    return ()


def _charts_of_run(view: RunView) -> list[SvgChart]:
    """The time that the figures leave out is shaded."""
    selection, (start_s, end_s) = view.question.selection, view.summary.window_s or (0.0, 0.0)
    left_out = [Shade(view.info.warmup_s, start_s, "left out")] if start_s > view.info.warmup_s else []
    if selection.to_s is not None or selection.span is not None:
        left_out.append(Shade(end_s, view.timeline.end_s, "left out"))
    return [*svg_charts(OVER_TIME.values(), view, left_out), *svg_charts(SPREAD.values(), view)]


def _charts_of_sides(sides: Sequence[Side], ranking: Ranking | None) -> list[SvgChart]:
    scenario = sides[0].runs[0].info.scenario
    sweeps = (
        svg_charts(SWEEPS.values(), Ranked(ranking, scenario.require if scenario else ())) if ranking else ()
    )
    repeated = any(len(side.trials.trials) > 1 for side in sides)
    return [*sweeps, *svg_charts([*OVERLAYS.values(), *[TRIALS] * repeated], sides)]


def _middle_trial(side: TrialSet) -> Run:
    """The trial with the middle median."""
    return sorted(side.trials, key=lambda trial: trial.response.p50 or 0)[len(side.trials) // 2].selected.run


def _latency(distribution: Distribution, name: str) -> str:
    return ("≥ " if name in distribution.at_least else "") + units.format_ms(distribution.figure(name))


def _template() -> jinja2.Template:
    folder = files(resources) / "report"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        host_use=describe_use,
        clock=describe_clock,
        ms=units.format_ms,
        rate=units.format_rate,
        share=units.format_share,
        size=units.format_bytes,
        seconds=units.format_seconds,
        count=lambda number: units.NO_DATA if number is None else f"{number:,}",
        measured=describe_measured,
        range=describe_range,
        requirements=requirements_of,
        interval=format_interval,
        latency=_latency,
        modes=describe_modes,
        processes=describe_processes,
        load=describe_load,
        most_changed_first=most_changed_first,
        commit=describe_commit,
        toml=scenario_text,
        colour=colour_class,
    )
    shared = {
        "version": VERSION,
        "REQUEST_HEADINGS": REQUEST_HEADINGS,
        "figure": format_figure,
        "change": describe_change,
        "breakdown": breakdown_of,
        "CANARIES": CANARIES,
    }
    environment.globals.update(LIGHT=palette("light"), DARK=palette("dark"), ROLES=get_args(Role))
    environment.globals.update(SIZE=SIZE, SHADES=SHADES, HEAT_LEVELS=HEAT_LEVELS)
    environment.globals.update(shared, OUTCOMES=[outcome.key for outcome in Outcome])
    return environment.get_template("report.html")
