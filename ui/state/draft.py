"""A scenario while it is being edited. What the user has not touched stays exactly as it was opened."""

import os
import re
import shlex
import tomllib
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import tomli_w

from ...engine.model.errors import InputError
from ...engine.model.scenario.keys import OPTIONS, SECTIONS, keys_of
from ...engine.model.scenario.scenario import Load, Loop, Request, Scenario
from ...engine.model.scenario.tables import LOAD_KINDS, Table, from_data, overridden, to_data
from ...engine.model.scenario.validation import validate
from .fields import FIELDS, Field
from .typed_secrets import without_typed_secrets

Shape = Literal["constant", "ramp", "steps", "stages"]
Ending = Literal["time", "count", "either", "stopped"]

_SECTIONS = tuple(name for name in SECTIONS if name not in ("", "request"))
_BY_CHOICE = {*LOAD_KINDS, "arrival", "duration", "requests"}
_MOST_PROBLEMS = 6
_STAND_IN = {"url": "localhost"}
_FIRST_VALUES = {"ramp": "100:1000", "steps": "100, 200, 400", "concurrency": "10", "requests": "1000"}
BLANK = Scenario(requests=(Request(url=""),), load=Load(rate_per_s=100, duration_s=10))


class _Typed(str):
    """Text from the form, which is read only when the scenario is asked for."""


@dataclass
class StageRow:
    load: str = ""  # a rate, FROM:TO, or users in a closed loop
    duration: str = ""
    arrival: str = ""
    name: str = ""


class _SavedTable(msgspec.Struct, omit_defaults=True):
    typed: dict[str, str] = {}
    untouched: Table = {}


class _Snapshot(msgspec.Struct):
    requests: list[_SavedTable]
    tables: dict[str, _SavedTable]  # the top level's name is empty
    selected: int
    stages: list[StageRow]
    loop: Loop
    shape: Shape
    ending: Ending


