"""The lines that requirements draw across a plot."""

from collections.abc import Sequence
from typing import Literal

from ....model.scenario.syntax.requirement import parse_requirement
from ..colours import Colour
from ..marks import Mark, Rule
from ..run_view import RunView


def requirement_rules(
    view: RunView, axis: Literal["x", "y"], *, of_latency: bool = True, of_streams: bool = False
) -> list[Mark]:
    """A run's limits on latency, or else on throughput; red where they are not met.

    One that names a request is drawn while that request alone is shown.
    """
    request = view.question.selection.request
    shown = "" if request is None else view.info.request_names[request].casefold()
    return [
        Rule(axis, each.limit, each.expression, "good" if result.met else "failure", in_view=True)
        for each, result in zip(view.requirements, view.summary.requirements, strict=True)
        if (each.is_latency and each.limit > 0 if of_latency else each.metric == "throughput")
        and (each.times != "response") == of_streams
        and each.part.casefold() in ("", shown)
    ]


def limit_rules(require: Sequence[str], colour: Colour = "warning", figure: str = "") -> list[Mark]:
    """The limits on latency across many runs: on this figure, or else on any of the whole run."""
    return [
        Rule("y", requirement.limit, requirement.expression, colour, in_view=True)
        for requirement in map(parse_requirement, require)
        if requirement.is_latency
        and (requirement.figure == figure if figure else requirement.is_of_whole_run)
    ]
