"""An operation's authentication, as secrets for the user to fill."""

from typing import Any

from ....model.errors import InputError
from ..documents import Node, list_of, node_of, text_of
from ..holes import Holes
from ..listing import one_line
from ..request_parts import RequestParts
from .references import References


class Security:
    def __init__(self, document: Node, references: References, holes: Holes) -> None:
        declared = node_of(document.get("components")).get("securitySchemes") or document.get(
            "securityDefinitions"
        )
        self._schemes, self._references, self._holes = node_of(declared), references, holes
        self.undeclared: dict[str, None] = {}
        self._overall = document.get("security")
        self._several_bearers = sum(_kind(node_of(each)) == "bearer" for each in self._schemes.values()) > 1

    def apply(self, operation: Node, parts: RequestParts) -> None:
        """The first of its alternatives that can be sent. An empty one says that it needs none."""
        alternatives = [node_of(each) for each in list_of(operation.get("security", self._overall))]
        if not all(alternatives) or not alternatives:
            return
        self.undeclared |= {name: None for each in alternatives for name in each if name not in self._schemes}
        kinds = [{n: _kind(self._scheme(n)) for n in each if n in self._schemes} for each in alternatives]
        usable = next((each for each in kinds if set(each.values()) <= {"bearer", "basic", "apikey"}), None)
        if usable is None:
            raise InputError(
                f"its authentication, {one_line(' and '.join(kinds[0].values()))}, cannot be sent"
            )
        for name, kind in usable.items():
            if kind == "apikey":
                self._add_key(self._scheme(name), parts)
            elif kind == "basic":
                parts.bearer, parts.user = (
                    "",
                    f"{self._holes.secret('user')}:{self._holes.secret('password')}",
                )
            else:
                parts.user, parts.bearer = "", self._holes.secret(name if self._several_bearers else "token")

    def _scheme(self, name: str) -> Node:
        return self._references.followed(self._schemes[name])

    def _add_key(self, scheme: Node, parts: RequestParts) -> None:
        name, place = text_of(scheme.get("name")), scheme.get("in")
        key = self._holes.secret(name)
        if place == "query":
            parts.add_query(name, key)
        elif place == "cookie":
            parts.cookies.append(f"{name}={key}")
        else:
            parts.set_header(name, key)


def _kind(scheme: Node) -> str:
    kind: Any = scheme.get("scheme") if scheme.get("type") == "http" else scheme.get("type")
    kind = text_of(kind).lower()
    return "bearer" if kind in ("oauth2", "openidconnect", "jwt") else kind or "unknown"
