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
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Results, or a file that holds requests.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save here, not in the library. Requests go in a .toml."),
    ] = None,
    unit: Annotated[
        UnitChoice | None,
        typer.Option(help="Of an .hlog (default ns) or an .hgrm (default ms).", case_sensitive=False),
    ] = None,
    name: Annotated[str, typer.Option(help="The run's or scenario's name; by default the file's.")] = "",
    host: Annotated[
        list[str] | None, typer.Option(help="Take only this host's requests. Repeatable.")
    ] = None,
    assets: Annotated[
        bool, typer.Option("--assets", help="Of a HAR file, take images, styles, scripts and fonts too.")
    ] = False,
    base_url: Annotated[
        str, typer.Option(metavar="URL", help="Your server, in place of the one that the file names.")
    ] = "",
    writes: Annotated[
        bool, typer.Option("--writes", help="Of OpenAPI, Postman or a log, take more than GET and HEAD.")
    ] = False,
    var: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A Postman variable or an OpenAPI parameter. Repeatable."),
    ] = None,
    group: Annotated[
        bool, typer.Option("--group", help="Of a HAR file or list, join paths that differ only by an id.")
    ] = False,
    allow_files: Annotated[
        bool,
        typer.Option("--allow-files", help="Of Postman, take requests that send a file of this machine."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Turn the results of ab, wrk, wrk2, JMeter, vegeta, k6, oha, autocannon or HdrHistogram into a run.

    An OpenAPI description, a Postman collection, an nginx or Apache access log, a HAR file or a list of URLs
    becomes a scenario file instead. Nothing is sent.
    """
    from ..work.import_requests import RequestFlags
    from ..work.import_results import execute

    flags = RequestFlags(tuple(host or ()), assets, base_url, writes, group, tuple(var or ()), allow_files)
    execute(file, out, unit.value if unit else None, name, flags, as_json)
