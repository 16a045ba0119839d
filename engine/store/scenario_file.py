"""Scenarios as TOML files. Paths are relative in a file and absolute in memory."""

import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import tomli_w
from msgspec.structs import replace

from ..model import limits
from ..model.errors import InputError
from ..model.scenario.keys import ScenarioKey, json_text, with_texts
from ..model.scenario.scenario import Scenario
from ..model.scenario.secrets import split_secrets, without_secrets
from ..model.scenario.syntax import template
from ..model.scenario.syntax.form import upload_in
from ..model.scenario.tables import Table, from_data, to_data
from .atomic import replacing
from .toml_inline import INLINE_KEYS, inline_toml
from .user_files import read_text

_INLINE_CHARS = 200


@dataclass(frozen=True)
class ScenarioFile:
    """A file as it was when it was last read or written. Without a text, one that is yet to be written."""

    path: Path
    text: str = ""
    scenario: Scenario | None = None

    @classmethod
    def read(cls, path: Path) -> "ScenarioFile":
        return cls._of(path, read_text(path, limits.SCENARIO_FILE_BYTES))

    @classmethod
    def _of(cls, path: Path, text: str) -> "ScenarioFile":
        return cls(path, text, parse_scenario(text, path.absolute().parent, str(path)))

    @property
    def holds_secrets(self) -> bool:
        return bool(self.scenario and split_secrets(self.scenario)[1])

    def write(self, scenario: Scenario) -> "ScenarioFile":
        """Changes only the values that differ. A file that its author wrote with secrets keeps them; no other gets any."""
        folder, keep = self.path.absolute().parent, self.holds_secrets
        written = self._of(self.path, scenario_text(scenario, folder, keep_secrets=keep))
        if written.scenario == self.scenario and self.path.exists():
            return self
        if self.scenario and written.scenario:
            written = self._edited(self.scenario, written.scenario)
        with replacing(self.path) as draft:
            draft.write_text(written.text, encoding="utf-8", newline="")
        return written

    def _edited(self, old: Scenario, new: Scenario) -> "ScenarioFile":
        from tomlkit.exceptions import TOMLKitError

        from .toml_edit import edited_toml

        folder = self.path.absolute().parent
        with suppress(InputError, TOMLKitError):
            edited = self._of(
                self.path, edited_toml(self.text, _file_data(old, folder), _file_data(new, folder))
            )
            if edited.scenario == new:
                return edited
        raise InputError(
            f"{self.path} is laid out in a way that cannot be edited in place; it was left as it is"
        )


def read_scenario(path: Path) -> Scenario:
    """Reads keys and types; `validation.validate` checks the meaning once flags have been applied."""
    scenario = ScenarioFile.read(path).scenario
    assert scenario
    return scenario


def parse_scenario(text: str, folder: Path, name: str = "the scenario") -> Scenario:
    try:
        scenario = from_data(_tables(text, name))
    except (tomllib.TOMLDecodeError, ValueError) as error:
        raise InputError(f"{name} is not valid TOML: {error}{_odd_character(text, str(error))}") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be a scenario") from error
    if (server := scenario.server) and server.command and not server.directory:
        scenario = replace(scenario, server=replace(server, directory="."))
    return _with_paths(scenario, lambda text: os.path.normpath(folder / os.path.expanduser(text)))


def _tables(text: str, name: str) -> Table:
    """A long file is judged by its start, as parsing all of it would take seconds."""
    headings = islice(re.finditer(r"\n[ \t]*\[\[", text), limits.SCENARIO_TABLES + 1, None)
    if beyond := next(headings, None):
        with suppress(tomllib.TOMLDecodeError):  # they may stand within a body
            _check_size(tomllib.loads(text[: beyond.end() - 2].rstrip(" \t")), name)
    data = tomllib.loads(text)
    _check_size(data, name)
    return data


