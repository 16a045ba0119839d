"""One HTML file about a run, a comparison or an experiment. It has no script and loads nothing."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from .... import resources
from ...analysis.compare.comparison import compare_sets
from ...analysis.compare.ranking import analyze_experiment
from ...analysis.compare.trial_groups import FIGURES, TrialSet, format_figure, report_trials, trial_set
from ...analysis.compare.verdicts import format_change, format_interval
from ...analysis.run.figures import Distribution
from ...analysis.run.patterns import describe_modes
from ...analysis.run.selection import WHOLE, Selection
from ...analysis.summary import summarize
from ...host.canaries import CANARIES
from ...model import units
from ...model.errors import InputError
from ...model.run.records import Outcome
from ...model.run.run import Run
from ...model.scenario.span import describe_load
from ...stats.trials import DEFAULT_MARGIN
from ...store.atomic import replacing
from ...store.scenario_file import scenario_text
from ...version import VERSION
from ..exports.exporting import keep_run_file
from . import svg_chart
from .report_charts import charts_of_run, charts_of_sets, charts_of_sweep, colour_of


def write_report(
    path: Path,
    sets: Sequence[Sequence[Run]],
    *,
    selection: Selection = WHOLE,
    margin: float = DEFAULT_MARGIN,
    names: Sequence[str] = (),
    repeats: TrialSet | None = None,
) -> None:
    """Each set is a run or its trials, and each further set is compared with the first."""
    if not sets:
        raise InputError("a report needs at least one run")
    for runs in sets:
        for run in runs:
            keep_run_file(run, path)
    titles = names or _titles(sets)
    sides = [trial_set(runs, selection, title) for runs, title in zip(sets, titles, strict=True)]
    alone = len(sides) == 1 and len(sides[0].trials) == 1
    infos = [trial.info for side in sides for trial in side.trials]
    batch = infos[0].batch if len({info.batch and info.batch.id for info in infos}) == 1 else None
    title = f"{', '.join(titles[1:])} against {titles[0]}" if len(sides) > 1 else titles[0]
    variants = [runs[0].info.variant for runs in sets]
    ranking = None
    if batch and batch.kind == "experiment" and len(set(variants)) == len(variants) > 1:
        ranking = analyze_experiment([run for runs in sets for run in runs], margin).ranking
    ranked = {variant.name: variant for variant in ranking.variants} if ranking else {}
    page = _template().render(
        title=batch.name if batch and len(sides) > 1 else title,
        kind="Run"
        if alone
        else "Repeated trials"
        if len(sides) == 1
        else "Experiment"
        if batch
        else "Comparison",
        alone=alone,
        sides=sides,
        ranking=ranking,
        ranked=[ranked.get(runs[0].info.title) for runs in sets],
        summaries=[summarize(_middle_trial(side), selection) for side in sides],
        infos=[_middle_trial(side).info for side in sides],
        reports=[report_trials(side) for side in sides],
        comparisons=[compare_sets(sides[0], side, margin=margin, repeats=repeats) for side in sides[1:]],
        charts=charts_of_run(sides[0]) if alone else [*charts_of_sweep(ranking), *charts_of_sets(sides)],
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _titles(sets: Sequence[Sequence[Run]]) -> list[str]:
    titles = [runs[0].info.title for runs in sets]
    return [
        f"{t} ({runs[0].info.id[:6]})" if titles.count(t) > 1 else t
        for t, runs in zip(titles, sets, strict=True)
    ]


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
        ms=units.format_ms,
        rate=units.format_rate,
        share=units.format_share,
        size=units.format_bytes,
        seconds=units.format_seconds,
        count=lambda number: units.NO_DATA if number is None else f"{number:,}",
        change=format_change,
        interval=format_interval,
        latency=_latency,
        modes=describe_modes,
        load=describe_load,
        toml=scenario_text,
        colour=colour_of,
    )
    shared = {"version": VERSION, "figure": format_figure, "FIGURES": FIGURES, "CANARIES": CANARIES}
    environment.globals.update(shared, frame=svg_chart, OUTCOMES=[outcome.key for outcome in Outcome])
    return environment.get_template("report.html")
