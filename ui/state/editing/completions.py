"""The templates that can finish what is being typed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_OPEN = re.compile(r"\{\{ *((?:[A-Za-z][^{}\"\r\n]*)?)\Z")
_REST = re.compile(r"[^{}\"\r\n]*\}\}")
_LOOKED_BACK = 200


class Completion(NamedTuple):
    words: str  # between the braces
    meaning: str
    sample: str = ""  # the end of `words` that is there to be typed over

    @property
    def template(self) -> str:
        return f"{{{{{self.words}}}}}"


@dataclass(frozen=True)
class TemplateScope:
    """The names that a request can use."""

    captured: Mapping[str, str] = field(default_factory=dict)  # each with the item that captures it
    variables: Sequence[str] = ()
    columns: Sequence[str] = ()


_ALWAYS = (
    Completion("counter", "counts up with each request"),
    Completion("random 1 100", "a whole number, all equally likely", "1 100"),
    Completion("zipf 1 1000", "a whole number, low ones most often", "1 1000"),
    Completion("uuid", "a random UUID"),
    Completion("env NAME", "from the environment", "NAME"),
    Completion("secret NAME", "asked for, and never saved", "NAME"),
    Completion("braces", "a plain {{"),
)


def begun_template(before: str) -> str | None:
    """The open template that the text before the cursor ends in, from its braces on."""
    match = _OPEN.search(before[-_LOOKED_BACK:])
    return match[0] if match else None


def rest_of_template(after: str) -> str:
    """What closes it after the cursor, if anything does."""
    match = _REST.match(after[:_LOOKED_BACK])
    return match[0] if match else ""


def completions(begun: str, scope: TemplateScope) -> list[Completion]:
    """The scenario's own names come first. `tok` finds `captured access_token` too."""
    own = (
        *(Completion(f"captured {name}", f"from {item}") for name, item in scope.captured.items()),
        *(Completion(f"data {name}", "a column of the data file") for name in scope.columns),
        *(Completion(f"var {name}", "a variable") for name in scope.variables),
    )
    typed = begun.lstrip("{ ").lower()
    kind, _, name = typed.rpartition(" ")

    def is_inside(each: Completion) -> bool:
        own_kind, _, own_name = each.words.lower().partition(" ")
        return kind in ("", own_kind) and name in own_name

    starting = [each for each in (*own, *_ALWAYS) if each.words.lower().startswith(typed)]
    started = set(starting)
    return starting + [each for each in own if each not in started and is_inside(each)]