class Draft:
    def __init__(self, scenario: Scenario = BLANK) -> None:
        self.replace(scenario)

    def replace(self, scenario: Scenario) -> None:
        self._top = top = to_data(scenario)
        self._requests: list[Table] = top.pop("request")
        self._tables: dict[str, Table] = {name: top.pop(name, {}) for name in _SECTIONS}
        self.selected = 0
        load = scenario.load
        self.stages = [_stage_row(stage) for stage in self._tables["load"].pop("stages", ())]
        self.loop: Loop = load.loop
        self.shape: Shape = (
            "stages" if load.stages else "steps" if load.steps else "ramp" if load.ramp else "constant"
        )
        self.ending: Ending = "stopped" if load.duration_s == float("inf") else "time"
        if load.requests is not None:
            self.ending = "count" if load.duration_s is None and self.shape == "constant" else "either"
        elif self.ending == "stopped":
            del self._tables["load"]["duration"]

    def swap(self, other: "Draft") -> None:
        """Trades everything, including text that cannot be read yet."""
        self.__dict__, other.__dict__ = other.__dict__, self.__dict__

    def snapshot(self) -> dict[str, Any]:
        """All that is typed, valid or not, as JSON can hold it. Secrets become `{{secret NAME}}`."""
        tables = [
            *(("request", request) for request in self._requests),
            *self._tables.items(),
            ("", self._top),
        ]
        saved = [_SavedTable() for _ in tables]
        values = [
            (into, name, key, value)
            for into, (section, table) in zip(saved, tables, strict=True)
            for name, value in table.items()
            if value is not None and (key := f"{section}.{name}".lstrip(".")) in FIELDS
        ]
        texts = [(key, _text_of(value, FIELDS[key])) for _, _, key, value in values]
        for (into, name, _, value), (_, text), safe in zip(
            values, texts, without_typed_secrets(texts), strict=True
        ):
            if isinstance(value, _Typed) or safe != text:
                into.typed[name] = safe.encode(errors="replace").decode()
            else:
                into.untouched[name] = value
        count = len(self._requests)
        others = {section: table for (section, _), table in zip(tables[count:], saved[count:], strict=True)}
        return msgspec.to_builtins(
            _Snapshot(saved[:count], others, self.selected, self.stages, self.loop, self.shape, self.ending)
        )

    def restore(self, snapshot: object) -> None:
        """Takes back what `snapshot` gave. Raises InputError for anything else, and then changes nothing."""
        try:
            saved = msgspec.convert(snapshot, _Snapshot)
        except msgspec.ValidationError as error:
            raise InputError(f"the remembered form is damaged: {error}") from error
        if not 0 <= saved.selected < len(saved.requests):
            raise InputError("the remembered form is damaged: it has no such request")
        requests = [_restored(table, "request") for table in saved.requests]
        tables = {name: _restored(saved.tables.get(name, _SavedTable()), name) for name in ("", *_SECTIONS)}
        self._requests, self._top, self._tables = requests, tables.pop(""), tables
        self.selected, self.stages = saved.selected, saved.stages
        self.loop, self.shape, self.ending = saved.loop, saved.shape, saved.ending

    def value(self, key: str) -> Any:
        table, name = self._place(key)
        return table.get(name)

    def text(self, key: str) -> str:
        return _text_of(self.value(key), FIELDS[key])

    def set(self, key: str, value: str | bool | None) -> None:
        table, name = self._place(key)
        old = table.get(name)
        if key == "request.body" and isinstance(value, str) and old and "\n" not in old.replace("\r\n", ""):
            # Text boxes know only LF, but a multipart body needs its CRLF.
            value = value.replace("\n", "\r\n") if "\r\n" in old else value
        table[name] = _Typed(value) if isinstance(value, str) else value

    def is_set(self, key: str) -> bool:
        """Whether the field says anything other than its default."""
        field, value = FIELDS[key], self.value(key)
        default = (
            field.choices[0][0] if field.choices else field.on_by_default if field.kind == "flag" else ""
        )
        return value is not None and value != default

    def choose(self, loop: Loop, shape: Shape, ending: Ending) -> None:
        """Values typed for another choice are kept, so that going back loses nothing."""
        self.loop, self.ending = loop, ending
        self.shape = "constant" if loop == "closed" and shape != "stages" else shape
        load = self._tables["load"]
        for name in _FIRST_VALUES.keys() & self.load_keys():
            load[name] = load.get(name) or _Typed(_FIRST_VALUES[name])
        if self.shape == "stages" and not self.stages:
            loads = ("1", "10") if loop == "closed" else ("100:1000", "1000")
            self.stages = [StageRow(text, "5s") for text in loads]

    def load_keys(self) -> frozenset[str]:
        """The keys of [load] that the chosen loop, shape and ending use."""
        steady = "rate" if self.loop == "open" else "concurrency"
        keys = {steady if self.shape == "constant" else self.shape} | keys_of(Load).keys() - _BY_CHOICE
        if self.loop == "open":
            keys.add("arrival")
        if self.ending in ("count", "either"):
            keys.add("requests")
        if self.ending in ("time", "either") or (self.ending == "count" and self.shape != "constant"):
            keys.add("duration")
        return frozenset(keys)

    def request_titles(self) -> list[str]:
        return [
            request.get("name") or f"{request.get('method') or 'GET'} {_path_of(request.get('url', ''))}"
            for request in self._requests
        ]

    def request_shares(self) -> list[float | None]:
        try:
            data = [_STAND_IN | _read({"weight": r.get("weight")}, "request", "") for r in self._requests]
            weights = [request.weight for request in from_data({"request": data}).requests]
            return [weight / sum(weights) for weight in weights]
        except (InputError, ZeroDivisionError):
            return [None] * len(self._requests)

    def add_request(self) -> None:
        """A copy of the selected request, as most of a mix shares its host and headers."""
        self._requests.insert(self.selected + 1, self._requests[self.selected] | {"name": None})
        self.selected += 1

    def remove_request(self) -> None:
        if len(self._requests) > 1:
            del self._requests[self.selected]
            self.selected = min(self.selected, len(self._requests) - 1)

    def load(self) -> Load:
        """The load alone, so that it can be previewed whatever the rest says."""
        return validate(from_data({"request": [_STAND_IN], "load": self._load_table()})).load

    def unchecked(self) -> Scenario:
        """Has the right types, but may make no sense yet."""
        data = _read(self._top, "", "") | {name: _read(self._tables[name], name, name) for name in _SECTIONS}
        data["request"] = [
            {"url": ""} | _read(request, "request", f"request[{number}]")
            for number, request in enumerate(self._requests, 1)
        ]
        data["load"] = self._load_table()
        if not (data["server"].get("command") or data["server"].get("demo")):
            del data["server"]
        return from_data(data)

    def scenario(self) -> Scenario:
        """Raises InputError, whose field `locate` finds."""
        return validate(self.unchecked())

    def problems(self) -> list[InputError]:
        """Reading stops at the first fault, so each is set aside in a copy to find the next."""
        found: dict[tuple[str, int | None], InputError] = {}
        rest = self
        while len(found) < _MOST_PROBLEMS:
            try:
                rest.scenario()
                break
            except InputError as error:
                if (place := locate(error)) in found:
                    break
                found[place] = error
                rest = rest._without(*place)
        return list(found.values())

    def _without(self, key: str, index: int | None) -> "Draft":
        rest = deepcopy(self)
        if key.startswith("load."):
            rest.set(key, None)
            rest.choose(self.loop, "constant" if key == "load.stages" else self.shape, self.ending)
        elif key in FIELDS:
            rest.selected = min(index or 0, len(self._requests) - 1)
            rest.set(key, _STAND_IN["url"] if key == "request.url" else None)
        return rest

    def _load_table(self) -> Table:
        keys = self.load_keys()
        load = _read({name: v for name, v in self._tables["load"].items() if name in keys}, "load", "load")
        if self.ending == "stopped":
            load["duration"] = "forever"
        if "stages" in keys:
            load["stages"] = [_stage_table(row, self.loop) for row in self.stages]
        for name in keys & {*_FIRST_VALUES, "stages"}:
            if load.get(name) in (None, []):
                raise InputError("this is needed for the load that you chose", f"load.{name}")
        return load

    def _place(self, key: str) -> tuple[Table, str]:
        section, _, name = key.rpartition(".")
        if section == "request":
            return self._requests[self.selected], name
        return (self._tables[section] if section else self._top), name


