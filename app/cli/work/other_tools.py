"""`loadlens ab` and `loadlens wrk`."""

from pathlib import Path

from msgspec.structs import replace

from ....engine.formats.commands.ab_command import ab_options, from_ab
from ....engine.formats.commands.command_line import command_line
from ....engine.formats.commands.tool_options import Pasted
from ....engine.formats.commands.wrk_command import from_wrk
from ....engine.formats.exports.exporting import write_text
from ....engine.formats.results import ab_results
from ....engine.model.errors import InputError
from ....engine.model.run.follow_ups import open_loop_of
from ....engine.model.run.run import Run
from ....engine.model.scenario.checks.machines import refuse_empty_machines
from ....engine.model.scenario.checks.validation import validate
from ....engine.model.scenario.tables import Table, overridden
from ..terminal.output import print_note
from .run import run_scenario

_AB_WRITERS = {"-g": ab_results.write_requests, "-e": ab_results.write_percentiles}


def execute_ab(arguments: list[str], name: str, out: Path | None, as_json: bool, machines: Table) -> None:
    options = ab_options(arguments)
    files = {flag: Path(path) for flag in _AB_WRITERS if (path := options.path(flag))}
    for flag, path in files.items():
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"ab's {flag} cannot write {path}: name a file in a folder that exists")
    run = _run(from_ab(options), name, out, as_json, machines)
    for flag, path in files.items():
        write_text(run, _AB_WRITERS[flag], path)


def execute_wrk(arguments: list[str], name: str, out: Path | None, as_json: bool, machines: Table) -> None:
    _run(from_wrk(arguments), name, out, as_json, machines)


def _run(pasted: Pasted, name: str, out: Path | None, as_json: bool, machines: Table) -> Run:
    refuse_empty_machines(machines)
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
