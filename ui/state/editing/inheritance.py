"""What an item takes from the defaults, by the engine's own rules."""

from typing import Any, NamedTuple

from ....engine.model.errors import InputError
from ....engine.model.scenario.effective import captured_in, measured_requests
from ....engine.model.scenario.keys import keys_of
from ....engine.model.scenario.scenario import Request
from ....engine.model.scenario.syntax.template import FIELD
from ....engine.model.scenario.tables import Table, from_data
from ..fields import FIELDS
from .field_text import read_table, text_of
from .items import Item, ItemTree

_HIDDEN = "••••••"


class Inherited(NamedTuple):
    taken: str = ""  # as the field would show it
    waiting: str = ""  # left out, since it needs a value that is not captured by then
    declined: bool = False  # the item says that it has none


def inherited_by(item: Item, tree: ItemTree) -> dict[str, Inherited]:
    """By key, for those of which the defaults have something to say."""
    if not item.is_sent or not any(tree.defaults.table.values()):
        return {}
    defaults, own, known = _readable(tree.defaults), _readable(item), tree.captured_for(item)
    given = {name for name, value in own.items() if value not in ("", [])}
    unknown = {name for value in defaults.values() for name in captured_in(_lines(value))} - known.keys()
    now, later = (_sent(defaults, own, names) for names in ({*known}, {*known, *unknown}))
    found = {}
    for name, key in keys_of(Request).items():
        if name not in defaults or not item.takes(name):
            continue
        taken, whole = getattr(now, key.attribute), getattr(later, key.attribute)
        if name == "headers":
            mine = len(own.get(name, ()))
            taken, whole = taken[: len(taken) - mine], whole[: len(whole) - mine]
        elif name in given:
            continue
        if name in own and name not in given:
            found[name] = Inherited(declined=True)
        elif key.is_list and key.holds_text:
            waiting = [line for line in whole if line not in taken]
            found[name] = Inherited("\n".join(taken), "\n".join(waiting))
        elif whole != key.default:
            text = _shown(tree.defaults.table[name], name)
            found[name] = Inherited(text) if taken != key.default else Inherited(waiting=text)
    return {name: each for name, each in found.items() if any(each)}


def _sent(defaults: Table, own: Table, captured: set[str]) -> Request:
    setup = [{"url": "", "capture": dict.fromkeys(captured, "$")}]
    scenario = from_data({"defaults": defaults, "setup": setup, "request": [{"url": ""} | own]})
    return measured_requests(scenario)[0].request


def _readable(item: Item) -> Table:
    """The keys of a request that it has, less those that cannot be read yet."""
    found = {}
    for name in item.table.keys() & keys_of(Request).keys():
        try:
            one = read_table({name: item.table[name]}, "request", "")
            from_data({"request": [{"url": ""} | one]})
        except InputError:
            continue
        found |= one
    return found


def _lines(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _shown(value: Any, name: str) -> str:
    field = FIELDS[f"request.{name}"]
    if isinstance(value, bool):
        return "on" if value else "off"
    text = text_of(value, field)
    return _HIDDEN if field.kind == "secret" and not FIELD.fullmatch(text) else text
