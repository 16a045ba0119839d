"""`loadlens ab`."""

from pathlib import Path

from ....engine.formats.commands.ab_command import ab_options, from_ab
from ....engine.formats.exports.exporting import write_text
from ....engine.formats.results import ab_results
from ....engine.model.errors import InputError
from ....engine.model.scenario.tables import Table
from .other_tool import run_like

_WRITERS = {"-g": ab_results.write_requests, "-e": ab_results.write_percentiles}


def execute(arguments: list[str] | None, name: str, out: Path | None, as_json: bool, machines: Table) -> None:
    options = ab_options(arguments or [])
    files = {flag: Path(path) for flag in _WRITERS if (path := options.path(flag))}
    for flag, path in files.items():
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"ab's {flag} cannot write {path}: name a file in a folder that exists")
    run = run_like(from_ab(options), name, out, as_json, machines)
    for flag, path in files.items():
        write_text(run, _WRITERS[flag], path)
