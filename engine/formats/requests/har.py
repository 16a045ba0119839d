"""The requests in a browser's HAR file. Replies' contents are skipped unread."""

from collections.abc import Iterator
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from ...model.errors import InputError
from ...model.scenario.scenario import Request

# These describe the browser's connection, and the engine writes its own.
_NOT_REPLAYED = {"host", "content-length", "transfer-encoding", "connection", "keep-alive", "te", "upgrade"}
# Replayed, these would measure the 304 of a browser's warm cache.
_CONDITIONAL = {"if-none-match", "if-modified-since"}


class _Pair(Struct):
    name: str
    value: str = ""


class _Body(Struct, rename="camel"):
    mime_type: str = ""
    text: str | None = None
    params: list[_Pair] | None = None


class _Request(Struct, rename="camel"):
    method: str
    url: str
    headers: list[_Pair] = []
    post_data: _Body | None = None


class _Response(Struct):
    status: int | None = None


class _Entry(Struct):
    request: _Request
    response: _Response | None = None


class _Log(Struct):
    entries: list[_Entry]


class _Har(Struct):
    log: _Log


def har_requests(text: str, name: str) -> Iterator[tuple[Request, int]]:
    """Each HTTP request, with the status that it got or 0."""
    try:
        entries = msgspec.json.decode(text, type=_Har).log.entries
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{name} is not a whole HAR file: {error}") from error
    for entry in entries:
        request, body = entry.request, entry.request.post_data or _Body()
        if not request.url.lower().startswith(("http://", "https://")) or request.method == "CONNECT":
            continue
        headers = [
            f"{pair.name}: {pair.value}"
            for pair in request.headers
            if not pair.name.startswith(":") and pair.name.lower() not in _NOT_REPLAYED | _CONDITIONAL
        ]
        if body.mime_type and not any(pair.name.lower() == "content-type" for pair in request.headers):
            headers.append(f"Content-Type: {body.mime_type}")
        content = body.text or urlencode([(pair.name, pair.value) for pair in body.params or ()])
        status = entry.response.status if entry.response else None
        found = Request(url=request.url, method=request.method.upper(), headers=tuple(headers), body=content)
        yield found, max(status or 0, 0)
