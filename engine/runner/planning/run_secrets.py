"""All the secrets that a run sends: those of its scenario, and those in its data files and body files."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...load.requests.columns import unpacked
from ...model import limits
from ...model.errors import InputError
from ...model.scenario.effective import all_requests
from ...model.scenario.keys import texts_of
from ...model.scenario.scenario import Scenario
from ...model.scenario.secrets import SecretHider, hidden_by, parts_of_secret, secret_values
from ...model.scenario.syntax.template import fields_in
from ...model.secrecy.names import is_secret_name
from ...model.secrecy.scrubber import Scrubber
from ...store.user_files import read_text
from .data_file import read_columns


def scrubber_for(scenario: Scenario, given: Mapping[str, str]) -> Scrubber:
    """A file that cannot be read is passed over: it stops the run elsewhere, or is no text."""
    values = secret_values(scenario, given)
    bodies: dict[str, str] = {}
    columns: dict[str, set[str]] = {}
    for request in (each.request for each in all_requests(scenario)):
        if request.body_file:
            if request.body_file not in bodies:
                bodies[request.body_file] = _text_of(request.body_file)
            request = replace(request, body=bodies[request.body_file])
        if request.body_file or request.data_file:
            single = Scenario(requests=(request,), vars=scenario.vars)
            values += secret_values(single, given) if request.body_file else ()
            columns.setdefault(request.data_file, set()).update(_secret_columns(single))
    return Scrubber((*values, *(value for path in columns for value in _values_of(path, columns[path]))))


def _text_of(path: str) -> str:
    with suppress(InputError):
        if Path(path).is_file():  # a pipe can be read only once
            return read_text(Path(path), limits.BODY_BYTES)
    return ""


def _secret_columns(single: Scenario) -> set[str]:
    """Those that stand in a secret's place, or have a secret's name."""
    hider = SecretHider(())
    hidden_by(hider, single)
    used = (field for text, _ in texts_of(single) for field in fields_in(text))
    return hider.columns | {f.argument for f in used if f.kind == "data" and is_secret_name(f.argument)}


def _values_of(path: str, names: set[str]) -> Iterator[str]:
    with suppress(InputError):
        if names and Path(path).is_file():
            for column in read_columns(Path(path), names).values():
                for value in unpacked(column):
                    yield from parts_of_secret(value) if " " in value or "=" in value else (value,)
