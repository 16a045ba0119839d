"""How a parameter's value is written, by its `style` or Swagger 2's `collectionFormat`."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from ..documents import Node, text_of

_SEPARATORS = {
    **dict.fromkeys(("spaceDelimited", "ssv"), " "),
    **dict.fromkeys(("pipeDelimited", "pipes"), "|"),
    "tsv": "\t",
}


def named_values(name: str, value: Any, parameter: Node) -> list[tuple[str, str]]:
    """For a query, a form or cookies. Nothing is encoded yet."""
    style = text_of(parameter.get("collectionFormat") or parameter.get("style") or "form")
    if style == "deepObject":
        return _bracketed(name, value)
    if not parameter.get("explode", style in ("form", "multi")):
        return [(name, _SEPARATORS.get(style, ",").join(_items(value)))]
    if isinstance(value, dict):
        return [(key, text) for key, item in value.items() for text in _items(item, whole_objects=True)]
    return [(name, text) for text in _items(value)]


def in_path(name: str, value: Any, parameter: Node) -> str:
    style, explode = parameter.get("style"), parameter.get("explode") is True
    if style == "matrix":
        pairs = named_values(name, value, {"explode": explode})
        return "".join(f";{_encoded(key)}={quote(text, safe=',')}" for key, text in pairs)
    if style == "label":
        return "." + _joined(value, "." if explode else ",", explode, _encoded)
    return _joined(value, quote(_separator(parameter), safe=","), explode, _encoded)


def in_header(value: Any, parameter: Node) -> str:
    return _joined(value, _separator(parameter), parameter.get("explode") is True, str)


def _separator(parameter: Node) -> str:
    return _SEPARATORS.get(text_of(parameter.get("collectionFormat")), ",")


def _encoded(text: str) -> str:
    return quote(text, safe="")


def _joined(value: Any, separator: str, explode: bool, encode: Callable[[str], str]) -> str:
    if explode and isinstance(value, dict):
        return separator.join(f"{encode(key)}={encode(text_of(item))}" for key, item in value.items())
    return separator.join(map(encode, _items(value)))


def _items(value: Any, *, whole_objects: bool = False) -> list[str]:
    if isinstance(value, dict) and not whole_objects:
        return [text for key, item in value.items() for text in (key, text_of(item))]
    return [text_of(item) for item in (value if isinstance(value, list) else [value])]


def _bracketed(name: str, value: Any) -> list[tuple[str, str]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [pair for key, item in items for pair in _bracketed(f"{name}[{key}]", item)]
    return [(name, text_of(value))]
