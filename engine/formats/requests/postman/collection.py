"""The requests of a Postman collection, 2.0 or 2.1. Its scripts are never run."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ....model.errors import InputError
from ....model.secrecy.names import is_secret_name
from ..documents import MOST_DEPTH, Node, list_of, node_of, text_of
from ..holes import Holes
from ..listing import LeftOut, RequestListing, RequestSource, one_line, some_of
from ..request_parts import RequestParts
from .auth import add_auth
from .bodies import add_body, enabled
from .urls import add_url
from .variables import Scope, Variables, scope_of

_WITHOUT_BODY = ("GET", "HEAD", "COPY", "PURGE", "UNLOCK")
_SCRIPTS = {"prerequest": "its pre-request script is not run", "test": "its test script is not run"}


def collection_source(document: Node, path: Path) -> RequestSource:
    collection = node_of(document.get("collection")) or document  # Postman's API wraps it
    if "_postman_variable_scope" in document:
        raise InputError(
            f"{path} is a Postman environment; import the collection, and give these as variables"
        )
    if "item" not in collection:
        raise InputError(f"{path} is a Postman collection of version 1; export it again as version 2.1")
    title = one_line(text_of(node_of(collection.get("info")).get("name")))
    return RequestSource(
        str(path),
        lambda given, _: _Collection(given, path.absolute().parent).listed(collection),
        title,
        has_variables=True,
    )


class _Inherited(NamedTuple):
    names: tuple[str, ...]
    auth: Node
    scope: Scope
    keeps_body: bool


class _Collection:
    def __init__(self, given: Mapping[str, str], folder: Path) -> None:
        self._folder, self._holes, self._listing = folder, Holes(), RequestListing()
        self._variables = Variables(given, self._holes)

    def listed(self, collection: Node) -> RequestListing:
        self._walk(collection, _Inherited((), {}, {}, False))
        listing = self._listing
        listing.variables = self._variables.used | listing.variables
        listing.secrets = self._holes.secrets
        if self._variables.clock_read:
            listing.notes.append("{{$timestamp}} and {{$isoTimestamp}} are fixed at the time of the import.")
        return listing

    def _walk(self, item: Node, outer: _Inherited) -> None:
        if len(outer.names) > MOST_DEPTH:
            raise InputError(f"the collection's folders are nested more than {MOST_DEPTH} levels deep")
        written = item.get("request")
        request = {"url": written} if isinstance(written, str) else node_of(written)
        auth = node_of(request.get("auth")) or node_of(item.get("auth"))
        own = scope_of(item.get("variable"))
        here = _Inherited(
            outer.names,
            outer.auth if auth.get("type") in (None, "inherit") else auth,
            ChainMap(own, outer.scope) if own else outer.scope,  # pyright: ignore[reportArgumentType]
            bool(node_of(item.get("protocolProfileBehavior")).get("disableBodyPruning", outer.keeps_body)),
        )
        name = _name_of(here.names)
        for event in enabled(item.get("event")):
            if _has_code(event.get("script")):
                reason = _SCRIPTS.get(text_of(event.get("listen")), "its script is not run")
                self._listing.scripts.append(LeftOut(name or "the collection", reason))
        if request:
            with self._listing.leaving_out(name):
                self._add(request, here)
        for inner in map(node_of, list_of(item.get("item"))):
            self._walk(inner, here._replace(names=(*here.names, one_line(text_of(inner.get("name"))))))

    def _add(self, request: Node, here: _Inherited) -> None:
        variables = self._variables
        variables.scope, variables.lacking = here.scope, {}
        if not request.get("url"):
            raise InputError("it has no URL")
        parts = RequestParts(_name_of(here.names), "GET")
        unknown_host = add_url(request["url"], parts, variables)
        parts.method = variables.filled(request.get("method")).strip().upper() or "GET"
        for key, value in _headers(request.get("header")):
            if name := variables.filled(key).strip():
                parts.headers.append(
                    f"{name}: {variables.filled(value, secret=is_secret_name(name)).strip()}"
                )
        add_auth(here.auth, parts, variables, self._holes)
        if here.keeps_body or parts.method not in _WITHOUT_BODY:
            add_body(node_of(request.get("body")), parts, variables, self._folder)
        if variables.lacking:
            self._listing.variables |= dict.fromkeys(variables.lacking)
            raise InputError(f"it needs a value for {some_of(list(variables.lacking))}")
        entry = parts.listed(self._holes)
        self._listing.add(replace(entry, host=one_line(unknown_host)) if unknown_host else entry)


def _name_of(names: tuple[str, ...]) -> str:
    """Outer folders give way where it would be too long."""
    shown = [name for name in names if name]
    while len(shown) > 1 and sum(len(name) + 3 for name in shown) > 80:
        del shown[0]
    return " / ".join(shown)


def _has_code(script: Any) -> bool:
    code = script.get("exec") or script.get("src") if isinstance(script, dict) else script
    return any(text_of(line).strip() for line in (code if isinstance(code, list) else [code]))


def _headers(written: Any) -> list[tuple[Any, Any]]:
    if isinstance(written, str):
        lines = (line.partition(":") for line in written.splitlines() if not line.startswith("//"))
        return [(name, value) for name, _, value in lines]
    return [(each.get("key"), each.get("value")) for each in enabled(written)]
