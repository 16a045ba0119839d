"""A scenario while it is being edited. What the user has not touched stays exactly as it was opened."""

import re
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ...engine.model.errors import InputError
from ...engine.model.scenario.checks.machines import MACHINE_KEYS
from ...engine.model.scenario.checks.validation import validate
from ...engine.model.scenario.keys import SECTIONS, keys_of
from ...engine.model.scenario.scenario import Load, Loop, Request, Scenario
from ...engine.model.scenario.tables import LOAD_KINDS, Table, from_data, to_data
from ...engine.model.scenario.variants import variants_of
from .editing.field_text import Typed, read_table, text_of
from .editing.items import PLACE, Item, ItemTree
from .editing.saved_tables import SavedTable, restored_table, saved_tables
from .fields import BASE_URL, CAPTURE, FIELDS, URL

Shape = Literal["constant", "ramp", "steps", "stages"]
Ending = Literal["time", "count", "either", "stopped"]

_SECTIONS = tuple(name for name in SECTIONS if name not in ("", "request", "defaults"))
_BY_CHOICE = {*LOAD_KINDS, "arrival", "duration", "requests"}
_MOST_PROBLEMS = 6
_STAND_IN = {"url": "localhost"}
_FIRST_VALUES = {"ramp": "100:1000", "steps": "100, 200, 400", "concurrency": "10", "requests": "1000"}
BLANK = Scenario(requests=(Request(url=""),), load=Load(rate_per_s=100, duration_s=10))


@dataclass
class StageRow:
    load: str = ""  # a rate, FROM:TO, or users in a closed loop
    duration: str = ""
    arrival: str = ""
    name: str = ""


class _SavedJourney(msgspec.Struct):
    own: SavedTable
    steps: list[SavedTable]


class _Snapshot(msgspec.Struct):
    requests: list[SavedTable]
    tables: dict[str, SavedTable]  # the top level's name is empty
    selected: int  # in `_in_saved_order`
    stages: list[StageRow]
    loop: Loop
    shape: Shape
    ending: Ending
    setup: list[SavedTable] = []
    journeys: list[_SavedJourney] = []


