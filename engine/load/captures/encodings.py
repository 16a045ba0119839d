"""Encodes a captured value for where it lands, so that whatever a server sent stays one value there."""

import html
import re
from collections.abc import Callable
from urllib.parse import quote_from_bytes

import msgspec

Encoder = Callable[[str], bytes]

_is_unreserved = re.compile(r"[A-Za-z0-9_.~-]*").fullmatch
# Space at either end would be lost in HTTP/1, and is an error in HTTP/2.
_NOT_IN_HEADER = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]|\A[ \t]|[ \t]\Z")
_NOT_IN_COOKIE = re.compile(_NOT_IN_HEADER.pattern + b"|;")


def _text(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def _query(value: str) -> bytes:
    return (value if _is_unreserved(value) else quote_from_bytes(_text(value), safe="")).encode()


def _path(value: str) -> bytes:
    # Servers resolve a segment of dots even when it is written %2E, so only encoding it twice keeps it in place.
    return b"%252E" * len(value) if value in (".", "..") else _query(value)


def _form(value: str) -> bytes:
    return _query(value).replace(b"%20", b"+")


def _percent(match: re.Match[bytes]) -> bytes:
    return b"%%%02X" % match[0][0]


def _quoted(value: str) -> bytes:
    """JSON is UTF-8, so other bytes cannot be kept."""
    return msgspec.json.encode(value if value.isascii() else _text(value).decode(errors="replace"))


def _json_value(value: str) -> bytes:
    """Outside quotes: as it is if it is one JSON value, such as a number or an object, and else as a string."""
    try:
        text = value.encode()
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return _quoted(value)
    return _quoted(value) if text.lstrip().startswith(b'"') else text


ENCODERS: dict[str, Encoder] = {
    "path": _path,
    "query": _query,
    "header": lambda value: _NOT_IN_HEADER.sub(_percent, _text(value)),
    "cookie": lambda value: _NOT_IN_COOKIE.sub(_percent, _text(value)),
    "json_string": lambda value: _quoted(value)[1:-1],
    "json_value": _json_value,
    "form": _form,
    "xml": lambda value: _text(html.escape(value)),
    "text": _text,
}
