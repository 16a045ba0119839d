"""Scenarios to and from plain tables: the one way in for files, flags, forms and variants."""

import difflib
import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from ..errors import InputError
from ..units import duration_text, parse_duration, parse_quantity
from .keys import OPTIONS, SECTIONS, S, ScenarioKey, keys_of
from .scenario import FORMAT, Load, Request, Scenario, Server

Table = dict[str, Any]

LOAD_KINDS = ("rate", "ramp", "steps", "concurrency", "stages")
_DURATIONS = {key.name for key in OPTIONS.values() if key.option.syntax == "duration"}
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_NO_REQUEST = "a scenario needs a [[request]] with a url"
_KINDS = {
    inspect.StrType: "text",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.DictType: "a table",
    inspect.StructType: "a table",
}


def from_data(data: Mapping[str, Any]) -> Scenario:
    """Reads tables shaped like a scenario file. Values may be text as typed: `2k`, `1m30s`, `100:500`.

    Only keys and types are checked here; `validation.validate` checks the meaning.
    """
    table = _top_level(data)
    if not table.get("request"):
        raise InputError(_NO_REQUEST, "request")
    return _without_blank_server(_read_table(table, Scenario, ""))


def to_data(scenario: Scenario) -> Table:
    """Tables that `from_data` reads back, without the settings that are at their defaults."""
    return {"format": FORMAT} | _written(msgspec.to_builtins(scenario), "")


