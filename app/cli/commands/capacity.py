"""The arguments of `loadlens capacity`."""

from typing import Annotated

import typer

from ....engine.model.scenario.scenario import Scenario
from ..scenario_flags import with_scenario_flags
from .shared import AllowCommands, AsJson


@with_scenario_flags(without=("ramp", "steps", "requests", "repeat", "vary"))
def command(
    scenario: Scenario,
    by: Annotated[str | None, typer.Option(metavar="rate|concurrency", help="What to raise.")] = None,
    most: Annotated[str | None, typer.Option("--max", metavar="N", help="The highest load to try.")] = None,
    allow_commands: AllowCommands = False,
    as_json: AsJson = False,
) -> None:
    """Find the highest load that meets every --require.

    The search starts at --rate or --concurrency, and each probe lasts --duration.
    """
    from ..work.capacity import execute

    execute(scenario, by, most, allow_commands, as_json)
