"""The arguments of `loadlens run`."""

from pathlib import Path
from typing import Annotated

import typer

from ....engine.model.scenario.scenario import Scenario
from ..scenario_flags import with_scenario_flags
from .shared import AllowCommands, AsJson


@with_scenario_flags()
def command(
    scenario: Scenario,
    allow_commands: AllowCommands = False,
    once: Annotated[
        bool, typer.Option("--once", help="Send each request once and show it with its reply; save nothing.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save here, not in the library; a folder for several runs."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send load to a URL, or run a scenario file, and save the result. Flags override the file."""
    from ..work.run import execute

    execute(scenario, allow_commands, once, out, as_json)
