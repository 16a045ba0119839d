"""`loadlens capacity`."""

import typer

from ....engine.model.errors import InputError
from ....engine.model.plain_text import plain
from ....engine.model.run.capacity_range import By, describe_level
from ....engine.model.scenario.scenario import Scenario
from ....engine.model.units import format_ms, format_rate, format_share, parse_quantity
from ....engine.runner.batches.capacity import CapacitySearch
from ..exit_codes import NOT_MET
from ..terminal.drive import ask_secrets, describe_batch, drive
from ..terminal.output import console, print_json, print_note
from ..terminal.tables import print_table
from .batches import conclude

_BY: dict[str, By] = {"rate": "rate", "concurrency": "concurrency", "users": "concurrency"}


def execute(
    scenario: Scenario, by: str | None, most: str | None, allow_commands: bool, as_json: bool
) -> None:
    if by is not None and by.lower() not in _BY:
        raise InputError("use rate or concurrency", "--by")
    search = CapacitySearch(
        scenario,
        by=_BY[by.lower()] if by else None,
        most=None if most is None else int(min(parse_quantity(most, "--max"), 2**62)),
        secrets=ask_secrets(scenario),
        allow_commands=allow_commands,
    )
    if search.ignored:
        print_note(search.ignored)
    result, interrupted = drive(
        search.execute,
        search.stop,
        lambda: describe_batch(search.progress(), search.session),
        lambda: None if search.probes else search.session,  # later probes are meant to fail
    )
    if as_json:
        print_json(result)
    else:
        print_table(
            ["Probe", "result", "throughput", "p50", "p95", "p99", "errors"],
            (
                [
                    describe_level(search.by, probe.load),
                    probe.reason or "met",
                    format_rate(probe.summary.rate.completed),
                    *(format_ms(probe.summary.response_ms.figure(name)) for name in ("p50", "p95", "p99")),
                    format_share(probe.summary.requests.error_share),
                ]
                for probe in search.probes
            ),
            text_columns=2,
        )
        console.print(f"\n{plain(result.conclusion)}", style="bold")
    conclude(search, interrupted)
    if result.capacity is None:
        raise typer.Exit(NOT_MET)
