"""`loadlens history`: one scenario's runs over time."""

from rich.text import Text

from ....engine.analysis.compare.history import TRACKED, History, history_of
from ....engine.analysis.compare.trial_groups import format_figure
from ....engine.analysis.compare.verdicts import describe_change
from ....engine.host.canaries import CANARIES
from ....engine.model.run.run import describe_commit
from ....engine.model.units import NO_DATA
from ....engine.store.library import Library
from ..terminal.output import console, print_json
from ..terminal.tables import VERDICT_STYLES, format_started, print_findings, print_table, short_name

_SHOWN_CANARIES = ("empty_loop_ns", "loopback_ping_us")


def execute(reference: str, as_json: bool) -> None:
    library = Library()
    history = history_of(library.find(reference).info, library.scan().entries)
    if as_json:
        print_json(history)
        return
    canaries = [CANARIES[key].label.lower() for key in _SHOWN_CANARIES]
    rows = (_row(history, index) for index in range(len(history.runs)))
    words = ["run", "id", "started", "name", *["commit"] * history.has_commits]
    print_table([*words, *TRACKED, *canaries, "note"], rows, len(words), ends_in_text=True)
    for found in history.anova:
        console.print(found.sentence, style="dim")
    print_findings(history.findings)


def _row(history: History, index: int) -> list[str | Text]:
    run = history.runs[index]
    state = "mostly failed" if run.mostly_failed else run.status
    name = (run.variant or run.name) + ("" if run.is_evidence else f" ({state})")
    cells: list[str | Text] = [str(index + 1), run.id[:8], format_started(run.started), short_name(name)]
    cells += [describe_commit(run.commit, run.branch)] * history.has_commits
    for metric in TRACKED:
        figure = format_figure(metric, getattr(run, metric))
        step = next((c for c in history.changes if (c.index, c.metric) == (index, metric)), None)
        if step:
            figure = Text(
                f"({describe_change(metric, step.after / step.before)}) {figure}",
                VERDICT_STYLES[step.verdict],
            )
        cells.append(figure)
    for key in _SHOWN_CANARIES:
        cells.append(f"{run.canaries[key]:.3g} {CANARIES[key].unit}" if key in run.canaries else NO_DATA)
    return [*cells, run.note]
