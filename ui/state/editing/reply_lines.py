"""A reply as lines to show, each with what a click on its value would capture."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

from .json_layout import JsonLine, JsonPlace, json_fault, json_lines

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BREAKS = re.compile("[\u2028\u2029\ufdd0\ufdd1]")  # a text box would start a new line at these
_VAGUE = ("id", "uuid", "key", "name", "value", "url", "href")
_WRAPPERS = ("data", "result", "results", "body", "response", "payload", "attributes", "api")
_MOST_NAME_CHARS = 40


class Capturable(NamedTuple):
    source: str  # as `capture` takes it
    words: tuple[str, ...]  # the names that lead to it, the nearest last
    start: int  # of the value in its line
    end: int


class ReplyLine(NamedTuple):
    text: str
    value: Capturable | None = None


def head_lines(head: str) -> list[ReplyLine]:
    status, *fields = _one_line_each(head.rstrip("\n"))
    lines, seen = [ReplyLine(status)], set()
    for line in fields:
        name, _, value = line.partition(": ")
        start, found = len(name) + 2, None
        if name.lower() == "set-cookie":
            if cookie := re.match(r"([^=;\s]+)=([^;]+)", value):
                found = Capturable(f"cookie:{cookie[1]}", (cookie[1],), start, start + cookie.end())
        elif value and name.lower() not in seen:
            found = Capturable(f"header:{name}", (re.sub("(?i)^x-", "", name),), start, len(line))
        seen.add(name.lower())
        lines.append(ReplyLine(line, found))
    return lines


def body_lines(body: str) -> list[ReplyLine]:
    """JSON is laid out. Other text stays as it came, and has nothing to click."""
    body = body.removeprefix("\ufeff")
    if not body.strip() or json_fault(body, templates=False):
        return [ReplyLine(line) for line in _one_line_each(body)]
    escaped = _BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", body)
    lines = list(json_lines(escaped, templates=False))
    # Of a key that stands twice the engine takes the last, and it takes no empty text.
    last = {line.place: line for line in lines}

    def value_in(line: JsonLine) -> Capturable | None:
        text, place, start, end = line
        if place is None or last[place] is not line or text[start:end] == '""':
            return None
        return Capturable(json_path(place), _keys(place), start, end)

    return [ReplyLine(line.text, value_in(line)) for line in lines]


def json_path(place: JsonPlace) -> str:
    return "$" + "".join(map(_selector, place))


def capture_name(value: Capturable, url: str, taken: Collection[str]) -> str:
    """Such as `access_token`; or `order_id`, for an `id` from /orders."""
    *outer, name = [word for word in map(_snake, value.words) if word] or ["value"]
    if name in _VAGUE:
        path = url.split("://")[-1].partition("/")[2].partition("?")[0]
        folders = [_snake(part) for part in path.split("/") if re.fullmatch(r"[A-Za-z_-]{3,}", part)]
        if owner := next((word for word in reversed([*folders, *outer]) if word not in _WRAPPERS), ""):
            name = f"{_singular(owner)}_{name}"
    name = (name if name[0].isalpha() else f"value_{name}")[-_MOST_NAME_CHARS:].lstrip(
        "_0123456789"
    ) or "value"
    numbered = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in numbered if each not in taken)


def _selector(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if _PLAIN_KEY.fullmatch(step):
        return f".{step}"
    quoted = json.dumps(step, ensure_ascii=not step.isprintable())[1:-1]
    return "['" + quoted.replace('\\"', '"').replace("'", "\\'") + "']"


def _keys(place: JsonPlace) -> tuple[str, ...]:
    return tuple(step for step in place if isinstance(step, str))


def _snake(word: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", word).lower()).strip("_")


def _singular(word: str) -> str:
    return re.sub(r"ies$|(?<=ss)es$|(?<![sui])s$", lambda end: "y" * (end[0] == "ies"), word) or word


def _one_line_each(text: str) -> list[str]:
    return _BREAKS.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n").split("\n")
