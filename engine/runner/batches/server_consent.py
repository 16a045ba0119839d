"""What a scenario's `[server]` would run and read, for the user to accept."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from ...model import limits
from ...model.errors import InputError
from ...model.plain_text import spelled_out
from ...model.scenario.scenario import Scenario, Server, Value
from ...model.scenario.syntax import template
from ...model.scenario.variants import apply_variant, variants_of
from ...store.user_files import read_text

_FIELD = "server.command"
_SHOWN_CHARS = 50_000  # of each file


def commands_of(scenario: Scenario) -> list[str]:
    """Each distinct command that running the scenario would start."""
    lines = [
        shlex.join(words) + (f"  (in {server.directory})" if server.directory else "")
        for server, words, _ in _starts(scenario)
    ]
    return list(dict.fromkeys(map(spelled_out, lines)))


def files_of(scenario: Scenario) -> list[str]:
    """The lines of each {{file}}, which can run code as well as a command can, and the values that fill it."""
    variables: dict[Path, list[dict[str, Value]]] = {}
    for server, words, values in _starts(scenario):
        for field in (field for word in words for field in template.fields_in(word) if field.kind == "file"):
            variables.setdefault(Path(server.directory, field.argument), []).append(values)
    return [spelled_out(line) for path, each in variables.items() for line in _shown(path, each)]


def _starts(scenario: Scenario) -> Iterator[tuple[Server, list[str], dict[str, Value]]]:
    for variant in variants_of(scenario) or (None,):
        single = apply_variant(scenario, variant)
        if (server := single.server) and server.command:
            values = single.vars | {"port": server.port or single.vars.get("port", "PORT")}
            yield server, [template.fill_vars(word, values, _FIELD) for word in server.command], values


def _shown(path: Path, variables: list[dict[str, Value]]) -> Iterator[str]:
    if path.exists() and not path.is_file():  # a pipe would block
        raise InputError(f"{path} is not a regular file", _FIELD)
    text = read_text(path, limits.SCENARIO_FILE_BYTES, _FIELD)
    yield from ("", f"{path} holds:")
    for line in text[:_SHOWN_CHARS].replace("\r\n", "\n").removesuffix("\n").split("\n"):
        yield f"│ {line.expandtabs(4)}"
    if len(text) > _SHOWN_CHARS:
        yield f"and {len(text) - _SHOWN_CHARS:,} more characters, which are not shown. Read the file first."
    for name in dict.fromkeys(field.argument for field in template.fields_in(text) if field.kind == "var"):
        if values := dict.fromkeys(shlex.quote(str(each[name])) for each in variables if name in each):
            yield f"{{{{var {name}}}}} is {' or '.join(values)}"
