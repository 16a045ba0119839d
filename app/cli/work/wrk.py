"""`loadlens wrk`."""

from pathlib import Path

from ....engine.formats.commands.wrk_command import from_wrk
from ....engine.model.scenario.tables import Table
from .other_tool import run_like


def execute(arguments: list[str] | None, name: str, out: Path | None, as_json: bool, machines: Table) -> None:
    run_like(from_wrk(arguments or []), name, out, as_json, machines)
