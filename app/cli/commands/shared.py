"""Arguments that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
AllowCommands = Annotated[
    bool, typer.Option("--allow-commands", help="Let the scenario start and profile its server.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run file, an id or its prefix, or a name.")]
HtmlFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a single-file HTML report.")]

# With -h as an option of ours, the h in -Hhost:… would be taken for it.
PASS_THROUGH = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
Arguments = Annotated[list[str] | None, typer.Argument(metavar="FLAGS... URL", show_default=False)]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="The run's name.")]
Out = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Save here, not in the library.")]


def exit_with_help_if_asked(context: typer.Context, arguments: list[str] | None) -> None:
    if arguments == ["-h"]:
        print(context.get_help())
        raise typer.Exit
