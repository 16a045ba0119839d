"""All that the Demo page shows of a demo's runs, read in one go so that it can be done off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...engine.analysis.compare.ranking import variant_groups
from ...engine.analysis.demo_story import explain
from ...engine.analysis.plots.request_timeline import RequestBars, request_timeline
from ...engine.analysis.plots.run_view import Question, RunView, read_run
from ...engine.analysis.plots.sides import Side, read_sides
from ...engine.model.run.run import Run


@dataclass(frozen=True)
class DemoReading:
    """`sides` and `views` have an entry for each variant. A view is of its first trial."""

    name: str
    story: list[str]
    sides: list[Side]
    views: list[RunView]
    lanes: list[RequestBars]


def read_demo(name: str, runs: Sequence[Run]) -> DemoReading:
    groups = variant_groups(runs)
    return DemoReading(
        name,
        explain(name, runs),
        read_sides(list(enumerate(groups))),
        [read_run(Question(trials[0], samples=True)) for trials in groups],
        request_timeline(runs),
    )
