"""Checks and lays out JSON that may hold templates. Every value keeps its spelling."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ....engine.model.scenario.syntax.template import FIELD

MOST_DEPTH = 100
JsonPlace = tuple[str | int, ...]  # the keys and indexes that lead to a value

_INDENT = "  "
_STRING = r'"(?>[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf'{_STRING}|\{{\s*\}}|\[\s*\]|[\[\]{{}},:]|[^\s\[\]{{}},:"]+')
_STRING_OR_CONSTANT = re.compile(rf"{_STRING}|(NaN|-?Infinity)")
_REASONS = {
    "Expecting value": "a value belongs here; text needs double quotes",
    "Expecting ',' delimiter": "a comma or a closing bracket is missing",
    "Expecting ':' delimiter": "a colon belongs after the name",
    "Expecting property name": "a name in double quotes belongs here",
    "Unterminated string": "this text has no closing quote",
    "Invalid control character": "close the quote, or write a line break as \\n and a tab as \\t",
    "Invalid \\": "JSON has no such escape; write a backslash as \\\\",
    "Extra data": "the JSON has ended before this",
}


class JsonFault(NamedTuple):
    position: int
    line: int  # from 1
    reason: str


class JsonLine(NamedTuple):
    text: str
    place: JsonPlace | None  # of its text, number or truth value, if it has one
    start: int  # of that value in `text`
    end: int


def looks_like_json(text: str) -> bool:
    return bool(re.match(r"\s*(\[|\{(?!\{))", text))


def json_fault(text: str, *, templates: bool = True) -> JsonFault | None:
    """The first, if there is any. A template counts as the value that it will give."""
    masked = _masked(text) if templates else text

    def fault(position: int, reason: str) -> JsonFault:
        return JsonFault(position, text.count("\n", 0, position) + 1, reason)

    try:
        json.loads(masked, parse_int=str, parse_float=str, parse_constant=_refuse)
    except json.JSONDecodeError as error:
        before = masked[: error.pos].rstrip()
        if error.pos >= len(masked.rstrip()) and not error.msg.startswith("Invalid"):
            return fault(max(len(before) - 1, 0), "the JSON stops here, before its end")
        if masked[error.pos] == "," and error.msg.startswith("Illegal trailing comma"):
            return fault(error.pos, "no comma may follow the last value")
        if masked[error.pos] in "]}" and before.endswith(","):
            return fault(len(before) - 1, "no comma may follow the last value")
        if templates and (field := FIELD.match(text, error.pos)) and field[1].lower() == "uuid":
            return fault(error.pos, "{{uuid}} gives text, so it needs double quotes")
        reasons = (reason for start, reason in _REASONS.items() if error.msg.startswith(start))
        return fault(error.pos, next(reasons, error.msg))
    except ValueError:
        constant = next(match for match in _STRING_OR_CONSTANT.finditer(masked) if match[1])
        return fault(constant.start(), f"JSON has no {constant[1]}")
    except RecursionError:
        return fault(0, "this is nested too deeply to be checked")
    return None


def formatted(text: str, *, templates: bool = True) -> str:
    """The text must have no fault."""
    return "\n".join(line.text for line in json_lines(text, templates=templates))


def json_lines(text: str, *, templates: bool) -> Iterator[JsonLine]:
    """One for each value and closing bracket. The text must have no fault."""
    masked = _masked(text) if templates else text
    path: list[str | int] = []  # in an object, the key is empty until it has been read
    line, value, previous = "", None, ""

    def finished() -> JsonLine:
        return JsonLine(line, *(value or (None, 0, 0)))

    for token in _TOKEN.finditer(masked):
        mark, spelled = token[0], text[token.start() : token.end()]
        if mark in ("]", "}"):
            yield finished()
            path.pop()
            line, value = _INDENT * min(len(path), MOST_DEPTH) + mark, None
        elif mark in ("[", "{", ","):
            line += mark
            yield finished()
            if mark != ",":
                path.append(0 if mark == "[" else "")
            elif isinstance(path[-1], int):
                path[-1] += 1
            line, value = _INDENT * min(len(path), MOST_DEPTH), None
        elif mark == ":":
            line += ": "
        elif path and isinstance(path[-1], str) and previous != ":":
            path[-1] = json.loads(mark)
            line += spelled
        elif mark[0] in "[{":
            line += mark[0] + mark[-1]
        else:
            if mark != "null" and len(path) <= MOST_DEPTH:
                value = (tuple(path), len(line), len(line) + len(spelled))
            line += spelled
        previous = mark
    yield finished()


def _masked(text: str) -> str:
    """As long as the text. Digits are right both inside quotes and outside them."""
    return FIELD.sub(lambda field: ("x" if field[1].lower() == "uuid" else "1") * len(field[0]), text)


def _refuse(constant: str) -> None:
    raise ValueError(constant)
