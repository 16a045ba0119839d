"""What `loadlens ab` and `loadlens wrk` share."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from ...engine.formats.commands.command_line import command_line
from ...engine.formats.commands.tool_options import Pasted
from ...engine.model.run.follow_ups import open_loop_of
from ...engine.model.run.run import Run
from ...engine.model.scenario.validation import validate
from .output import print_note
from .run import run_scenario

# With -h as an option of ours, the h in -Hhost:… would be taken for it.
PASS_THROUGH = {"context_settings": {"ignore_unknown_options": True, "help_option_names": ["--help"]}}
Arguments = Annotated[list[str] | None, typer.Argument(metavar="FLAGS... URL", show_default=False)]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="The run's name.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Save here, not in the library.")]


def exit_with_help_if_asked(context: typer.Context, arguments: list[str] | None) -> None:
    if arguments == ["-h"]:
        print(context.get_help())
        raise typer.Exit


def run_like(pasted: Pasted, name: str, out: Path | None, as_json: bool) -> Run:
    scenario = validate(replace(pasted.scenario, name=name))
    for note in pasted.notes:
        print_note(note)
    [run] = run_scenario(scenario, out=out, as_json=as_json)
    if paced := open_loop_of(run.info):
        print_note(
            f"{pasted.tool} waits for each reply, so it sends less while the server stalls. "
            f"To send the same rate as an open loop:\n  {command_line(paced)}"
        )
    return run