def locate(error: InputError) -> tuple[str, int | None]:
    """The key of the form's field at fault, and the index of the request or stage if it is in one."""
    number = re.search(r"\[(\d+)\]", error.field)
    key = re.sub(r"\[\d+\]", "", error.field)
    whole = next((k for k in ("load.stages", "experiment.variants", "vars") if key.startswith(k)), key)
    nearest = {"experiment": "experiment.repeat", "request": "request.name"}.get(whole, whole)
    return nearest, int(number[1]) - 1 if number else None


def _restored(saved: _SavedTable, section: str) -> Table:
    for name in (*saved.typed, *saved.untouched):
        field = FIELDS.get(key := f"{section}.{name}".lstrip("."))
        if not field or (field.kind == "flag" and name in saved.typed):
            raise InputError("the remembered form has no such field", key)
    overridden(BLANK, {section: saved.untouched} if section else saved.untouched)  # checks their types
    return deepcopy(saved.untouched) | {name: _Typed(text) for name, text in saved.typed.items()}


def _path_of(url: str) -> str:
    """Without the host, which may hold a password, and without the query, which may hold a token."""
    return "/" + url.split("://")[-1].partition("/")[2].partition("?")[0]


def _stage_row(stage: Table) -> StageRow:
    ramp = ":".join(map(str, stage.get("ramp", ())))
    load = ramp or str(stage.get("rate", stage.get("concurrency", "")))
    return StageRow(load, stage.get("duration", ""), stage.get("arrival", ""), stage.get("name", ""))


def _stage_table(row: StageRow, loop: Loop) -> Table:
    kind = "concurrency" if loop == "closed" else "ramp" if re.search(r":|\.\.", row.load) else "rate"
    cells = {kind: row.load, "duration": row.duration, "arrival": row.arrival, "name": row.name}
    return {name: text for name, text in cells.items() if text.strip()}


def _text_of(value: Any, field: Field) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if field.kind == "toml":
        if isinstance(value, dict):
            return tomli_w.dumps(value).strip()
        return tomli_w.dumps({"variants": value}).strip()
    if field.kind == "command":
        return shlex.join(value)
    if isinstance(value, list):
        separator = "\n" if field.kind == "lines" else ":" if OPTIONS[field.key].separator == ":" else ", "
        return separator.join(map(str, value))
    return str(value)


def _read(table: Table, section: str, path: str) -> Table:
    read = {}
    for name, value in table.items():
        if isinstance(value, _Typed):
            field = FIELDS[f"{section}.{name}".lstrip(".")]
            value = _value_of(str(value), field, f"{path}.{name}".lstrip("."))
        if value is not None:
            read[name] = value
    return read


def _value_of(text: str, field: Field, path: str) -> Any:
    if field.kind in ("body", "exact"):
        return text or None
    if not text.strip():
        return None
    if field.kind in ("lines", "words"):
        parts = text.split("\n" if field.kind == "lines" else ",")
        return [part.strip() for part in parts if part.strip()]
    if field.kind in ("file", "folder"):
        path = text.strip()
        return path if path.startswith("{{") else os.path.abspath(os.path.expanduser(path))
    try:
        if field.kind == "command":
            return shlex.split(text)
        if field.kind == "toml":
            table = tomllib.loads(text)
            if field.key == "vars":
                return table
            if table.keys() - {"variants"}:
                raise ValueError("begin each variant with a line [[variants]]")
            return table.get("variants")
    except (ValueError, RecursionError) as error:
        raise InputError(f"this cannot be read: {error}", path) from error
    return text if field.kind == "secret" else text.strip()
