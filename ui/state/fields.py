"""Every scenario key as a field of the form, made from its declaration."""

from dataclasses import dataclass
from typing import Literal

from ...engine.model.scenario import scenario
from ...engine.model.scenario.keys import OPTIONS, ScenarioKey

FieldKind = Literal[
    "text", "exact", "secret", "file", "folder", "lines", "body", "words", "command", "toml", "flag", "choice"
]
Choice = tuple[str | bool | None, str]  # a value, and what it is called

TEMPLATES = (
    "Templates: {{counter}}, {{random 1 100}}, {{zipf 1 1000}}, {{uuid}}, {{data COLUMN}}, {{env NAME}}, "
    "{{var NAME}}, and {{braces}} for a plain {{."
)
_FOLD_OF_SECTION = {
    "request": scenario.CONTENT,
    "load": scenario.TIMING,
    "connection": "Connection",
    "engine": "Engine",
    "experiment": scenario.TRIALS,
    "server": "Start the server",
    "": "Tags",
}
# Any other fold that a key names comes after these.
_FOLD_ORDER = (
    *(scenario.MIX, scenario.CONTENT, scenario.IDENTITY, scenario.CHECKS, scenario.TIMING),
    *("Connection", scenario.TLS, "Engine", scenario.MACHINES, scenario.TRIALS, "Start the server", "Tags"),
)
_HOW_TO_TYPE = {"lines": "One on each line.", "words": "Put commas between them.", "toml": "In TOML."}


@dataclass(frozen=True)
class Field:
    key: str  # as in a scenario file: "load.rate"; "request.…" is of the selected request
    label: str
    help: str
    kind: FieldKind
    example: str  # shown while the field is empty
    choices: tuple[Choice, ...]  # the first is the default
    on_by_default: bool


def _field(key: ScenarioKey) -> Field:
    option, kind = key.option, _kind(key)
    help = (
        option.help,
        _HOW_TO_TYPE.get(kind, ""),
        "Never saved with a run." if option.secret in ("whole", "password") else "",
        TEMPLATES if option.templates else "",
    )
    choices = _choices(key) if kind == "choice" else ()
    return Field(
        key.path,
        option.label,
        " ".join(filter(None, help)),
        kind,
        option.example,
        choices,
        key.default is True,
    )


def _kind(key: ScenarioKey) -> FieldKind:
    syntax = key.option.syntax
    if key.choices or key.option.choices:
        return "choice"
    if key.is_switch:
        return "flag"
    if syntax in ("words", "command", "toml"):
        return syntax
    if key.is_list and key.holds_text:
        return "lines"
    if syntax in ("file", "folder", "body", "exact"):
        return syntax
    return "secret" if key.option.secret in ("whole", "password") else "text"


def _choices(key: ScenarioKey) -> tuple[Choice, ...]:
    words = dict(key.option.choices)
    values = dict.fromkeys((key.default, *key.choices, *words))
    # A figure, such as p99, is written as it is everywhere else.
    spell = str if any(character.isdigit() for character in "".join(key.choices)) else str.capitalize
    return tuple((value, words.get(value) or spell(str(value))) for value in values)


def _folds() -> dict[str, tuple[Field, ...]]:
    folds: dict[str, tuple[Field, ...]] = dict.fromkeys(_FOLD_ORDER, ())
    for key in OPTIONS.values():
        if key.option.fold is not None:
            title = key.option.fold or _FOLD_OF_SECTION[key.section]
            folds[title] = (*folds.get(title, ()), FIELDS[key.path])
    return folds


FIELDS = {path: _field(key) for path, key in OPTIONS.items()}
FOLDS = _folds()
# What has a place of its own.
URL, METHOD, NAME, ARRIVAL = (
    FIELDS[path] for path in ("request.url", "request.method", "name", "load.arrival")
)
LOAD = tuple(
    FIELDS[key.path] for key in OPTIONS.values() if key.section == "load" and key.option.fold is None
)
MIX = FOLDS[scenario.MIX]