def overridden(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """`changes` is shaped like a scenario file, but its `request` is one table for every request.

    A new kind of load replaces the old one, a header replaces one of the same name, and None unsets a key.
    """
    top: Table = {}
    for section, change in _top_level({key: value for key, value in changes.items() if value != {}}).items():
        if not isinstance(change, Mapping) or section not in ("vars", *SECTIONS):
            top[section] = change
        elif section == "vars":
            top[section] = scenario.vars | dict(change)
        elif section == "request":
            change = _plain_keys(change, section)
            requests = (_changed_request(one, change, n) for n, one in enumerate(scenario.requests, 1))
            scenario = replace(scenario, requests=tuple(requests))
        elif section == "load":
            scenario = replace(scenario, load=_changed_load(scenario.load, _plain_keys(change, section)))
        else:
            table = getattr(scenario, section) or SECTIONS[section]()
            scenario = replace(scenario, **{section: _changed(table, change, section)})
    if not top.get("request", True):
        raise InputError(_NO_REQUEST, "request")
    return _without_blank_server(_changed(scenario, top, ""))


def check_text(text: str, key: ScenarioKey, path: str) -> None:
    if _NOT_TEXT.search(text) or ("\0" in text and key.option.syntax != "body"):
        raise InputError("this holds bytes that are not UTF-8 text", path)


def _top_level(data: Mapping[str, Any]) -> Table:
    table = _plain_keys(data, "")
    version = table.pop("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        raise InputError(f"this Loadlens reads format {FORMAT}, not {version!r}; a newer one may", "format")
    return table


def _without_blank_server(scenario: Scenario) -> Scenario:
    return replace(scenario, server=None) if scenario.server == Server() else scenario


def _changed(table: S, change: Mapping[str, Any], path: str) -> S:
    return replace(table, **_attributes(change, type(table), path))


def _changed_load(load: Load, change: Table) -> Load:
    lifted: tuple[str, ...] = ()
    if any(change.get(kind) is not None for kind in LOAD_KINDS):
        lifted = LOAD_KINDS
    elif change.get("duration") is not None:
        load = replace(load, stages=tuple(replace(stage, duration_s=None) for stage in load.stages))
    # Either of these says when the run ends, so naming one lifts the other.
    if change.get("duration") is not None or change.get("requests") is not None:
        lifted += ("duration", "requests")
    return _changed(load, dict.fromkeys(lifted) | change, "load")


def _changed_request(request: Request, change: Table, number: int) -> Request:
    if "body" in change or "body_file" in change:
        change = {"body": None, "body_file": None} | change
    changed = _changed(request, change, f"request[{number}]")
    if not change.get("headers"):
        return changed
    replaced = {_header_name(line) for line in changed.headers}
    kept = (line for line in request.headers if _header_name(line) not in replaced)
    return replace(changed, headers=(*kept, *changed.headers))


def _header_name(line: str) -> str:
    return line.partition(":")[0].strip().lower()


def _plain_keys(table: Mapping[str, Any], path: str) -> Table:
    """Flags are spelled with dashes and people use capitals; both mean the same key."""
    plain = {str(key).strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise InputError("a key is given twice in different spellings", path)
    return plain


def _read(value: Any, kind: inspect.Type, key: ScenarioKey, path: str) -> Any:
    if isinstance(kind, inspect.UnionType):
        return _read_either(value, kind, key, path)
    if isinstance(kind, inspect.StructType) and isinstance(value, Mapping):
        return _read_table(value, kind.cls, path)  # pyright: ignore[reportArgumentType]
    if isinstance(kind, inspect.DictType) and isinstance(value, Mapping):
        if isinstance(
            kind.value_type, inspect.AnyType
        ):  # a variant's table, which is read when it is applied
            return _written(_plain_keys(value, path), key.name)
        return {name: _read(item, kind.value_type, key, f"{path}.{name}") for name, item in value.items()}
    if isinstance(kind, inspect.VarTupleType | inspect.TupleType):
        return _read_list(value, key, path)
    if isinstance(kind, inspect.LiteralType):
        if (choice := str(value).strip().lower()) not in kind.values:
            raise InputError(f"{value!r} is not one of {', '.join(str(v) for v in kind.values if v)}", path)
        return choice
    if isinstance(kind, inspect.BoolType) and isinstance(value, bool):
        return value
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        if isinstance(kind, inspect.StrType):
            check_text(str(value), key, path)
            return str(value).strip().upper() if key.option.syntax == "capitals" else str(value)
        if isinstance(kind, inspect.IntType | inspect.FloatType):
            return _read_number(value, isinstance(kind, inspect.IntType), key, path)
    raise InputError(f"expected {_KINDS[type(kind)]}, not {str(value)[:40]!r}", path)


def _read_either(value: Any, kind: inspect.UnionType, key: ScenarioKey, path: str) -> Any:
    """A number or a word that stands for one, such as `auto`; or a variable's value."""
    words = [
        str(word) for each in kind.types if isinstance(each, inspect.LiteralType) for word in each.values
    ]
    if not words:
        if not isinstance(value, str) and not (isinstance(value, int | float) and abs(value) < 2**63):
            raise InputError("expected text, a number, true or false", path)
        return value
    if (word := str(value).strip().lower()) in words:
        return word
    try:
        return _read(value, next(t for t in kind.types if not isinstance(t, inspect.LiteralType)), key, path)
    except InputError as error:
        raise InputError(f"{error.reason}; or write {' or '.join(words)}", path) from error


def _read_table(value: Mapping[str, Any], table: type[S], path: str) -> S:
    required = dict.fromkeys(name for name, key in keys_of(table).items() if key.required)
    given = _plain_keys(value, path)
    return table(**_attributes(given | {name: given.get(name) for name in required}, table, path))


def _attributes(value: Mapping[str, Any], table: type[S], path: str) -> Table:
    """None stands for a key's default."""
    keys, attributes = keys_of(table), {}
    for name, item in _plain_keys(value, path).items():
        field = f"{path}.{name}" if path else name
        if not (key := keys.get(name)):
            raise InputError(_unknown_key(name, list(keys)), field)
        if item is None and key.required:
            raise InputError("this is required", field)
        attributes[key.attribute] = key.default if item is None else _read(item, key.type, key, field)
    return attributes


def _unknown_key(name: str, known: list[str]) -> str:
    for section, table in SECTIONS.items():
        if section and name in keys_of(table):
            brackets = "[[request]]" if section == "request" else f"[{section}]"
            return f"unknown key here; it belongs under {brackets}"
    nearest = difflib.get_close_matches(name, known, 1, cutoff=0.5)
    return f"unknown key; did you mean {nearest[0]}?" if nearest else f"unknown key; use {', '.join(known)}"


def _read_list(value: Any, key: ScenarioKey, path: str) -> tuple[Any, ...]:
    if isinstance(value, str) and key.option.syntax == "command":
        raise InputError('write a command as a list of arguments, like ["nginx", "-c", "my.conf"]', path)
    if isinstance(value, str) and key.separator:
        value = re.split(r":|\.\." if key.separator == ":" else ",", value)
    elif isinstance(value, Mapping) and key.option.syntax == "headers":
        value = [f"{name}: {text}" for name, text in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    if isinstance(key.type, inspect.TupleType) and len(items) != 2:
        raise InputError(
            "a ramp is two rates, FROM:TO" if key.name == "ramp" else "give two, as FROM:TO", path
        )
    numbered = isinstance(key.item_type, inspect.StructType)
    return tuple(
        _read(item, key.item_type, key, f"{path}[{number}]" if numbered else path)
        for number, item in enumerate(items, 1)
    )


def _read_number(value: str | float, whole: bool, key: ScenarioKey, path: str) -> float:
    if whole and isinstance(value, str) and re.fullmatch("[0-9]{1,19}", value):
        value = int(value)
    if isinstance(value, str):
        value = (parse_duration if key.option.syntax == "duration" else parse_quantity)(value, path)
    if not 0 <= value < 2**63 and not (key.name == "duration" and value == math.inf):
        raise InputError(
            f"{str(value)[:40]} is not a usable amount; it must be finite and not negative", path
        )
    if whole and value != int(value):
        raise InputError(f"{value:g} is not a whole number", path)
    return int(value) if whole else float(value)


def _written(value: Any, key: str) -> Any:
    if key == "vars" or (key == "headers" and isinstance(value, dict)):  # their keys are the user's
        return value
    if isinstance(value, dict):
        written = {name: _written(item, name) for name, item in value.items()}
        return {name: item for name, item in written.items() if item != {} and item is not None}
    if isinstance(value, list | tuple):
        return [_written(item, key) for item in value]
    if key in _DURATIONS and isinstance(value, int | float):
        return duration_text(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
