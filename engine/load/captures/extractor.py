"""Takes named values out of a reply: by JSON path, header, cookie or regular expression."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, Self

import msgspec
from msgspec import Raw

from ...model import limits
from ..replies.reply import Reply
from ..replies.reply_body import decoded
from .cookies import name_and_value

_Finder = Callable[[Reply, bytes], bytes]  # raises _MissingError

_PLAIN_STEP = re.compile(r"\.([A-Za-z_][\w-]*)|\[(0|-?[1-9]\d{0,8})\]", re.ASCII)
# Each reads one level and leaves what is below as text, so a number keeps its spelling.
_object_of = msgspec.json.Decoder(dict[str, Raw]).decode
_array_of = msgspec.json.Decoder(list[Raw]).decode
_string_of = msgspec.json.Decoder(str).decode
_BOM = b"\xef\xbb\xbf"


class NothingCapturedError(Exception):
    """`reason` quotes nothing of the reply."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"nothing captured for {name}: {reason}")
        self.name, self.reason = name, reason


class _MissingError(Exception):
    pass


class Extractor:
    """For one request. Each capture is a name, a kind (`json`, `header`, `cookie`, `regex`) and an expression."""

    def __init__(self, captures: Iterable[tuple[str, str, str]]) -> None:
        captures = list(captures)
        self.needs_body = any(kind in ("json", "regex") for _, kind, _ in captures)
        self._finders = [(name, _FINDERS[kind](expression)) for name, kind, expression in captures]

    def extract(self, reply: Reply, body: bytes) -> dict[str, str]:
        """`body` is as it came, perhaps compressed. Bytes that are not UTF-8 are kept by `surrogateescape`."""
        if self.needs_body:
            body = decoded(reply, body)[: limits.CHECKED_BODY_BYTES]
        values = {}
        for name, find in self._finders:
            try:
                value = find(reply, body)
            except _MissingError as missing:
                raise NothingCapturedError(name, str(missing)) from None
            if not value:
                raise NothingCapturedError(name, "its value is empty")
            if len(value) > limits.CAPTURED_BYTES:
                raise NothingCapturedError(name, f"its value is over {limits.CAPTURED_BYTES // 2**10} KiB")
            values[name] = value.decode(errors="surrogateescape")
        return values


def _header(name: str) -> _Finder:
    lowered = name.lower().encode()

    def find(reply: Reply, body: bytes) -> bytes:
        if values := reply.header(lowered):
            return values[0]
        raise _MissingError(f"the reply has no {name} header")

    return find


def _cookie(name: str) -> _Finder:
    wanted = name.encode()

    def find(reply: Reply, body: bytes) -> bytes:
        for line in reversed(reply.cookies_set()):  # the last one stands
            found, value = name_and_value(line)
            if found == wanted:
                return value
        raise _MissingError(f"the reply sets no cookie {name}")

    return find


def _regex(pattern: str) -> _Finder:
    search = re.compile(pattern).search

    def find(reply: Reply, body: bytes) -> bytes:
        if not (match := search(body.decode(errors="surrogateescape"))):
            raise _MissingError(f"the pattern matches nothing in {_searched(body)}")
        groups = match.groups() or (match[0],)
        return next((group for group in groups if group is not None), "").encode(errors="surrogateescape")

    return find


def _json(path: str) -> _Finder:
    plain = path.startswith(("$.", "$["))
    pick = _plain_path(path) if plain and not _PLAIN_STEP.sub("", path[1:]) else _any_path(path)

    def find(reply: Reply, body: bytes) -> bytes:
        try:
            value = pick(body.removeprefix(_BOM))
        except RecursionError:
            raise _MissingError("the body is nested too deeply") from None
        except (ValueError, msgspec.DecodeError):
            raise _MissingError(f"{_searched(body)} is not JSON" if body else "the body is empty") from None
        if value is None:
            raise _MissingError(f"{path} is null or not in the body")
        return value

    return find


def _plain_path(path: str) -> Callable[[bytes], bytes | None]:
    """Names and indexes only, which is most paths, at a tenth of the library's cost."""
    steps: list[tuple[Any, str | int]] = [
        (_object_of, name) if name else (_array_of, int(index)) for name, index in _PLAIN_STEP.findall(path)
    ]

    def pick(body: bytes) -> bytes | None:
        part: Any = body
        try:
            for level_of, key in steps:
                part = level_of(part)[key]
        except (LookupError, msgspec.ValidationError):
            msgspec.json.decode(body, type=Raw)  # it may be no JSON at all
            return None
        text = bytes(part)
        if text[0] == 0x22:
            return _string_of(text).encode()
        if text[0] in b"[{":
            return msgspec.json.format(text, indent=-1)
        return None if text == b"null" else text

    return pick


class _Spelt(float):
    """A number that remembers how it was written: 1.10 may be a version, and a float has only 17 digits."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _any_path(path: str) -> Callable[[bytes], bytes | None]:
    import jsonpath  # it takes as long as the rest of a worker

    query, decode = jsonpath.compile(path), msgspec.json.Decoder(float_hook=_Spelt).decode

    def pick(body: bytes) -> bytes | None:
        value = decode(body)
        try:
            # The library would parse a string as a document.
            match = query.match(body.decode() if isinstance(value, str) else value)
        except jsonpath.JSONPathTypeError:
            return None
        if match is None or match.obj is None:
            return None
        if isinstance(match.obj, str | _Spelt):
            return (match.obj if isinstance(match.obj, str) else match.obj.text).encode()
        return json.dumps(match.obj, ensure_ascii=False, separators=(",", ":")).encode()

    return pick


def _searched(body: bytes) -> str:
    whole = len(body) < limits.CHECKED_BODY_BYTES
    return "the body" if whole else f"the first {limits.CHECKED_BODY_BYTES // 2**20} MiB of the body"


_FINDERS: dict[str, Callable[[str], _Finder]] = {
    "json": _json,
    "header": _header,
    "cookie": _cookie,
    "regex": _regex,
}
