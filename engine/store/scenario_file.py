"""Scenarios as TOML files. Paths are relative in a file and absolute in memory."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from ..model import limits
from ..model.errors import InputError
from ..model.scenario import template
from ..model.scenario.scenario import Scenario
from ..model.scenario.secrets import without_secrets
from ..model.scenario.tables import Table, from_data, to_data
from .atomic import replacing
from .user_files import read_text

_PATHS = {
    "request": ("body_file", "data_file"),
    "connection": ("cacert", "cert", "key", "unix_socket"),
    "server": ("directory",),
}


def read_scenario(path: Path) -> Scenario:
    """Reads keys and types; `validation.validate` checks the meaning once flags have been applied."""
    return parse_scenario(read_text(path, limits.SCENARIO_FILE_BYTES), path.absolute().parent, str(path))


def parse_scenario(text: str, folder: Path, name: str = "the scenario") -> Scenario:
    try:
        data = to_data(from_data(tomllib.loads(text)))
    except (tomllib.TOMLDecodeError, ValueError) as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be a scenario") from error
    if data.get("server", {}).get("command"):
        data["server"].setdefault("directory", ".")
    return from_data(_with_paths(data, lambda text: os.path.normpath(folder / os.path.expanduser(text))))


def scenario_text(scenario: Scenario, folder: Path | None = None, *, keep_secrets: bool = False) -> str:
    """TOML for a file in `folder`. Secrets become `{{secret NAME}}` unless they are to be kept."""
    data = to_data(scenario if keep_secrets else without_secrets(scenario))

    def relative(text: str) -> str:
        path = Path(text).absolute()
        return str(path.relative_to(folder) if folder and path.is_relative_to(folder) else path)

    data = _with_paths(data, relative)
    # tomli-w would put short requests on one line each, which is hard to edit.
    requests = [f"[[request]]\n{tomli_w.dumps(request)}" for request in data.pop("request")]
    tables = {key: data.pop(key) for key, value in list(data.items()) if isinstance(value, dict)}
    return "\n".join([tomli_w.dumps(data), *requests, tomli_w.dumps(tables)]).rstrip() + "\n"


def write_scenario(scenario: Scenario, path: Path, *, keep_secrets: bool = False) -> None:
    with replacing(path) as draft:
        text = scenario_text(scenario, path.absolute().parent, keep_secrets=keep_secrets)
        draft.write_text(text, encoding="utf-8")


def _with_paths(data: Table, change: Callable[[str], str]) -> Table:
    def changed(table: Any, keys: tuple[str, ...]) -> None:
        for key in keys:
            value = table.get(key)
            # A path that starts with a variable may turn out absolute, so it is left alone.
            if isinstance(value, str) and value and not re.match(template.FIELD, value):
                table[key] = change(value)

    for holder in (data, *data.get("experiment", {}).get("variants", ())):
        for section, keys in _PATHS.items():
            tables = holder.get(section, [])
            for table in tables if isinstance(tables, list) else [tables]:
                changed(table, keys)
    return data
