"""Scenarios to and from plain tables: the one way in for files, flags, forms and variants."""

import difflib
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from ..errors import InputError
from ..units import duration_text, parse_duration, parse_quantity
from .effective import BODY_KEYS
from .keys import PARTS, SECTIONS, S, ScenarioKey, json_text, keys_of, lines_of
from .scenario import FORMAT, Journey, Load, Request, Scenario, Server
from .syntax.header import header_name

Table = dict[str, Any]
R = TypeVar("R", bound=Request)

LOAD_KINDS = ("rate", "ramp", "steps", "concurrency", "stages")
_DURATIONS = {
    key.name
    for table in (SECTIONS | PARTS).values()
    for key in keys_of(table).values()
    if key.option.syntax == "duration"
}
_HEADINGS = {"request": "[[request]]", "setup": "[[setup]] or [[journey.step]]", "step": "[[journey.step]]"}
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_NO_REQUEST = "a scenario needs a [[request]] with a url, or a [[journey]]"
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
    if not table.get("request") and not table.get("journey"):
        raise InputError(_NO_REQUEST, "request")
    scenario = _read_table(table, Scenario, "")

    def with_url(request: R, path: str) -> R:
        if not (request.url or "url" in request.explicit or scenario.defaults.url):
            raise InputError("this is required", f"{path}.url")
        return request

    return _tidied(_with_requests(scenario, with_url, with_url))


def to_data(scenario: Scenario) -> Table:
    """Tables that `from_data` reads back, without the settings that are at their defaults."""
    data = msgspec.to_builtins(scenario)
    steps = (step for journey in data.get("journey", ()) for step in journey.get("step", ()))
    for request in (*data.get("setup", ()), *data.get("request", ()), *steps):
        request |= {name: keys_of(Request)[name].default for name in request.pop("explicit", ())}
        if not scenario.defaults.url:
            request.setdefault("url", "")
    return {"format": FORMAT} | _written(data, "")


