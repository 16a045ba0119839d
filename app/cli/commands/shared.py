"""Arguments that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ....engine.model.scenario.keys import OPTIONS

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
AllowCommands = Annotated[
    bool,
    typer.Option(
        "--allow-commands", help="Let the scenario start and profile its server, and use other machines."
    ),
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


def _machine_option(name: str) -> Any:
    key = OPTIONS[f"engine.{name}"]
    text = key.option.help + " Repeatable." * key.flag_repeats
    return typer.Option(f"--{key.flag}", metavar=key.option.metavar, help=text, show_default=False)


Ssh = Annotated[list[str] | None, _machine_option("ssh")]
Cluster = Annotated[str, _machine_option("cluster")]
WatchOn = Annotated[str, _machine_option("watch_on")]
RemoteCommand = Annotated[str, _machine_option("remote_command")]


def exit_with_help_if_asked(context: typer.Context, arguments: list[str] | None) -> None:
    if arguments == ["-h"]:
        print(context.get_help())
        raise typer.Exit
