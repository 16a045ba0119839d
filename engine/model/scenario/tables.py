"""Scenarios to and from plain tables: the one way in for files, flags, forms and variants."""

import difflib
import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import inspect

from ..errors import InputError
from ..units import duration_text, parse_duration, parse_quantity
from .scenario import FORMAT, Scenario

Table = dict[str, Any]

LOAD_KINDS = ("rate", "ramp", "steps", "concurrency", "stages")
_DURATIONS = {"duration", "warmup", "timeout", "cooldown", "startup_timeout"}
_SEPARATORS = {"ramp": r":|\.\.", "steps": ",", "expect_status": ","}
_SCENARIO = inspect.type_info(Scenario)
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
    table = _plain_keys(data, "")
    version = table.pop("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        raise InputError(f"this Loadlens reads format {FORMAT}, not {version!r}; a newer one may", "format")
    if not table.get("request"):
        raise InputError("a scenario needs a [[request]] with a url", "request")
    return msgspec.convert(_read(table, _SCENARIO, "", ""), Scenario)


def to_data(scenario: Scenario) -> Table:
    """Tables that `from_data` reads back, without the settings that are at their defaults."""
    return {"format": FORMAT} | _written(msgspec.to_builtins(scenario), "")


def overridden(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """`changes` is shaped like a scenario file, but its `request` is one table for every request.

    A new kind of load replaces the old one, a header replaces one of the same name, and None unsets a key.
    """
    data = to_data(scenario)
    for section, change in changes.items():
        if not isinstance(change, Mapping):
            data[section] = change
        elif section == "vars":
            data[section] = data.get(section, {}) | dict(change)
        elif section == "request":
            data[section] = [_changed_request(one, _plain_keys(change, section)) for one in data[section]]
        elif section == "load":
            data[section] = _changed_load(data.get(section, {}), _plain_keys(change, section))
        elif change:
            data[section] = data.get(section, {}) | _plain_keys(change, section)
    return from_data(data)


def _changed_load(load: Table, change: Table) -> Table:
    if any(change.get(kind) is not None for kind in LOAD_KINDS):
        load = {key: value for key, value in load.items() if key not in LOAD_KINDS}
    elif change.get("duration") is not None and "stages" in load:
        load["stages"] = [stage | {"duration": None} for stage in load["stages"]]
    # Either of these says when the run ends, so naming one lifts the other.
    if change.get("duration") is not None or change.get("requests") is not None:
        load = load | {"duration": None, "requests": None}
    return load | change


def _changed_request(request: Table, change: Table) -> Table:
    if "body" in change or "body_file" in change:
        request = request | {"body": None, "body_file": None}
    if not change.get("headers"):
        return request | change
    added = change["headers"] if isinstance(change["headers"], list | tuple) else [change["headers"]]
    replaced = {_header_name(line) for line in added}
    kept = [line for line in request.get("headers", ()) if _header_name(line) not in replaced]
    return request | change | {"headers": [*kept, *added]}


def _header_name(line: object) -> str:
    return str(line).partition(":")[0].strip().lower()


def _plain_keys(table: Mapping[str, Any], path: str) -> Table:
    """Flags are spelled with dashes and people use capitals; both mean the same key."""
    plain = {str(key).strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise InputError("a key is given twice in different spellings", path)
    return plain


def _read(value: Any, kind: inspect.Type, key: str, path: str) -> Any:
    if isinstance(kind, inspect.UnionType):
        options = [option for option in kind.types if not isinstance(option, inspect.NoneType)]
        if len(options) == 1:
            return _read(value, options[0], key, path)
        if not isinstance(value, str | int | float) or (
            not isinstance(value, str) and not abs(value) < 2**63
        ):
            raise InputError("expected text, a number, true or false", path)
        return value
    if isinstance(kind, inspect.AnyType):
        return value
    if isinstance(kind, inspect.StructType) and isinstance(value, Mapping):
        return _read_table(value, kind, path)
    if isinstance(kind, inspect.DictType) and isinstance(value, Mapping):
        return {name: _read(item, kind.value_type, name, f"{path}.{name}") for name, item in value.items()}
    if isinstance(kind, inspect.VarTupleType | inspect.TupleType):
        return _read_list(value, kind, key, path)
    if isinstance(kind, inspect.LiteralType):
        if (choice := str(value).strip().lower()) not in kind.values:
            raise InputError(f"{value!r} is not one of {', '.join(str(v) for v in kind.values if v)}", path)
        return choice
    if isinstance(kind, inspect.BoolType) and isinstance(value, bool):
        return value
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        if isinstance(kind, inspect.StrType):
            return _read_text(value, key, path)
        if isinstance(kind, inspect.IntType | inspect.FloatType):
            return _read_number(value, isinstance(kind, inspect.IntType), key, path)
    raise InputError(f"expected {_KINDS[type(kind)]}, not {str(value)[:40]!r}", path)


def _read_table(value: Mapping[str, Any], kind: inspect.StructType, path: str) -> Table:
    fields = {field.encode_name: field for field in kind.fields}
    prefix = f"{path}." if path else ""
    table = {}
    for key, item in _plain_keys(value, path).items():
        if key not in fields:
            raise InputError(_unknown_key(key, list(fields)), prefix + key)
        if item is not None:
            table[key] = _read(item, fields[key].type, key, prefix + key)
    for key, field in fields.items():
        if field.required and key not in table:
            raise InputError("this is required", prefix + key)
    return table


def _unknown_key(key: str, known: list[str]) -> str:
    assert isinstance(_SCENARIO, inspect.StructType)
    for section in _SCENARIO.fields:
        kind = section.type.item_type if isinstance(section.type, inspect.VarTupleType) else section.type
        if isinstance(kind, inspect.StructType) and key in (field.encode_name for field in kind.fields):
            brackets = "[[request]]" if section.encode_name == "request" else f"[{section.encode_name}]"
            return f"unknown key here; it belongs under {brackets}"
    nearest = difflib.get_close_matches(key, known, 1, cutoff=0.5)
    return f"unknown key; did you mean {nearest[0]}?" if nearest else f"unknown key; use {', '.join(known)}"


def _read_list(value: Any, kind: inspect.VarTupleType | inspect.TupleType, key: str, path: str) -> list[Any]:
    if isinstance(value, str) and key == "command":
        raise InputError('write a command as a list of arguments, like ["nginx", "-c", "my.conf"]', path)
    if isinstance(value, str) and key in _SEPARATORS:
        value = re.split(_SEPARATORS[key], value)
    elif isinstance(value, Mapping) and key == "headers":
        value = [f"{name}: {text}" for name, text in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    if isinstance(kind, inspect.TupleType):
        if len(items) != 2:
            raise InputError("a ramp is two rates, FROM:TO", path)
        return [_read(item, kind.item_types[0], key, path) for item in items]
    numbered = isinstance(kind.item_type, inspect.StructType)
    return [
        _read(item, kind.item_type, key, f"{path}[{number}]" if numbered else path)
        for number, item in enumerate(items, 1)
    ]


def _read_text(value: str | float, key: str, path: str) -> str:
    text = str(value)
    if re.search("[\ud800-\udfff]", text) or ("\0" in text and key != "body"):
        raise InputError("this holds bytes that are not UTF-8 text", path)
    return text.strip().upper() if key == "method" else text


def _read_number(value: str | float, whole: bool, key: str, path: str) -> float:
    if whole and isinstance(value, str) and re.fullmatch("[0-9]{1,19}", value):
        value = int(value)
    if isinstance(value, str):
        value = (parse_duration if key in _DURATIONS else parse_quantity)(value, path)
    if not 0 <= value < 2**63 and not (key == "duration" and value == math.inf):
        raise InputError(
            f"{str(value)[:40]} is not a usable amount; it must be finite and not negative", path
        )
    if whole and value != int(value):
        raise InputError(f"{value:g} is not a whole number", path)
    return int(value) if whole else float(value)


def _written(value: Any, key: str) -> Any:
    if key == "vars":
        return value
    if isinstance(value, dict):
        written = {name: _written(item, name) for name, item in value.items()}
        return {name: item for name, item in written.items() if item != {} and item is not None}
    if isinstance(value, list | tuple):
        return [_written(item, key) for item in value]
    if key in _DURATIONS and isinstance(value, int | float):
        return duration_text(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
