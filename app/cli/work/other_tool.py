"""What `loadlens ab` and `loadlens wrk` share."""

from pathlib import Path

from msgspec.structs import replace

from ....engine.formats.commands.command_line import command_line
from ....engine.formats.commands.tool_options import Pasted
from ....engine.model.run.follow_ups import open_loop_of
from ....engine.model.run.run import Run
from ....engine.model.scenario.checks.validation import validate
from ....engine.model.scenario.tables import Table, overridden
from ..terminal.output import print_note
from .run import run_scenario


def run_like(pasted: Pasted, name: str, out: Path | None, as_json: bool, machines: Table) -> Run:
    scenario = validate(overridden(replace(pasted.scenario, name=name), {"engine": machines}))
    for note in pasted.notes:
        print_note(note)
    [run] = run_scenario(scenario, out=out, as_json=as_json)
    if paced := open_loop_of(run.info):
        print_note(
            f"{pasted.tool} waits for each reply, so it sends less while the server stalls. "
            f"To send the same rate as an open loop:\n  {command_line(paced)}"
        )
    return run