class Draft:
    def __init__(self, scenario: Scenario = BLANK) -> None:
        self.replace(scenario)

    def replace(self, scenario: Scenario) -> None:
        self._top = top = to_data(scenario)
        self.items = ItemTree.taken_from(top)
        self._tables: dict[str, Table] = {name: top.pop(name, {}) for name in _SECTIONS}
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

    def copy(self) -> "Draft":
        other = copy(self)
        other.items = self.items.copy()
        other._top, other._tables, other.stages = deepcopy((self._top, self._tables, self.stages))
        return other

    def snapshot(self) -> dict[str, Any]:
        """All that is typed, valid or not, as JSON can hold it. Secrets become `{{secret NAME}}`."""
        items, rest = self.items, self._tables | {"": self._top}
        tables = saved_tables([*((_section_of(item), item.table) for item in items), *rest.items()])
        saved = dict(zip(items, tables, strict=False))
        return msgspec.to_builtins(
            _Snapshot(
                [saved[item] for item in items.requests],
                dict(zip(rest, tables[len(saved) :], strict=True)) | {"defaults": saved[items.defaults]},
                _in_saved_order(items).index(items.selected),
                self.stages,
                self.loop,
                self.shape,
                self.ending,
                [saved[item] for item in items.setup],
                [_SavedJourney(saved[each], [saved[step] for step in each.steps]) for each in items.journeys],
            )
        )

    def restore(self, snapshot: object) -> None:
        """Takes back what `snapshot` gave. Raises InputError for anything else, and then changes nothing."""
        try:
            saved = msgspec.convert(snapshot, _Snapshot)
        except msgspec.ValidationError as error:
            raise InputError(f"the remembered form is damaged: {error}") from error
        names = ("", "defaults", *_SECTIONS)
        tables = {name: restored_table(saved.tables.get(name, SavedTable()), name) for name in names}
        journeys = [
            restored_table(each.own, "journey")
            | {"step": [restored_table(one, "step") for one in each.steps]}
            for each in saved.journeys
        ]
        items = ItemTree.taken_from(
            {
                "defaults": tables.pop("defaults"),
                "setup": [restored_table(each, "setup") for each in saved.setup],
                "request": [restored_table(each, "request") for each in saved.requests],
                "journey": journeys,
            }
        )
        if not (saved.requests or saved.setup or journeys) or not 0 <= saved.selected < len(items):
            raise InputError("the remembered form is damaged: it has no such request")
        items.selected = _in_saved_order(items)[saved.selected]
        self.items, self._top, self._tables, self.stages = items, tables.pop(""), tables, saved.stages
        self.loop, self.shape, self.ending = saved.loop, saved.shape, saved.ending

    def applies(self, key: str) -> bool:
        """Whether the selected item has such a key. One that it should not have counts, so that it can be mended."""
        section, _, name = key.rpartition(".")
        item = self.items.selected
        return section not in ("request", "journey") or item.takes(name) or bool(item.table.get(name))

    def value(self, key: str) -> Any:
        table, name = self._place(key)
        return table.get(name)

    def text(self, key: str) -> str:
        return text_of(self.value(key), FIELDS[key])

    def set(self, key: str, value: str | bool | None) -> None:
        table, name = self._place(key)
        old = table.get(name)
        if key == "request.body" and isinstance(value, str) and old and "\n" not in old.replace("\r\n", ""):
            # Text boxes know only LF, but a multipart body needs its CRLF.
            value = value.replace("\n", "\r\n") if "\r\n" in old else value
        table[name] = Typed(value) if isinstance(value, str) else value

    def decline(self, key: str, declined: bool) -> None:
        """Says that the selected item has none of this, whatever the defaults say; or takes that back."""
        table, name = self._place(key)
        table[name] = ([] if FIELDS[key].declared.is_list else "") if declined else None

    def is_set(self, key: str) -> bool:
        """Whether the field says anything other than its default."""
        field, value = FIELDS[key], self.value(key)
        default = (
            field.choices[0][0] if field.choices else field.on_by_default if field.kind == "flag" else ""
        )
        return value not in (None, [], default)

    def choose(self, loop: Loop, shape: Shape, ending: Ending) -> None:
        """Values typed for another choice are kept, so that going back loses nothing."""
        self.loop, self.ending = loop, ending
        self.shape = "constant" if loop == "closed" and shape != "stages" else shape
        load = self._tables["load"]
        for name in _FIRST_VALUES.keys() & self.load_keys():
            load[name] = load.get(name) or Typed(_FIRST_VALUES[name])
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

    def variables(self) -> list[str]:
        """The names that `{{var NAME}}` can take, as far as they can be read."""
        names = ["port"] * any(self._tables["server"].get(name) for name in ("command", "demo"))
        for section, name in (("", "vars"), ("experiment", "variants"), ("experiment", "vary")):
            with suppress(InputError):
                table = read_table({name: self._place(f"{section}.{name}")[0].get(name)}, section, section)
                data = {"request": [_STAND_IN]} | ({section: table} if section else table)
                scenario = from_data(data)
                names += (
                    *scenario.vars,
                    *(each for variant in variants_of(scenario) for each in variant.vars),
                )
        return list(dict.fromkeys(names))

    def load(self) -> Load:
        """The load alone, so that it can be previewed whatever the rest says."""
        return validate(from_data({"request": [_STAND_IN], "load": self._load_table()})).load

    def machines(self) -> Scenario:
        """Nothing but the machines, so that they can be tested whatever the rest says."""
        engine = read_table(
            {name: self._tables["engine"].get(name) for name in MACHINE_KEYS}, "engine", "engine"
        )
        return validate(from_data({"request": [_STAND_IN], "engine": engine}))

    def unchecked(self) -> Scenario:
        """Has the right types, but may make no sense yet."""
        data = read_table(self._top, "", "") | self.items.data()
        data |= {name: read_table(self._tables[name], name, name) for name in _SECTIONS}
        data["load"] = self._load_table()
        if not (data["server"].get("command") or data["server"].get("demo")):
            del data["server"]
        if data["request"] or data["journey"]:
            return from_data(data)
        return replace(from_data(data | {"request": [_STAND_IN]}), requests=())

    def scenario(self) -> Scenario:
        """Raises InputError, whose field `locate` finds."""
        scenario = self.unchecked()
        if not scenario.requests and not scenario.journeys:
            raise InputError("there is only set-up so far; add a request or a journey to measure", "request")
        return validate(scenario)

    def to_send_once(self) -> Scenario:
        """Set-up can be tried before there is anything to measure."""
        if self.items.requests or self.items.journeys:
            return self.scenario()
        scenario = self.unchecked()
        validate(replace(scenario, requests=(Request(url=_STAND_IN["url"]),), require=()))
        return scenario

    def problems(self) -> list[InputError]:
        """Reading stops at the first fault, so each is set aside in a copy to find the next."""
        found: dict[tuple[Item | None, str, int | None], InputError] = {}
        rest = self.copy()
        while len(found) < _MOST_PROBLEMS:
            try:
                rest.to_send_once()
                break
            except InputError as error:
                if (place := (rest.items.at(error.field), *locate(error))) in found:
                    break
                found[place] = error
                rest._set_aside(*place[:2])
        return list(found.values())

    def _set_aside(self, item: Item | None, key: str) -> None:
        """What others depend on gets a stand-in, or they would be blamed too."""
        self.items.selected = item = item or self.items.selected
        if key.startswith("load."):
            self.set(key, None)
            self.choose(self.loop, "constant" if key == "load.stages" else self.shape, self.ending)
        elif key == CAPTURE.key:
            item.table["capture"] = dict.fromkeys(item.captures, "$")
        elif key in FIELDS:
            self.set(key, _STAND_IN["url"] if key in (URL.key, BASE_URL.key) else None)

    def _load_table(self) -> Table:
        keys = self.load_keys()
        load = read_table(
            {name: v for name, v in self._tables["load"].items() if name in keys}, "load", "load"
        )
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
        if section in ("request", "journey"):
            return self.items.selected.table, name
        if section == "defaults":
            return self.items.defaults.table, name
        return (self._tables[section] if section else self._top), name


