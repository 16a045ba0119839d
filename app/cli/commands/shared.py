"""Arguments that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

from ....engine.model.errors import InputError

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


def read_settings(pairs: list[str] | None) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise InputError("write it as KEY=VALUE", "--set")
    split = (pair.partition("=") for pair in pairs or ())
    return {key.strip().lower().replace("-", "_"): value.strip() for key, _, value in split}
