"""An experiment's variants side by side: which is best, and where more stops helping."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

import numpy as np
from msgspec import Struct

from ...model.figure_names import Figure, is_rate
from ...model.run.finding import LimitedBy
from ...model.run.run import MOSTLY_FAILED, Run
from ...model.units import format_ms, format_rate, format_share
from ...stats.knee import find_knee, find_plateau
from ...stats.trials import DEFAULT_MARGIN, Verdict
from ..summary import Summary, summarize
from .comparison import Comparison, compare_sets
from .trial_groups import TrialSet, figures_of, format_figure, trial_set
from .trial_report import Spread, describe_failed, report_trials
from .verdicts import describe_change

SHARED_CORES = "The engine was competing for cores, so on a quieter machine the limit may be higher."
_FAILING_SHARE = 0.01
_LIMITS: dict[LimitedBy, str] = {
    "server": "The server set that limit.",
    "engine": "Our engine set that limit, so the server may take more: add workers.",
    "machine": "This machine ran out of descriptors or ports, so the server may take more.",
    "connections": "Our connection cap set that limit, so the server may take more: raise it.",
}


class VariantResult(Struct, frozen=True, kw_only=True):
    """`ratio` and `verdict` are against the best variant, in the figure ranked by. The best has neither."""

    name: str
    value: float | str | None
    trials: int
    figures: dict[Figure, Spread]
    at_least: tuple[Figure, ...]
    error_share: float | None
    bytes_per_reply: float | None
    limited_by: LimitedBy | None
    rank: int
    ratio: float | None
    verdict: Verdict | None
    failed_trials: int = 0  # in which most requests failed; they are left out unless there is no other

    @property
    def mostly_failed(self) -> bool:
        return (self.error_share or 0) >= MOSTLY_FAILED

    def median(self, name: Figure) -> float | None:
        return self.figures[name].median if name in self.figures else None


class Ranking(Struct, frozen=True, kw_only=True):
    """`variants` go by rising value if all are numbers, else as listed. `knee` and `plateau` index them."""

    name: str
    varied: str
    rank_by: Figure
    variants: tuple[VariantResult, ...]
    knee: int | None
    plateau: int | None
    limited_by: LimitedBy | None  # beyond the plateau
    conclusions: tuple[str, ...]
    more_trials: int | None  # of each variant, if that is likely to settle first place


class ExperimentResult(Struct, frozen=True):
    """Encoded as JSON, this is what an experiment prints. Each comparison is against the first variant."""

    runs: tuple[Summary, ...]
    comparisons: tuple[Comparison, ...]
    ranking: Ranking | None


def lacked_cores(summary: Summary) -> bool:
    return any(finding.code == "cpu_contention" for finding in summary.findings)


def variant_groups(runs: Sequence[Run]) -> list[list[Run]]:
    """The trials of each variant, as listed. `trial_set` picks those that count."""
    groups: dict[str | None, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.info.batch.position if run.info.batch else 0):
        groups.setdefault(run.info.variant, []).append(run)
    return list(groups.values())


def analyze_experiment(runs: Sequence[Run], margin: float = DEFAULT_MARGIN) -> ExperimentResult:
    """Reads every run, so keep it off the GUI thread. There is no ranking of fewer than two variants."""
    sets = [trial_set(group, name=group[0].info.title) for group in variant_groups(runs)]
    summaries = {run.info.id: summarize(run) for run in runs}
    return ExperimentResult(
        runs=tuple(summaries[run.info.id] for run in runs),
        comparisons=tuple(compare_sets(sets[0], other, margin=margin) for other in sets[1:]),
        ranking=_rank(sets, summaries, margin) if len(sets) > 1 else None,
    )


def _rank(sets: list[TrialSet], summaries: dict[str, Summary], margin: float) -> Ranking:
    info = sets[0].trials[0].info
    varied, asked = (info.batch.varied, info.batch.rank_by) if info.batch else ("", "")
    sweep = all(isinstance(_value(one), int | float) for one in sets)
    if sweep:
        sets = sorted(sets, key=lambda one: float(_value(one) or 0))
    # An open loop's throughput is only its rate, unless the rate is what varies.
    usual: Figure = "throughput" if info.loop == "closed" or varied == "rate" else "p50"
    rank_by: Figure = usual
    for name in figures_of(*sets):
        if name == asked:
            rank_by = name

    def merit(index: int) -> tuple[bool, bool, bool, float]:
        """Fast errors must not win."""
        one, values = sets[index], sets[index].values(rank_by)
        if one.all_failed:
            return True, True, True, one.error_share or 0.0
        figure = median(values) * (-1 if is_rate(rank_by) else 1) if values else 0.0
        return False, not values, (one.error_share or 0) > _FAILING_SHARE, figure

    order = sorted(range(len(sets)), key=merit)
    against_best = {
        index: compare_sets(sets[order[0]], sets[index], margin=margin, by_request=False)
        for index in order[1:]
    }
    variants = tuple(
        _variant(one, summaries, order.index(index) + 1, against_best.get(index), rank_by)
        for index, one in enumerate(sets)
    )
    knee = plateau = None
    limited_by: LimitedBy | None = None
    runner_up = against_best[order[1]]
    conclusions = [_first_place(variants[order[0]], variants[order[1]], rank_by)]
    conclusions += [describe_failed(one) for one in sets if one.failed and not one.all_failed]
    conclusions += [
        f"{variant.name} is ranked low because {format_share(variant.error_share)} of its requests failed."
        for variant in variants
        if (variant.error_share or 0) > _FAILING_SHARE and variant.rank > 1
    ]
    if sweep and usual == "throughput" and not all(one.all_failed for one in sets):
        throughput = np.array([variant.median("throughput") for variant in variants], float)
        loads = [float(variant.value or 0) for variant in variants] if varied in ("rate", "users") else []
        plateau = find_plateau(throughput, loads)
        if loads:
            latency = [None if variant.mostly_failed else variant.median("p50") for variant in variants]
            knee = find_knee(throughput, np.array(latency, float))
        if plateau is not None:
            ours: list[LimitedBy | None] = [variant.limited_by for variant in variants[plateau:]]
            limited_by = next((limit for limit in ours if limit not in (None, "server")), None) or "server"
        conclusions += _where_it_levels(variants, varied, knee, plateau, limited_by)
        levelled = (summaries[trial.info.id] for one in sets[plateau:] for trial in one.trials)
        if limited_by == "server" and any(map(lacked_cores, levelled)):
            conclusions.append(SHARED_CORES)
    return Ranking(
        name=info.batch.name if info.batch else info.name,
        varied=varied,
        rank_by=rank_by,
        variants=variants,
        knee=knee,
        plateau=plateau,
        limited_by=limited_by,
        conclusions=tuple(conclusions),
        more_trials=runner_up.more_trials if variants[order[1]].verdict == "inconclusive" else None,
    )


def _value(one: TrialSet) -> float | str | None:
    batch = one.trials[0].info.batch
    return batch.value if batch else None


def _variant(
    one: TrialSet, summaries: dict[str, Summary], rank: int, comparison: Comparison | None, rank_by: Figure
) -> VariantResult:
    own = [summaries[trial.info.id] for trial in one.trials]
    sizes = [summary.bytes.per_reply for summary in own if summary.bytes.per_reply is not None]
    limits: Counter[LimitedBy | None] = Counter(summary.limited_by for summary in own)
    change = comparison.metrics.get(rank_by) if comparison else None
    return VariantResult(
        name=one.name,
        value=_value(one),
        trials=len(one.trials),
        figures=report_trials(one).metrics,
        at_least=tuple(name for name in figures_of(one) if one.at_least(name)),
        error_share=one.error_share,
        bytes_per_reply=median(sizes) if sizes else None,
        limited_by=limits.most_common(1)[0][0],
        rank=rank,
        ratio=change.ratio if change else None,
        verdict=change.verdict if change else None,
        failed_trials=len(one.failed),
    )


def _first_place(best: VariantResult, second: VariantResult, rank_by: Figure) -> str:
    if best.mostly_failed:
        return "Most requests failed in every variant, so none can be called fastest."
    if best.median(rank_by) is None:
        return f"There is not enough data to rank by {rank_by}."
    lead = f"{best.name} ranks first, with {'an' if rank_by[0] == 'e' else 'a'} {rank_by} of {format_figure(rank_by, best.median(rank_by))}"
    if second.mostly_failed:
        return f"{lead}."
    if second.verdict == "worse":
        return f"{lead}; {second.name} is next, and worse ({describe_change(rank_by, second.ratio)})."
    if second.verdict == "same":
        return f"{lead}, but {second.name} is the same within the margin."
    if second.verdict == "better":
        return f"{lead}."
    return f"{lead}, but its lead over {second.name} may be chance."


def _where_it_levels(
    variants: Sequence[VariantResult],
    varied: str,
    knee: int | None,
    plateau: int | None,
    limited_by: LimitedBy | None,
) -> list[str]:
    if plateau is None or limited_by is None:
        return [f"Throughput was still rising at {variants[-1].name}; try higher values of {varied}."]
    level = variants[plateau]
    found = [
        f"Raising {varied} stops helping at {level.name}, with {format_rate(level.median('throughput'))}. "
        + _LIMITS[limited_by]
    ]
    if knee is not None:
        found.append(
            f"The knee is at {variants[knee].name}: beyond it latency, there "
            f"{format_ms(variants[knee].median('p50'))}, grows faster than throughput."
        )
    return found
