"""The lines that requirements draw across a plot."""

from collections.abc import Sequence
from typing import Literal

from ....model.scenario.requirement import parse_requirement
from ..colours import Colour
from ..marks import Mark, Rule
from ..run_view import RunView


def requirement_rules(view: RunView, axis: Literal["x", "y"], *, of_latency: bool = True) -> list[Mark]:
    """A run's limits on latency, or else on throughput; red where they are not met."""
    return [
        Rule(axis, each.limit, each.expression, "good" if result.met else "failure", in_view=True)
        for each, result in zip(view.requirements, view.summary.requirements, strict=True)
        if (each.is_latency and each.limit > 0 if of_latency else each.metric == "throughput")
    ]


def limit_rules(require: Sequence[str], colour: Colour = "warning") -> list[Mark]:
    """The limits on latency, across many runs."""
    return [
        Rule("y", requirement.limit, requirement.expression, colour, in_view=True)
        for requirement in map(parse_requirement, require)
        if requirement.is_latency
    ]
