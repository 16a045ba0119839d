"""An experiment's result in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from ....engine.analysis.compare.ranking import Ranking, VariantResult, analyze_experiment, variant_groups
from ....engine.analysis.compare.trial_groups import Figure, format_figure, trial_set
from ....engine.analysis.compare.trial_report import report_trials
from ....engine.analysis.compare.verdicts import describe_change
from ....engine.model.plain_text import plain
from ....engine.model.run.finding import Finding
from ....engine.model.run.run import Run
from ....engine.model.units import format_bytes, format_share
from .output import console, print_json
from .show_comparison import print_requests, print_trials
from .tables import VERDICT_STYLES, print_findings, print_table


def print_experiment(runs: Sequence[Run], as_json: bool = False) -> None:
    """Takes at least one run."""
    result = analyze_experiment(runs)
    if as_json:
        print_json(result)
        return
    if result.ranking:
        print_ranking(result.ranking)
        for each in result.comparisons:
            if any(change.stands_out for change in each.by_request):
                console.print(plain(f"\n{each.candidate} against {each.baseline}, by request"), style="bold")
                print_requests(each)
    else:
        print_trials(report_trials(trial_set(variant_groups(runs)[0])))
    # One of each kind for each variant: its trials would otherwise repeat one another.
    warnings = {
        (summary.variant, found.code): Finding(
            found.code, found.severity, f"{summary.variant or summary.name}: {found.message}"
        )
        for summary in result.runs
        for found in summary.findings
        if found.severity != "info"
    }
    print_findings(list(warnings.values()))


def print_ranking(ranking: Ranking) -> None:
    console.print(plain(f"{ranking.name}, ranked by {ranking.rank_by}"), style="bold")
    print_variants(ranking)
    console.print()
    for sentence in ranking.conclusions:
        console.print(plain(sentence))
    if ranking.more_trials:
        console.print(f"About {ranking.more_trials} more trials of each variant should settle first place.")


def print_variants(ranking: Ranking, *, ranked: bool = True) -> None:
    usual: tuple[Figure, ...] = ("throughput", "p50", "p99")
    if any("first_event.p50" in variant.figures for variant in ranking.variants):
        usual += ("first_event.p50",)
    figures: list[Figure] = [*usual] if ranking.rank_by in usual else [*usual, ranking.rank_by]

    def row(variant: VariantResult) -> list[str | Text]:
        cells: list[str | Text] = [
            f"{variant.rank}. {variant.name}" if ranked else variant.name,
            str(variant.trials),
            *(
                ("≥ " if name in variant.at_least else "") + format_figure(name, variant.median(name))
                for name in figures
            ),
            format_share(variant.error_share),
            format_bytes(variant.bytes_per_reply),
        ]
        if ranked:
            verdict, change = variant.verdict, describe_change(ranking.rank_by, variant.ratio)
            if variant.mostly_failed:
                cells.append(Text("mostly failed", VERDICT_STYLES["worse"]))
            else:
                cells.append(Text(f"{change}: {verdict}", VERDICT_STYLES[verdict]) if verdict else "")
        return cells

    variants = sorted(ranking.variants, key=lambda variant: variant.rank) if ranked else ranking.variants
    headings = ["", "trials", *figures, "errors", "per reply", *(["against first"] if ranked else [])]
    print_table(headings, map(row, variants))
