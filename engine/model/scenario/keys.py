"""The keys that `scenario.py` declares, as data, and a way to visit their values."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

from msgspec import inspect
from msgspec.structs import fields, replace

from ..errors import InputError
from .option import Option
from .scenario import (
    Connection,
    Defaults,
    Engine,
    Experiment,
    Journey,
    JourneyStep,
    Load,
    Request,
    Scenario,
    Server,
    Settings,
    SetupStep,
    Stage,
    Variant,
)

S = TypeVar("S", bound=Settings)

SECTIONS: dict[str, type[Settings]] = {
    "load": Load,
    "request": Request,
    "defaults": Defaults,
    "connection": Connection,
    "engine": Engine,
    "experiment": Experiment,
    "server": Server,
    "": Scenario,
}
# Tables that stand only in lists, and that no flag or variant names.
PARTS: dict[str, type[Settings]] = {"setup": SetupStep, "journey": Journey, "step": JourneyStep}
_UNDECLARED = Option("", "", flag=None, fold=None)


@dataclass(frozen=True, eq=False)
class ScenarioKey:
    section: str  # empty at the top level
    name: str  # in a file
    attribute: str
    type: inspect.Type  # without its None
    default: Any
    required: bool
    option: Option

    @property
    def path(self) -> str:
        return f"{self.section}.{self.name}".lstrip(".")

    @property
    def is_list(self) -> bool:
        return isinstance(self.type, inspect.VarTupleType | inspect.TupleType)

    @cached_property
    def item_type(self) -> inspect.Type:
        """Of a list's items; otherwise the key's own."""
        if isinstance(self.type, inspect.TupleType):
            return self.type.item_types[0]
        return self.type.item_type if isinstance(self.type, inspect.VarTupleType) else self.type

    @cached_property
    def holds_text(self) -> bool:
        return isinstance(self.item_type, inspect.StrType)

    @property
    def is_switch(self) -> bool:
        return isinstance(self.type, inspect.BoolType)

    @property
    def is_path(self) -> bool:
        return self.option.syntax in ("file", "folder")

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(map(str, self.type.values)) if isinstance(self.type, inspect.LiteralType) else ()

    @property
    def separator(self) -> str:
        """What stands between the numbers of a list, when it is typed as one text."""
        if isinstance(self.type, inspect.TupleType):
            return ":"
        return "," if self.is_list and isinstance(self.item_type, inspect.IntType | inspect.FloatType) else ""

    @property
    def flag(self) -> str | None:
        """Without its dashes."""
        if self.section == "server" or self.option.flag is None:
            return None
        return self.option.flag or self.name.replace("_", "-")

    @property
    def flag_negates(self) -> bool:
        return self.flag == f"no-{self.name}".replace("_", "-")

    @property
    def flag_repeats(self) -> bool:
        return self.option.repeats or (self.is_list and self.holds_text) or self.name == "vars"


@cache
def keys_of(table: type[Settings]) -> Mapping[str, ScenarioKey]:
    section = next((name for name, kind in (SECTIONS | PARTS).items() if kind is table), "")
    keys = {}
    for field in fields(table):
        if field.name == "explicit":
            continue
        [option] = getattr(field.type, "__metadata__", [_UNDECLARED])
        if table is Stage and (alike := keys_of(Load).get(field.encode_name)):
            option = alike.option
        kind = inspect.type_info(field.type)
        if isinstance(kind, inspect.UnionType):
            given = tuple(each for each in kind.types if not isinstance(each, inspect.NoneType))
            kind = given[0] if len(given) == 1 else inspect.UnionType(given)
        if isinstance(kind, inspect.LiteralType):  # in the declared order, which inspect does not keep
            kind = inspect.LiteralType(_literals(field.type))
        default = field.default_factory() if callable(field.default_factory) else field.default
        keys[field.encode_name] = ScenarioKey(
            section, field.encode_name, field.name, kind, default, field.required, option
        )
    return keys


def _literals(annotation: Any) -> tuple[str, ...]:
    if isinstance(annotation, str):
        return (annotation,)
    return tuple(value for inner in getattr(annotation, "__args__", ()) for value in _literals(inner))


# By their paths, such as `load.rate`. A request's keys are not listed again for [defaults].
OPTIONS = {
    key.path: key
    for table in SECTIONS.values()
    for key in keys_of(table).values()
    if key.option.label and not (table is Defaults and key.name in keys_of(Request))
}
VARS = OPTIONS["vars"]


def with_texts(table: S, change: Callable[[Any, ScenarioKey], Any]) -> S:
    """Lets `change` replace each text, tuple of texts and table of variables that is set, also in variants."""
    changes = {}
    for key in keys_of(type(table)).values():
        old = new = getattr(table, key.attribute)
        if not old or old is key.default:
            continue
        if isinstance(old, Settings):
            new = with_texts(old, change)
        elif isinstance(key.item_type, inspect.StructType):
            new = tuple(with_texts(item, change) for item in old)
        elif key.name == "vars":
            new = change(old, VARS)
        elif isinstance(table, Variant) and key.name in SECTIONS:
            known = keys_of(SECTIONS[key.name])
            new = {name: with_unread_text(item, known.get(name), change) for name, item in old.items()}
        elif key.holds_text:
            new = change(old, key)
        if new != old:
            changes[key.attribute] = new
    return replace(table, **changes) if changes else table


def with_unread_text(value: Any, key: ScenarioKey | None, change: Callable[[Any, ScenarioKey], Any]) -> Any:
    """The same for a value as it stands in a file, where a number may be text and one text a list."""
    if not key or not key.holds_text or value is None:
        return value
    items = value if isinstance(value, list | tuple) else [value]
    if key.option.syntax == "json":
        items = [json_text(value, key.path)]
    elif isinstance(value, Mapping):
        items = lines_of(value, key)
    old = tuple(map(str, items))
    new = change(old, key) if key.is_list else tuple(change(text, key) for text in old)
    return value if new == old else list(new) if key.is_list or len(new) != 1 else new[0]


def lines_of(table: Mapping[str, Any], key: ScenarioKey) -> list[str]:
    """Of headers or a form, written as a table. A form's field is repeated for each value of a list."""
    if key.option.syntax != "form":
        return [f"{name}: {text}" for name, text in table.items()]
    lines = []
    for name, value in table.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Mapping | list | tuple) or "=" in name:
                raise InputError('write each field as name = "text" or name = "@FILE"', key.path)
            lines.append(f"{name}={str(item).lower() if isinstance(item, bool) else item}")
    return lines


def json_text(value: Any, path: str) -> str:
    """Text is taken to be JSON already. TOML's dates and times become strings."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=lambda time: time.isoformat())
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError("this holds a value that JSON cannot, such as inf or nan", path) from error


def texts_of(table: Settings) -> list[tuple[str, ScenarioKey]]:
    """Each single text that is set, and the values of variables."""
    found: list[tuple[str, ScenarioKey]] = []

    def note(value: Any, key: ScenarioKey) -> Any:
        items = value.values() if key is VARS else value if key.is_list else [value]
        found.extend((item, key) for item in items if isinstance(item, str))
        return value

    with_texts(table, note)
    return found
