"""A text that a schema's `pattern` matches. The pattern is only parsed: running it could take for ever."""

import re._parser as parser  # pyright: ignore[reportMissingImports]
import string
import warnings
from typing import Any

_MOST_CHARS = 1000
_CANDIDATES = "a1A" + string.ascii_letters + string.digits + "_-. " + string.punctuation
_CLASSES = {
    "DIGIT": string.digits,
    "WORD": string.ascii_letters + string.digits + "_",
    "SPACE": string.whitespace,
}


def text_matching(pattern: str, least_chars: int = 0) -> str | None:
    """None if it cannot be read. Lookarounds are passed over."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = parser.parse(_as_python(pattern[:_MOST_CHARS]))
        shortest = _Writer(0).text(tree)
        return _Writer(max(least_chars, 1) - len(shortest)).text(tree)
    except (parser.error, OverflowError, RecursionError, ValueError):
        return None


def _as_python(pattern: str) -> str:
    """From ECMA-262's syntax."""
    for theirs, ours in (("(?<=", "(?="), ("(?<!", "(?!"), ("(?<", "(?P<"), (r"\p{L}", "a"), (r"\p{N}", "1")):
        pattern = pattern.replace(theirs, ours)
    return pattern


class _Writer:
    def __init__(self, spare: int) -> None:
        self._spare = max(spare, 0)  # characters to add, where a repeat allows it
        self._groups: dict[int, str] = {}

    def text(self, tree: Any) -> str:
        text = ""
        for code, argument in tree:
            text += self._piece(code.name, argument)
            if len(text) > _MOST_CHARS:
                raise OverflowError
        return text

    def _piece(self, kind: str, argument: Any) -> str:
        match kind:
            case "LITERAL":
                return chr(argument)
            case "ANY" | "NOT_LITERAL":
                return "b" if argument == ord("a") else "a"
            case "IN":
                fitting = (c for c in _CANDIDATES if _is_in(c, argument))
                first = argument[0][1]
                return next(fitting, None) or chr(first[0] if isinstance(first, tuple) else first or 233)
            case "BRANCH":
                return self.text(argument[1][0])
            case "SUBPATTERN":
                self._groups[argument[0]] = text = self.text(argument[3])
                return text
            case "GROUPREF":
                return self._groups.get(argument, "")
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, repeated = argument
                spare, self._spare = self._spare, 0
                unit = self.text(repeated)
                more = min(most - least, -(-spare // len(unit))) if unit else 0
                self._spare = max(spare - more * len(unit), 0)
                if (least + more) * len(unit) > _MOST_CHARS:
                    raise OverflowError
                return unit * (least + more)
            case _:
                return ""


def _is_in(character: str, members: Any) -> bool:
    def holds(kind: str, argument: Any) -> bool:
        if kind == "CATEGORY":
            return (character in _CLASSES[argument.name.rpartition("_")[2]]) != ("_NOT_" in argument.name)
        if kind == "RANGE":
            return argument[0] <= ord(character) <= argument[1]
        return kind == "LITERAL" and argument == ord(character)

    return any(holds(code.name, argument) for code, argument in members) != (members[0][0].name == "NEGATE")
