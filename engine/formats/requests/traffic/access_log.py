"""The requests in an access log of nginx or Apache: any format that has "$request" $status, or JSON lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec

from ....model.scenario.scenario import Request
from ...results.reading.result_file import ResultFile
from ..listing import LeftOut, ListedRequest, RequestListing, RequestSource
from .grouping import Traffic

# Both servers escape a quote, so no client can make a second request out of its name or its Referer.
_REQUEST = re.compile(r'"(?<!\\")(?!CONNECT )([A-Z]{3,10}) (/(?>[^"\\]++|\\.)*+)" +(?:[a-z]+=)?(\d{3})\b')
# Most lines are this simple, and are read many at a time. Any other matches too, with empty groups.
_PLAIN_LINE = re.compile(r'(?>[^"\\\n]*+"([A-Z]++) (/[^ "\\\n]{0,8192}+) HTTP/[\d.]++" (\d)\d\d\b)?+.*+\n')
_ANY_REQUEST = re.compile(r'(?<!")"[A-Z]{3,10} [^"\n]{1,9000} HTTP/[\d.]+" +(?:[a-z]+=)?\d{3}\b')
_METHOD = re.compile("(?!CONNECT)[A-Z]{3,10}")
_ESCAPE = re.compile(r"\\(?:x([\dA-Fa-f]{2})|(.))")
_ESCAPED = {"b": "\b", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_MOST_METHODS = 30
_MOST_TARGET_CHARS = 16_384  # twice what either server accepts by default
_HEAD_LINES = 200

_Hit = tuple[str, str, str]  # method, target, status


class _JsonLine(msgspec.Struct):
    """Under the names of nginx's variables."""

    request: Any = None
    request_method: str = ""
    method: str = ""
    request_uri: str = ""
    uri: str = ""
    args: str = ""
    status: int | str = ""


_JSON_LINE = msgspec.json.Decoder(_JsonLine)


def starts_like_log(head: str) -> bool:
    lines = head.split("\n", _HEAD_LINES)[:_HEAD_LINES]
    return any(_in_json(line) if line.startswith("{") else _ANY_REQUEST.search(line) for line in lines)


def log_source(file: ResultFile) -> RequestSource:
    traffic, methods = Traffic(), dict[str, str]()
    number = unread = first_unread = 0
    is_cut = False
    for piece in file.pieces():
        hits, lines = _PLAIN_LINE.findall(piece.removesuffix("\n") + "\n"), []
        for place in [place for place, hit in enumerate(hits) if hit[0] not in methods]:
            lines = lines or piece.split("\n")
            line = lines[place]
            hit = _in_json(line) if line.startswith("{") else _in_text(line)
            if (
                hit
                and len(hit[1]) <= _MOST_TARGET_CHARS
                and (hit[0] in methods or len(methods) < _MOST_METHODS)
            ):
                hits[place], methods[hit[0]] = hit, hit[0]
                continue
            hits[place] = None
            if line.strip() and not line.startswith("#"):
                unread, first_unread = unread + 1, first_unread or number + place + 1
                is_cut = place == len(lines) - 1
        number += len(hits)
        if columns := list(zip(*filter(None, hits), strict=True)):
            traffic.add(list(map(methods.get, columns[0])), columns[1], list(map("4".__gt__, columns[2])))
    if not traffic.total:
        raise file.problem("holds no request for a path")
    listing = traffic.listed(lambda method, _: ListedRequest(Request(method=method)))
    listing.left_out += _unread(unread, first_unread, is_cut)
    _add_notes(listing, traffic)
    return RequestSource(str(file.path), lambda *_: listing)


def _in_text(line: str) -> _Hit | None:
    if not (found := _REQUEST.search(line)):
        return None
    method, target, status = found.groups()
    target = _without_protocol(target)
    return method, _ESCAPE.sub(_unescaped, target) if "\\" in target else target, status


def _without_protocol(text: str) -> str:
    target, space, protocol = text.rpartition(" ")
    return target if space and protocol.startswith("HTTP/") else text


def _in_json(line: str) -> _Hit | None:
    with suppress(msgspec.MsgspecError, RecursionError):
        read = _JSON_LINE.decode(line)
        method, target = read.request_method or read.method, read.request_uri
        if isinstance(read.request, str) and " " in read.request:
            method, _, target = read.request.partition(" ")
        elif not target:
            target = read.uri + f"?{read.args}" * (read.args not in ("", "-") and "?" not in read.uri)
        if _METHOD.fullmatch(method) and target.startswith("/"):
            return method, _without_protocol(target), str(read.status)
    return None


def _unescaped(escape: re.Match[str]) -> str:
    """A byte that is not ASCII is percent-encoded, as in any URL that Loadlens sends."""
    if not escape[1]:
        return _ESCAPED.get(escape[2], escape[2])
    byte = bytes.fromhex(escape[1])
    return byte.decode() if byte.isascii() else quote(byte)


def _unread(count: int, first: int, is_cut: bool) -> Iterator[LeftOut]:
    if others := count - is_cut:
        lines = f"line {first:,}" + f" and {others - 1:,} more" * (others > 1)
        yield LeftOut(lines, "no request for a path, as with a scanner's noise or a server's message")
    if is_cut:
        yield LeftOut("the last line", "it is cut short")


def _add_notes(listing: RequestListing, traffic: Traffic) -> None:
    if traffic.failed:
        listing.notes.append(
            f"{traffic.failed:,} of the {traffic.total:,} requests got a status of 400 or more. They are "
            "kept, and count as errors if they get one again."
        )
    if any(entry.request.method in ("POST", "PUT", "PATCH") for entry in listing.entries):
        listing.notes.append("A log holds no bodies, so writes that you take are sent without one.")
