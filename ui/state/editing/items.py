"""A draft's defaults, set-up, requests and journeys, and the ways to rearrange them."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from ....engine.model.errors import InputError
from ....engine.model.scenario.keys import PARTS, SECTIONS, keys_of
from ....engine.model.scenario.tables import Table
from ....engine.model.units import parse_quantity
from .field_text import Typed, captures_in, read_table

ItemKind = Literal["defaults", "setup", "request", "journey", "step"]

_TABLES = SECTIONS | PARTS
_MOST_UNDONE = 100
PLACE = re.compile(r"defaults|(?:setup|request|journey)\[\d+\](?:\.step\[\d+\])?")


@dataclass(eq=False)
class Item:
    kind: ItemKind
    table: Table = field(default_factory=dict)
    steps: list["Item"] = field(default_factory=list)  # of a journey
    parked: Table = field(default_factory=dict)  # keys that do not apply now, and come back when they do

    @property
    def is_sent(self) -> bool:
        return self.kind in ("setup", "request", "step")

    @property
    def captures(self) -> dict[str, str]:
        return captures_in(self.table.get("capture"))

    def takes(self, name: str) -> bool:
        if name == "weight":
            return self.kind not in ("setup", "step")
        return name in keys_of(_TABLES[self.kind])

    def copy(self) -> "Item":
        return Item(self.kind, dict(self.table), [step.copy() for step in self.steps], dict(self.parked))

    def become(self, kind: ItemKind) -> None:
        self.kind, both = kind, self.parked | self.table
        for name in both.keys() & {"weight", "capture", "every", "think"}:
            self.table.pop(name, None)
            self.parked.pop(name, None)
            (self.table if self.takes(name) else self.parked)[name] = both[name]


Destination = Literal["setup", "request", "journey"] | Item  # a section, or a journey to be a step of


class _Before(NamedTuple):
    what: str
    lists: list[tuple[list[Item], list[Item]]]  # each, and what it held
    selected: Item
    values: list[tuple[Item, str, Any]]


class ItemTree:
    """One item is selected, and every editor edits that one. There is always one besides the defaults."""

    def __init__(self, defaults: Item, setup: list[Item], requests: list[Item], journeys: list[Item]) -> None:
        self.defaults, self.setup, self.requests, self.journeys = defaults, setup, requests, journeys
        if not (setup or requests or journeys):
            requests.append(Item("request"))
        self.selected = self.first_sent()
        self._history: deque[_Before] = deque(maxlen=_MOST_UNDONE)

    @classmethod
    def taken_from(cls, data: Table) -> "ItemTree":
        """Takes its tables out of those of a scenario."""
        return cls(
            Item("defaults", data.pop("defaults", {})),
            [Item("setup", table) for table in data.pop("setup", ())],
            [Item("request", table) for table in data.pop("request", ())],
            [
                Item("journey", table, [Item("step", step) for step in table.pop("step", ())])
                for table in data.pop("journey", ())
            ],
        )

    def copy(self) -> "ItemTree":
        sections = ([item.copy() for item in each] for each in (self.setup, self.requests, self.journeys))
        other = ItemTree(self.defaults.copy(), *sections)
        other.selected = list(other)[list(self).index(self.selected)]
        return other

    def __iter__(self) -> Iterator[Item]:
        yield self.defaults
        yield from self.setup
        yield from self.requests
        for journey in self.journeys:
            yield journey
            yield from journey.steps

    def __len__(self) -> int:
        return 1 + len(self.setup) + len(self.requests) + sum(1 + len(each.steps) for each in self.journeys)

    @property
    def is_plain(self) -> bool:
        """Whether it has only requests, all of which the sidebar can say."""
        return not (self.setup or self.journeys or any(self.defaults.table.values()))

    def summary(self) -> str:
        """Such as "Set-up, 2 requests and 1 journey"."""
        counts = ((len(self.requests), "request"), (len(self.journeys), "journey"))
        parts = ["set-up"] * bool(self.setup) + [f"{n:,} {noun}{'s' * (n > 1)}" for n, noun in counts if n]
        return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1]))).capitalize()

    def places(self) -> dict[Item, str]:
        """Each as an error's field names it, such as `journey[1].step[2]`."""
        places = {self.defaults: "defaults"}
        for section in (self.setup, self.requests, self.journeys):
            for number, item in enumerate(section, 1):
                places[item] = place = f"{item.kind}[{number}]"
                for count, step in enumerate(item.steps, 1):
                    places[step] = f"{place}.step[{count}]"
        return places

    def place_to_send(self) -> str:
        """The selected item's. For the defaults, that of the first request or journey."""
        item = self.selected
        if item is self.defaults:
            item = (self.requests or self.journeys or self.setup[-1:])[0]
        return self.places()[item]

    def at(self, field: str) -> Item | None:
        if not (place := PLACE.match(field)):
            return None
        return next((item for item, each in self.places().items() if each == place[0]), None)

    def data(self) -> Table:
        """Raises InputError."""
        places = self.places()

        def read(item: Item) -> Table:
            table = read_table(item.table, "defaults" if item is self.defaults else "request", places[item])
            if item.kind == "journey":
                return table | {"step": list(map(read, item.steps))}
            return {"url": ""} | table

        sections = {"setup": self.setup, "request": self.requests, "journey": self.journeys}
        return {"defaults": read(self.defaults)} | {name: list(map(read, s)) for name, s in sections.items()}

    def first_sent(self) -> Item:
        steps = (step for journey in self.journeys for step in journey.steps)
        return next(iter((*self.requests[:1], *steps, *self.setup, *self.journeys)))

    def journey_of(self, item: Item) -> Item | None:
        return next((each for each in self.journeys if each is item or item in each.steps), None)

    def siblings(self, item: Item) -> list[Item]:
        return self._list((item.kind == "step" and self.journey_of(item)) or item.kind)

    def title(self, item: Item) -> str:
        if item is self.defaults:
            return "Defaults"
        if name := (item.table.get("name") or "").strip():
            return name
        if item.kind == "journey":
            return f"journey {self.journeys.index(item) + 1}"
        return f"{self.method(item)} {self.path(item)}"

    def short_title(self, item: Item) -> str:
        """For a row that shows the method already, with which an imported name begins."""
        return self.title(item).removeprefix(f"{self.method(item)} " * item.is_sent)

    def whole_title(self, item: Item) -> str:
        journey = item.kind == "step" and self.journey_of(item)
        above = self.title(journey) if journey else "Set-up" if item.kind == "setup" else ""
        return f"{above} › {self.title(item)}" if above else self.title(item)

    def role(self, item: Item) -> str:
        """Its place in the scenario, in words that do not change while its URL is typed."""
        name = (item.table.get("name") or "").strip()
        if item.kind == "step" and (journey := self.journey_of(item)):
            return f"{self.title(journey)} › {name or f'step {journey.steps.index(item) + 1}'}"
        if item.kind == "setup":
            return f"Set-up › {name}" if name else "Set-up"
        return (name or "Request") if item.kind == "request" else self.title(item)

    def method(self, item: Item) -> str:
        return (item.table.get("method") or self.defaults.table.get("method") or "GET").strip().upper()

    def path(self, item: Item) -> str:
        """Without the host, which may hold a password, and without the query, which may hold a token."""
        url = (item.table.get("url") or self.defaults.table.get("url") or "").partition("?")[0]
        return "/" + url.split("://")[-1].partition("/")[2]

    def base_of(self, item: Item) -> str:
        """What goes before its URL."""
        relative = item.is_sent and (item.table.get("url") or "/").lstrip().startswith("/")
        return (self.defaults.table.get("base_url") or "").strip().rstrip("/") if relative else ""

    def shares(self) -> dict[Item, float]:
        """Of the arrivals, for each request and journey. Empty while a weight cannot be read."""
        usual = _weight(self.defaults.table.get("weight"), 1)
        weights = {item: _weight(item.table.get("weight"), usual) for item in self.requests}
        weights |= {item: _weight(item.table.get("weight"), 1) for item in self.journeys}
        total = sum(weights.values())
        return {item: weight / total for item, weight in weights.items()} if total > 0 else {}

    def captured_for(self, item: Item) -> dict[str, Item]:
        """The names that have a value when it is sent, each with the step that captures it."""
        before = self.setup[: self.setup.index(item)] if item.kind == "setup" else self.setup
        if item.kind == "step":
            steps = self.siblings(item)
            before = [*before, *steps[: steps.index(item)]]
        return {name: step for step in reversed(before) for name in step.captures}

    def add(self, where: Destination) -> None:
        """A new journey comes with its first step."""
        self.note(f"Added a {where if where in ('journey', 'request') else 'step'}")
        item = Item("request", {"url": Typed(self._start_of_url())})
        siblings = self._list(where)
        after = self.journey_of(self.selected) if where == "journey" else self.selected
        self._insert(item, where, siblings.index(after) + 1 if after and after in siblings else None)

    def duplicate(self) -> None:
        item = self.selected
        self.note(f"Duplicated {self.title(item)}")
        siblings, twin = self.siblings(item), item.copy()
        if name := item.table.get("name"):
            stem, taken = re.sub(r" \d+$", "", name), {each.table.get("name") for each in siblings}
            names = (f"{stem} {number}" for number in range(2, len(siblings) + 3))
            twin.table["name"] = Typed(next(each for each in names if each not in taken))
        siblings.insert(siblings.index(item) + 1, twin)
        self.selected = twin

    def can_remove(self) -> bool:
        tops = (*self.setup, *self.requests[:2], *self.journeys)
        in_journey = self.selected.kind == "step" and len(self.siblings(self.selected)) > 1
        return self.selected is not self.defaults and (len(tops) > 1 or in_journey)

    def remove(self) -> None:
        if not self.can_remove():
            return
        item, order = self.selected, list(self)
        self.note(f"Removed {self.title(item)}")
        siblings = self.siblings(item)
        at = siblings.index(item)
        self._take_out(item)
        left = set(self)
        earlier = (each for each in reversed(order[1 : order.index(item)]) if each in left)
        self.selected = siblings[min(at, len(siblings) - 1)] if siblings else next(earlier, self.first_sent())

    def can_shift(self, by: int) -> bool:
        item = self.selected
        return item is not self.defaults and 0 <= self.siblings(item).index(item) + by < len(
            self.siblings(item)
        )

    def shift(self, by: int) -> None:
        if self.can_shift(by):
            self.note(f"Moved {self.title(self.selected)}")
            siblings = self.siblings(self.selected)
            at = siblings.index(self.selected)
            siblings.insert(at + by, siblings.pop(at))

    def can_move(self, where: Destination) -> bool:
        return self.selected.is_sent or (self.selected.kind == "journey" and where == "journey")

    def move(self, where: Destination, before: Item | None = None) -> None:
        """To the end, unless it is to go before an item that is there."""
        item = self.selected
        if self.can_move(where) and before is not item:
            self.note(f"Moved {self.title(item)}")
            self.put(item, where, before)

    def put(self, item: Item, where: Destination, before: Item | None = None) -> None:
        """Moves it as part of a change that has been noted."""
        siblings = self._list(where)
        if siblings == [item]:
            return
        later = siblings[siblings.index(before) :] if before and before in siblings else []
        self._take_out(item)
        self._insert(item, where, next((siblings.index(each) for each in later if each in siblings), None))

    def note(self, what: str, *keys: tuple[Item, str]) -> None:
        """Before a change of the tree, or of these keys, so that it can be undone."""
        lists = (self.setup, self.requests, self.journeys, *(journey.steps for journey in self.journeys))
        values = [(item, name, (item.parked | item.table).get(name)) for item, name in keys]
        self._history.append(_Before(what, [(each, list(each)) for each in lists], self.selected, values))

    @property
    def last_change(self) -> str:
        return self._history[-1].what if self._history else ""

    def undo(self) -> None:
        """What was typed since stays."""
        if not self._history:
            return
        before = self._history.pop()
        for items, held in before.lists:
            items[:] = held
        for item, name, value in before.values:
            item.table[name] = value
        kinds: Sequence[tuple[ItemKind, list[Item]]] = (
            ("setup", self.setup),
            ("request", self.requests),
            *(("step", journey.steps) for journey in self.journeys),
        )
        for kind, items in kinds:
            for item in items:
                if item.kind != kind:
                    item.become(kind)
        self.selected = before.selected

    def _list(self, where: ItemKind | Item) -> list[Item]:
        if isinstance(where, Item):
            return where.steps
        return {"setup": self.setup, "request": self.requests, "journey": self.journeys}.get(where, [])

    def _take_out(self, item: Item) -> None:
        """A journey goes with its last step."""
        journey = self.journey_of(item)
        self.siblings(item).remove(item)
        if journey and journey is not item and not journey.steps:
            self.journeys.remove(journey)

    def _insert(self, item: Item, where: Destination, at: int | None) -> None:
        self.selected, siblings = item, self._list(where)
        if item.kind != "journey":
            weight = item.table.get("weight")
            item.become(where if where in ("setup", "request") else "step")  # pyright: ignore[reportArgumentType]
            if where == "journey":
                item = Item("journey", {"weight": weight}, [item])
        siblings.insert(len(siblings) if at is None else at, item)

    def _start_of_url(self) -> str:
        """Most requests go to the server that the others go to."""
        if self.defaults.table.get("base_url"):
            return "/"
        urls = (item.table.get("url") or "" for item in (self.selected, *self))
        origins = (re.match(r"\s*((?:\w+://)?[^/?#\s]+)", url) for url in urls)
        return next((f"{origin[1]}/" for origin in origins if origin), "")


@lru_cache(maxsize=4096)
def _weight(value: str | float | None, usual: float) -> float:
    if not isinstance(value, str):
        return usual if value is None else value
    try:
        return parse_quantity(value, "weight") if value.strip() else usual
    except InputError:
        return float("nan")
