"""Every scenario key as a field of the form, made from its declaration."""

from dataclasses import dataclass
from typing import Literal

from ...engine.model.scenario import scenario
from ...engine.model.scenario.keys import OPTIONS, PARTS, ScenarioKey, keys_of

FieldKind = Literal[
    "text", "exact", "secret", "file", "folder", "words", "command", "flag", "choice",
    "lines", "body", "json", "form", "captures", "toml",
]  # fmt: skip
Choice = tuple[str | bool | None, str]  # a value, and what it is called

TEMPLATES = "Type {{ for templates, such as {{random 1 100}} or {{captured NAME}}."
_FOLD_OF_SECTION = {
    "request": scenario.CONTENT,
    "defaults": scenario.MIX,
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
_CAPTURES = "token = $.access_token\nnext = header:Location\nsession = cookie:sid\nid = regex:id=(\\d+)"
_HOW_TO_TYPE = {
    "lines": "One on each line.",
    "form": "One on each line, as NAME=TEXT or NAME=@FILE.",
    "captures": "One on each line, as NAME = SOURCE.",
    "words": "Put commas between them.",
    "toml": "In TOML.",
}


@dataclass(frozen=True)
class Field:
    key: str  # as in a scenario file: "load.rate"; "request.…" is of the selected item
    label: str
    help: str
    kind: FieldKind
    example: str  # shown while the field is empty
    choices: tuple[Choice, ...]  # the first is the default
    on_by_default: bool
    declared: ScenarioKey


def _field(path: str, key: ScenarioKey) -> Field:
    option, kind = key.option, _kind(key)
    help = (
        option.help,
        _HOW_TO_TYPE.get(kind, ""),
        "Never saved with a run." if option.secret in ("whole", "password") else "",
        TEMPLATES if option.templates else "",
    )
    choices = _choices(key) if kind == "choice" else ()
    example = _CAPTURES if kind == "captures" else option.example
    return Field(
        path, option.label, " ".join(filter(None, help)), kind, example, choices, key.default is True, key
    )


def _kind(key: ScenarioKey) -> FieldKind:
    syntax = key.option.syntax
    if key.choices or key.option.choices:
        return "choice"
    if key.is_switch:
        return "flag"
    if key.name == "capture":
        return "captures"
    if syntax in ("words", "command", "toml", "json", "form"):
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


def _of_items() -> dict[str, ScenarioKey]:
    """What only set-up and journeys have. Only the Scenario page shows it."""
    steps = (key for part in ("setup", "step") for key in keys_of(PARTS[part]).values())
    keys = {f"request.{key.name}": key for key in steps if f"request.{key.name}" not in OPTIONS}
    return keys | {key.path: key for key in keys_of(PARTS["journey"]).values() if key.option.label}


FIELDS = {path: _field(path, key) for path, key in (OPTIONS | _of_items()).items()}
FOLDS = _folds()
# What has a place of its own.
URL, METHOD, NAME, RATE, ARRIVAL = (
    FIELDS[path] for path in ("request.url", "request.method", "name", "load.rate", "load.arrival")
)
BASE_URL, CAPTURE = FIELDS["defaults.base_url"], FIELDS["request.capture"]
LOAD = tuple(
    FIELDS[key.path] for key in OPTIONS.values() if key.section == "load" and key.option.fold is None
)
MIX = FOLDS[scenario.MIX]