def locate(error: InputError) -> tuple[str, int | None]:
    """The key of the form's field at fault, and the index of the stage if it is in one. `ItemTree.at` finds the item."""
    if in_item := re.match(rf"(?:{PLACE.pattern})(?:\.(\w+)|$)", error.field):
        return BASE_URL.key if in_item[1] == "base_url" else f"request.{in_item[1] or 'url'}", None
    number = re.search(r"\[(\d+)\]", error.field)
    key = re.sub(r"\[\d+\]", "", error.field)
    whole = next((k for k in ("load.stages", "experiment.variants", "vars") if key.startswith(k)), key)
    return {"experiment": "experiment.repeat"}.get(whole, whole), int(number[1]) - 1 if number else None


def _section_of(item: Item) -> str:
    return "defaults" if item.kind == "defaults" else "request"


def _in_saved_order(items: ItemTree) -> list[Item]:
    return sorted(items, key=lambda item: item.kind != "request")


def _stage_row(stage: Table) -> StageRow:
    ramp = ":".join(map(str, stage.get("ramp", ())))
    load = ramp or str(stage.get("rate", stage.get("concurrency", "")))
    return StageRow(load, stage.get("duration", ""), stage.get("arrival", ""), stage.get("name", ""))


def _stage_table(row: StageRow, loop: Loop) -> Table:
    kind = "concurrency" if loop == "closed" else "ramp" if re.search(r":|\.\.", row.load) else "rate"
    cells = {kind: row.load, "duration": row.duration, "arrival": row.arrival, "name": row.name}
    return {name: text for name, text in cells.items() if text.strip()}
