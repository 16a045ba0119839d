"""Turns a click on a reply into a capture, and puts what is captured to use."""

import re
from typing import Literal

from ....engine.model.secrecy.names import is_secret_name
from ..fields import CAPTURE, FIELDS, Field
from .field_text import Typed, capture_line, text_of
from .items import Item, ItemTree
from .reply_lines import Capturable, capture_name

CaptureUse = Literal["bearer", "authorization", "header", "cookie"]


def capture(tree: ItemTree, item: Item, value: Capturable) -> str:
    """Returns the name. A plain request cannot capture, so a login moves to set-up, and any other starts a journey."""
    tree.selected = item
    if known := next((name for name, source in item.captures.items() if source == value.source), None):
        return known
    taken = {name for each in tree for name in each.captures}
    name = capture_name(value, item.table.get("url") or "", taken)
    tree.note(f"Captured {name}", (item, "capture"))
    if item.kind == "request":
        tree.put(item, "setup" if _is_credential(name, value.source) else "journey")
    _append(item, CAPTURE, capture_line(name, value.source))
    return name


def use_of(name: str, source: str, value: str) -> CaptureUse | None:
    """How other requests would most likely send it back."""
    kind, _, header = source.partition(":")
    if kind == "cookie":
        return "cookie"
    if not _is_credential(name, source):
        return None
    if re.match(r'"?(Bearer|Token|Basic) ', value, re.IGNORECASE):
        return "authorization"
    return "header" if kind == "header" and header.lower() != "authorization" else "bearer"


def line_for(use: CaptureUse, name: str, source: str) -> str:
    template, own_name = f"{{{{captured {name}}}}}", source.partition(":")[2]
    starts = {"bearer": "Authorization: Bearer ", "authorization": "Authorization: "}
    return (starts.get(use) or own_name + ("=" if use == "cookie" else ": ")) + template


def is_default(tree: ItemTree, name: str) -> bool:
    return any(f"{{{{captured {name}}}}}" in str(value) for value in tree.defaults.table.values())


def send_by_default(tree: ItemTree, use: CaptureUse, name: str, source: str) -> int:
    """It takes the place of what the defaults sent for it. Returns how many items have their own, which wins."""
    defaults, line = tree.defaults, line_for(use, name, source)
    field, rivals = _place_of(use, line)
    key = field.declared.name
    tree.note(f"Made {name} a default", *((defaults, each) for each in (key, *rivals)))
    defaults.table |= dict.fromkeys(rivals)
    defaults.table[key] = Typed("\n".join([*_without(defaults, field, line), line]))
    return len(with_their_own(tree, use, line))


def with_their_own(tree: ItemTree, use: CaptureUse, line: str) -> list[Item]:
    """The measured items that would not take this line from the defaults."""
    field, rivals = _place_of(use, line)
    return [
        item
        for item in tree
        if item.kind in ("request", "step")
        and (any(map(item.table.get, rivals)) or _without(item, field, line) != _lines(item, field))
    ]


def drop_their_own(tree: ItemTree, use: CaptureUse, line: str) -> None:
    field, rivals = _place_of(use, line)
    items, key = with_their_own(tree, use, line), field.declared.name
    tree.note(f"Removed their own {_name_in(line)}", *((item, k) for item in items for k in (key, *rivals)))
    for item in items:
        item.table |= dict.fromkeys(rivals) | {key: Typed("\n".join(_without(item, field, line)))}


def add_user_of(tree: ItemTree, item: Item, name: str) -> None:
    """The next request, which reads what this one made, as at /orders/7 after /orders."""
    tree.selected = item
    tree.add(tree.journey_of(item) or "request")
    if url := (item.table.get("url") or "").partition("?")[0].strip().rstrip("/"):
        tree.selected.table["url"] = Typed(f"{url}/{{{{captured {name}}}}}")


def _place_of(use: CaptureUse, line: str) -> tuple[Field, tuple[str, ...]]:
    """The field that the line goes in, and the other keys that would send the same header."""
    rivals = ("user", "bearer") if line.startswith("Authorization:") else ()
    return FIELDS["request.cookie" if use == "cookie" else "request.headers"], rivals


def _is_credential(name: str, source: str) -> bool:
    # A login's reply may call its token just `access`, as Django REST's does.
    return source.startswith("cookie:") or is_secret_name(name) or name in ("access", "session")


def _append(item: Item, field: Field, line: str) -> None:
    item.table[field.declared.name] = Typed("\n".join([*_lines(item, field), line]))


def _lines(item: Item, field: Field) -> list[str]:
    return [line for line in text_of(item.table.get(field.declared.name), field).split("\n") if line.strip()]


def _without(item: Item, field: Field, line: str) -> list[str]:
    return [each for each in _lines(item, field) if _name_in(each).lower() != _name_in(line).lower()]


def _name_in(line: str) -> str:
    return re.split("[:=]", line)[0].strip()
