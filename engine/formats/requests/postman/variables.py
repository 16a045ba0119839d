"""Postman's `{{name}}`: from the user, the collection or its folders."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ....model.errors import InputError
from ....model.secrecy.names import is_secret_name, is_switch
from ..documents import Node, list_of, node_of, text_of
from ..holes import Holes
from ..listing import TooMuch, one_line

Scope = Mapping[str, Node]

REFERENCE = re.compile(r"\{\{([^{}]*)\}\}")
_MOST_NESTING = 19  # as in Postman
_MOST_GROWTH_CHARS = 2**20
_MOST_WORK = 64 * 2**20  # characters, and a price for each variable
_WORK_PER_VARIABLE = 50
_DYNAMIC = {"$guid": "{{uuid}}", "$randomUUID": "{{uuid}}", "$randomInt": "{{random 0 1000}}"}
# Postman sends what it cannot fill as it is. These are no variables that someone forgot to give.
_NO_NAME = re.compile(
    r"\s*(?:(?:env|secret|var|data|file|captured|path)\s.*)?|.*[^\w$.:@ -].*|.{100,}", re.DOTALL
)


def scope_of(declared: Any) -> dict[str, Node]:
    """An empty value counts as none: it holds a place for what a script or an environment sets."""
    return {
        text_of(each.get("key") or each.get("id")): each
        for each in map(node_of, list_of(declared))
        if not each.get("disabled") and text_of(each.get("value"))
    }


class Variables:
    def __init__(self, given: Mapping[str, str], holes: Holes) -> None:
        self.used: dict[str, str | None] = {}
        self.lacking: dict[str, None] = {}  # for the request at hand
        self.scope: Scope = {}
        self.clock_read = False
        self._given, self._holes = given, holes
        self._work = 0

    def filled(self, value: Any, *, secret: bool = False) -> str:
        """With `secret`, a variable that has no value becomes a secret to fill."""
        return self._filled(text_of(value), secret, 0)

    def or_given(self, name: str, value: Any) -> Any:
        """A path's `:name` has a value of its own, which the user can replace or has to give."""
        if name in self._given or not text_of(value):
            return f"{{{{{name}}}}}"
        self.used.setdefault(name, one_line(text_of(value)))
        return value

    def _filled(self, text: str, secret: bool, depth: int) -> str:
        grown = 0

        def value_of(reference: re.Match[str]) -> str:
            nonlocal grown
            value = self._value(reference[1], secret, depth)
            grown += len(value or "")
            self._work += len(value or "") + _WORK_PER_VARIABLE
            if self._work > _MOST_WORK:
                raise TooMuch(f"the collection's variables expand to more than {_MOST_WORK // 2**20} MiB")
            if grown > _MOST_GROWTH_CHARS:
                raise InputError(f"its variables expand to more than {_MOST_GROWTH_CHARS // 2**20} MiB")
            return reference[0] if value is None else value

        once = REFERENCE.sub(value_of, text)
        if re.search(r"\{\{[^{}]*\{\{", text) and once != text and depth < _MOST_NESTING:
            return self._filled(
                once, secret, depth + 1
            )  # a name that is made of another, as {{url-{{stage}}}}
        return once

    def _value(self, name: str, secret: bool, depth: int) -> str | None:
        if depth > _MOST_NESTING:
            raise InputError(f"its variable {one_line(name)} is defined by itself")
        declared = self.scope.get(name, {})
        own = text_of(declared.get("value"))
        is_secret = (is_secret_name(name) and not (own and is_switch(own))) or declared.get(
            "type"
        ) == "secret"
        if name not in self._given and not own:
            return self._undeclared(name, secret or is_secret)
        self.used.setdefault(name, "" if is_secret else one_line(own))
        if name in self._given:
            value = self._holes.typed(self._given[name])
        else:
            value = self._filled(own, secret, depth + 1)
        return self._holes.secret(name, value) if is_secret and value else value

    def _undeclared(self, name: str, secret: bool) -> str | None:
        if name in _DYNAMIC:
            return self._holes.template(_DYNAMIC[name])
        if name in ("$timestamp", "$isoTimestamp"):
            self.clock_read, now = True, datetime.now(UTC)
            iso = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            return iso if name == "$isoTimestamp" else str(int(now.timestamp()))
        if _NO_NAME.fullmatch(name):
            return None
        self.used.setdefault(name, "")
        if secret:
            return self._holes.secret(name)
        self.lacking[name] = None
        return None