def _check_size(data: Table, name: str) -> None:
    def count(value: Any) -> int:
        if isinstance(value, dict):
            return sum(count(item) for key, item in value.items() if key.lower() != "json")
        return (
            sum(1 + count(item) for item in value if isinstance(item, dict)) if isinstance(value, list) else 0
        )

    if count(data) > limits.SCENARIO_TABLES:
        raise InputError(
            f"{name} lists over {limits.SCENARIO_TABLES:,} tables. A scenario has at most {limits.REQUEST_KINDS} "
            f"requests, {limits.STAGES:,} stages and {limits.EXPERIMENT_RUNS:,} variants; put many URLs in a data file"
        )


def scenario_text(scenario: Scenario, folder: Path | None = None, *, keep_secrets: bool = False) -> str:
    """TOML for a file in `folder`. Secrets become `{{secret NAME}}` unless they are to be kept."""
    data = _file_data(scenario if keep_secrets else without_secrets(scenario), folder)
    lists = [f"[defaults]\n{_request_text(data.pop('defaults'))}"] if "defaults" in data else []
    for heading in ("setup", "request"):
        lists += (f"[[{heading}]]\n{_request_text(request)}" for request in data.pop(heading, ()))
    for journey in data.pop("journey", ()):
        steps = [f"[[journey.step]]\n{_request_text(step)}" for step in journey.pop("step", ())]
        lists += (f"[[journey]]\n{tomli_w.dumps(journey)}", *steps)
    tables = {key: data.pop(key) for key, value in list(data.items()) if isinstance(value, dict)}
    return "\n".join([tomli_w.dumps(data), *lists, tomli_w.dumps(tables)]).rstrip() + "\n"


def write_scenario(scenario: Scenario, path: Path) -> None:
    """Afresh, and without its secrets."""
    ScenarioFile(path).write(scenario)


def _file_data(scenario: Scenario, folder: Path | None) -> Table:
    def relative(text: str) -> str:
        path = Path(text).absolute()
        return str(path.relative_to(folder) if folder and path.is_relative_to(folder) else path)

    data = to_data(_with_paths(scenario, relative))
    steps = (step for journey in data.get("journey", ()) for step in journey.get("step", ()))
    for request in (data.get("defaults", {}), *data.get("setup", ()), *data.get("request", ()), *steps):
        if "json" in request:
            request["json"] = _as_table(request["json"])
    return data


def _as_table(text: str) -> Table | str:
    """The table that stands for exactly this JSON, if TOML has one that is short enough to read."""
    with suppress(ValueError, TypeError, RecursionError, InputError):
        table = json.loads(text) if len(text) <= _INLINE_CHARS else None
        if isinstance(table, dict) and json_text(table, "") == text and tomli_w.dumps({"json": table}):
            return table
    return text


def _request_text(request: Table) -> str:
    """tomli-w would put a short request on one line, and give each table in it a heading."""
    return "".join(
        f"{key} = {inline_toml(value)}\n" if key in (*INLINE_KEYS, "think") else tomli_w.dumps({key: value})
        for key, value in request.items()
    )


def _odd_character(text: str, message: str) -> str:
    """Names a character at the fault that looks right and is not, as text copied from a page has."""
    place = re.search(r"at line (\d+), column (\d+)", message)
    lines = text.replace("\r\n", "\n").split("\n")
    found = lines[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found == "\r":
        return "; its lines end in CR alone, so save it with LF or CRLF"
    name = "" if found.isascii() else unicodedata.name(found, "").lower()
    return name and f"; the character there is a {name}"


def _with_paths(scenario: Scenario, change: Callable[[str], str]) -> Scenario:
    def changed(path: str) -> str:
        # A path that starts with a variable may turn out absolute, so it is left alone.
        return change(path) if path and not re.match(template.FIELD, path) else path

    def in_form(line: str) -> str:
        upload = upload_in(line)
        return upload._replace(file=changed(upload.file)).line if upload else line

    def of_key(value: Any, key: ScenarioKey) -> Any:
        if key.option.syntax == "form":
            return tuple(map(in_form, value))
        if not key.is_path:
            return value
        return tuple(map(changed, value)) if key.is_list else changed(value)

    return with_texts(scenario, of_key)
