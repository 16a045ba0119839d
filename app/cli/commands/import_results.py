"""The arguments of `loadlens import`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .shared import AsJson


class UnitChoice(StrEnum):
    ns = "ns"
    us = "us"
    ms = "ms"


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Results, a HAR file or a list of URLs.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save here, not in the library. Requests go in a .toml."),
    ] = None,
    unit: Annotated[
        UnitChoice | None,
        typer.Option(help="Of an .hlog (default ns) or an .hgrm (default ms).", case_sensitive=False),
    ] = None,
    name: Annotated[str, typer.Option(help="The run's name; by default the file's.")] = "",
    host: Annotated[
        list[str] | None, typer.Option(help="Of a HAR file or list, take this host's requests. Repeatable.")
    ] = None,
    assets: Annotated[
        bool, typer.Option("--assets", help="Of a HAR file, take images, styles, scripts and fonts too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Turn the results of ab, wrk, wrk2, JMeter, vegeta, k6, oha, autocannon or HdrHistogram into a run.

    A HAR file or a list of URLs becomes a scenario file instead. Nothing is sent.
    """
    from ..work.import_results import execute

    execute(file, out, unit.value if unit else None, name, host, assets, as_json)