def overridden(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """`changes` is shaped like a scenario file, but its `request` is one table for every request and step.

    Of that table, set-up takes only the headers that it has none of.
    A new kind of load replaces the old one, a header replaces one of the same name, and None unsets a key.
    """
    top: Table = {}
    for section, change in _top_level({key: value for key, value in changes.items() if value != {}}).items():
        if not isinstance(change, Mapping) or section not in ("vars", *SECTIONS):
            top[section] = change
        elif section == "vars":
            top[section] = scenario.vars | dict(change)
        elif section == "request":
            scenario = _changed_requests(scenario, _plain_keys(change, section))
        elif section == "defaults":
            defaults = _changed_request(scenario.defaults, _plain_keys(change, section), section)
            scenario = replace(scenario, defaults=defaults)
        elif section == "load":
            scenario = replace(scenario, load=_changed_load(scenario.load, _plain_keys(change, section)))
        else:
            table = getattr(scenario, section) or SECTIONS[section]()
            scenario = replace(scenario, **{section: _changed(table, change, section)})
    scenario = _changed(scenario, top, "")
    if not scenario.requests and not scenario.journeys:
        raise InputError(_NO_REQUEST, "request")
    return _tidied(scenario)


def check_text(text: str, key: ScenarioKey, path: str) -> None:
    if _NOT_TEXT.search(text) or ("\0" in text and key.option.syntax != "body"):
        raise InputError("this holds bytes that are not UTF-8 text", path)


def _top_level(data: Mapping[str, Any]) -> Table:
    table = _plain_keys(data, "")
    version = table.pop("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        raise InputError(f"this Loadlens reads format {FORMAT}, not {version!r}; a newer one may", "format")
    return table


def _with_requests(
    scenario: Scenario, measured: Callable[[Any, str], Any], setup: Callable[[Any, str], Any]
) -> Scenario:
    """Each change gets a request and the place where it is written."""

    def each(tables: tuple[Any, ...], change: Callable[[Any, str], Any], path: str) -> tuple[Any, ...]:
        return tuple(change(table, f"{path}[{number}]") for number, table in enumerate(tables, 1))

    def of_journey(journey: Journey, path: str) -> Journey:
        return replace(journey, steps=each(journey.steps, measured, f"{path}.step"))

    return replace(
        scenario,
        setup=each(scenario.setup, setup, "setup"),
        requests=each(scenario.requests, measured, "request"),
        journeys=each(scenario.journeys, of_journey, "journey"),
    )


def _tidied(scenario: Scenario) -> Scenario:
    """Drops what changes nothing, so that scenarios that mean the same are equal."""
    defaults = replace(scenario.defaults, explicit=())
    given = {
        name for name, key in keys_of(Request).items() if getattr(defaults, key.attribute) != key.default
    }
    if given.intersection(BODY_KEYS):
        given.update(BODY_KEYS)
    if given & {"user", "bearer"} or "authorization" in map(header_name, defaults.headers):
        given.update(("user", "bearer"))

    def tidy(request: R, _: str) -> R:
        return replace(request, explicit=tuple(sorted(given.intersection(request.explicit) - {"url"})))

    scenario = _with_requests(replace(scenario, defaults=defaults), tidy, tidy)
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


def _changed_requests(scenario: Scenario, change: Table) -> Scenario:
    headers = _changed(Request(), {"headers": change.get("headers")}, "request[1]").headers

    def in_setup(step: R, _: str) -> R:
        own = set(map(header_name, step.headers))
        own.update(["content-type"], ["authorization"] if step.user or step.bearer else [])
        return replace(step, headers=(*step.headers, *(h for h in headers if header_name(h) not in own)))

    return _with_requests(scenario, lambda request, path: _changed_request(request, change, path), in_setup)


def _changed_request(request: R, change: Table, path: str) -> R:
    if change.keys() & set(BODY_KEYS):
        change = dict.fromkeys(BODY_KEYS) | change
    changed = _marked(_changed(request, change, path), change)
    if not change.get("headers"):
        return changed
    replaced = set(map(header_name, changed.headers))
    kept = (line for line in request.headers if header_name(line) not in replaced)
    return replace(changed, headers=(*kept, *changed.headers))


def _plain_keys(table: Mapping[str, Any], path: str) -> Table:
    """Flags are spelled with dashes and people use capitals; both mean the same key."""
    plain = {str(key).strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise InputError("a key is given twice in different spellings", path)
    return plain


def _read(value: Any, kind: inspect.Type, key: ScenarioKey, path: str) -> Any:
    if key.option.syntax == "json":
        value = json_text(value, path)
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
    read = table(**_attributes(given | {name: given.get(name) for name in required}, table, path))
    return _marked(read, given) if isinstance(read, Request) else read


def _marked(request: R, given: Table) -> R:
    """Notes the keys that were given their default value, which the value alone cannot tell."""
    named = (set(request.explicit) | given.keys()) - {name for name in given if given[name] is None}
    keys = (key for key in keys_of(Request).values() if key.name in named)
    return replace(
        request, explicit=tuple(k.name for k in keys if getattr(request, k.attribute) == k.default)
    )


def _attributes(value: Mapping[str, Any], table: type[S], path: str) -> Table:
    """None stands for a key's default."""
    keys, attributes = keys_of(table), {}
    for name, item in _plain_keys(value, path).items():
        field = f"{path}.{name}" if path else name
        if not (key := keys.get(name)):
            raise InputError(_unknown_key(name, table), field)
        if item is None and key.required:
            raise InputError("this is required", field)
        attributes[key.attribute] = key.default if item is None else _read(item, key.type, key, field)
    return attributes


def _unknown_key(name: str, table: type[S]) -> str:
    known = list(keys_of(table))
    if table is Journey and name == "steps":
        return "unknown key; did you mean step?"
    for section, other in ({"step": PARTS["step"]} if table is Journey else SECTIONS | PARTS).items():
        if section not in ("", "journey") and name in keys_of(other):
            heading = "[[setup]]" if name == "every" else _HEADINGS.get(section, f"[{section}]")
            return f"unknown key here; it belongs under {heading}"
    nearest = difflib.get_close_matches(name, known, 1, cutoff=0.5)
    return f"unknown key; did you mean {nearest[0]}?" if nearest else f"unknown key; use {', '.join(known)}"


def _read_list(value: Any, key: ScenarioKey, path: str) -> tuple[Any, ...]:
    if isinstance(value, str) and key.option.syntax == "command":
        raise InputError('write a command as a list of arguments, like ["nginx", "-c", "my.conf"]', path)
    if isinstance(value, str) and key.separator:
        value = re.split(r":|\.\." if key.separator == ":" else ",", value)
    elif isinstance(value, Mapping) and key.option.syntax in ("headers", "form"):
        try:
            value = lines_of(value, key)
        except InputError as error:
            raise InputError(error.reason, path) from error
    items = value if isinstance(value, list | tuple) else [value]
    if key.name == "think" and len(items) == 1:
        items = [*items, *items]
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
    if key in ("vars", "capture", "json") or (key in ("headers", "form") and isinstance(value, dict)):
        return value  # their keys are the user's
    if key == "think" and isinstance(value, tuple) and value[0] == value[1]:
        return duration_text(value[0])
    if key == "watch_pid" and isinstance(value, tuple) and len(value) == 1:
        return value[0]
    if isinstance(value, dict):
        written = {name: _written(item, name) for name, item in value.items()}
        return {
            name: item
            for name, item in written.items()
            if item is not None and (item != {} or name == "json")
        }
    if isinstance(value, list | tuple):
        return [_written(item, key) for item in value]
    if key in _DURATIONS and isinstance(value, int | float):
        return duration_text(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
