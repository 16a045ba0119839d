"""The requests in a browser's HAR file. Replies' contents are skipped unread."""

import base64
import re
from collections.abc import Iterator
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from ....model.errors import InputError
from ....model.multipart import FormPart, multipart_body
from ....model.scenario.scenario import Request

# These describe the browser's connection, and the engine writes its own.
_NOT_REPLAYED = {"host", "content-length", "transfer-encoding", "connection", "keep-alive", "te", "upgrade"}
# Replayed, these would measure the 304 of a browser's warm cache.
_CONDITIONAL = {"if-none-match", "if-modified-since"}

# Browsers leave an uploaded file's content out.
_EMPTY_UPLOAD = re.compile(r'; filename="[^"]+"\r\n(?>[^\r\n]++\r\n)*+\r\n(?:\r\n)?--')


class _Pair(Struct):
    name: str
    value: str = ""


class _Param(Struct, rename="camel"):
    name: str
    value: str | None = None
    file_name: str | None = None
    content_type: str | None = None


class _Body(Struct, rename="camel"):
    mime_type: str = ""
    text: str | None = None
    params: list[_Param] | None = None
    encoding: str = ""


class _Request(Struct, rename="camel"):
    method: str
    url: str
    headers: list[_Pair] = []
    cookies: list[_Pair] = []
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
        entries = msgspec.json.decode(text, type=_Har, strict=False).log.entries
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{name} is not a whole HAR file: {error}") from error
    for entry in entries:
        request = entry.request
        if request.url.lower().startswith(("http://", "https://")) and request.method != "CONNECT":
            status = entry.response.status if entry.response else None
            yield _replayed(request, name), max(status or 0, 0)


def _replayed(request: _Request, name: str) -> Request:
    pairs = [
        (pair.name, pair.value)
        for pair in request.headers
        if not pair.name.startswith(":") and pair.name.lower() not in _NOT_REPLAYED | _CONDITIONAL
    ]
    by_name = {header.lower(): value for header, value in pairs}
    if request.cookies and "cookie" not in by_name:
        pairs.append(("Cookie", "; ".join(f"{pair.name}={pair.value}" for pair in request.cookies)))
    body = request.post_data or _Body()
    content_type, content = _content(body, by_name.get("content-type", body.mime_type), name)
    if content_type != by_name.get("content-type", ""):
        pairs = [
            *(pair for pair in pairs if pair[0].lower() != "content-type"),
            ("Content-Type", content_type),
        ]
    return Request(
        url=request.url,
        name=" (its upload is empty)" if _EMPTY_UPLOAD.search(content) else "",
        method=request.method.upper(),
        headers=tuple(f"{header}: {value}" for header, value in pairs),
        body=content,
    )


def _content(body: _Body, content_type: str, name: str) -> tuple[str, str]:
    """The type, and the text as from `surrogateescape`."""
    if body.text and body.encoding == "base64":
        try:
            return content_type, base64.b64decode(body.text).decode(errors="surrogateescape")
        except ValueError as error:
            raise InputError(f"{name} holds a body whose base64 is damaged") from error
    if body.text or not body.params:
        return content_type, body.text or ""
    kind = content_type.partition(";")[0].strip()
    if not kind.lower().startswith("multipart/"):
        text = urlencode([(each.name, each.value or "") for each in body.params])
        return content_type or "application/x-www-form-urlencoded", text
    boundary, text = multipart_body(
        [
            FormPart(each.name, each.value or "", each.content_type or "", each.file_name)
            for each in body.params
        ]
    )
    return f"{kind}; boundary={boundary}", text
