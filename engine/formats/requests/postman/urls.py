"""A request's URL, which a collection gives as text or in parts."""

import re
from typing import Any
from urllib.parse import quote

from ..documents import node_of, text_of
from ..listing import split_base
from ..request_parts import RequestParts
from .bodies import enabled
from .variables import REFERENCE, Variables

_PATH_VARIABLE = re.compile(r"(?<=/):([^/.?]+)")


def add_url(url: Any, parts: RequestParts, variables: Variables) -> str:
    """Returns the host as it is written, if a variable in it has no value: a base URL can stand for it."""
    head, path, query = _in_parts(url)
    parts.base = variables.filled(head).strip()
    unknown = head if variables.lacking else ""
    variables.lacking.clear()
    if unknown:
        parts.base = ""
    origin, rest = split_base(parts.base)
    if rest.strip("/") and (not path or "?" in rest):  # the variable held more than a base
        parts.base, whole = origin, rest + variables.filled(path)
    else:
        whole = variables.filled(path)
    values = {
        text_of(each.get("key") or each.get("id")): each for each in enabled(node_of(url).get("variable"))
    }

    def value_of(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        return variables.filled(variables.or_given(found[1], values[found[1]].get("value")))

    path, mark, more = whole.partition("?")
    path = _encoded(_PATH_VARIABLE.sub(value_of, path), '"<>`#')
    parts.path = "/" * (not path.startswith("/")) + path + mark + more
    for key, value in query:
        pair = _encoded(variables.filled(key), "\"#'<>")
        parts.query.append(
            pair if value is None else pair + "=" + _encoded(variables.filled(value), "\"#'<>")
        )
    return unknown


def _in_parts(url: Any) -> tuple[str, str, list[tuple[str, str | None]]]:
    """The base, the path and the query. Postman goes by the parts where there are any."""
    given = node_of(url)
    if not given.get("host"):
        text, _, query = text_of(given.get("raw") if given else url).strip().partition("#")[0].partition("?")
        pairs = (pair.partition("=") for pair in query.split("&") if query)
        return *_cut(text), [(key, value if equals else None) for key, equals, value in pairs]
    host, path = (
        joint.join(text_of(node_of(each).get("value", each)) for each in value)
        if isinstance(value, list)
        else text_of(value).removeprefix("/")
        for joint, value in ((".", given["host"]), ("/", given.get("path")))
    )
    scheme, port = text_of(given.get("protocol")), text_of(given.get("port"))
    text = (
        f"{scheme}://" * bool(scheme) + host + f":{port}" * bool(port) + f"/{path}" * bool(given.get("path"))
    )
    return *_cut(text), [
        (
            _encoded(text_of(each.get("key")), "&="),
            None if each.get("value") is None else _encoded(text_of(each["value"]), "&"),
        )
        for each in enabled(given.get("query"))
    ]


def _cut(url: str) -> tuple[str, str]:
    """In {{baseUrl}}items, the variable ends with the slash."""
    first = REFERENCE.match(url)
    if first and url[first.end() :][:1].isalpha():
        return first[0], url[first.end() :]
    return split_base(url)


def _encoded(text: str, characters: str) -> str:
    return re.sub(f"[{characters}\\x00-\\x1f\\x7f]", lambda found: quote(found[0]), text)
