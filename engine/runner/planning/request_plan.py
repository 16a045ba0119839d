"""Compiles a request for the workers: variables and secrets filled in, values encoded for where they land."""

import base64
import html
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote, quote_plus

from ...load.protocol import RequestPlan, Slot, Text
from ...model import limits
from ...model.errors import InputError
from ...model.scenario import template
from ...model.scenario.address import Url, encode_target, parse_url
from ...model.scenario.scenario import Connection, Request, Value
from ...model.scenario.secrets import secret_value
from ...model.scenario.template import Placeholder
from ...model.scenario.validation import CONTROL, split_header
from ...store.user_files import read_bytes, read_text
from .data_file import OnNote, read_columns

Encode = Callable[[str], str]
Parts = list[bytes | tuple[Placeholder, Encode]]


def _in_url(value: str) -> str:
    return quote(value, safe="")


def _in_header(value: str) -> str:
    return CONTROL.sub(lambda match: quote(match[0]), value)


def _in_cookie(value: str) -> str:
    return _in_header(value).replace(";", "%3B")


def _body_encoding(content_type: str, body: str) -> Encode:
    looks_like_json = re.match(r"\s*(\[|\{(?!\{))", body)
    if "json" in content_type or (looks_like_json and not content_type.startswith("text/")):
        return lambda value: json.dumps(value, ensure_ascii=False)[1:-1]
    if "x-www-form-urlencoded" in content_type:
        return quote_plus
    return html.escape if "xml" in content_type or "html" in content_type else str


class RequestCompiler:
    def __init__(
        self, request: Request, number: int, values: Mapping[str, Value], secrets: Mapping[str, str]
    ) -> None:
        self._request, self._path = request, f"request[{number + 1}]"
        self._values, self._secrets = values, secrets
        self._templated = request.templates is not False
        self.url = self._parse_url()

    def compile(self, connection: Connection, target: int, title: str, on_note: OnNote) -> RequestPlan:
        request = self._request
        headers = self._headers(connection)
        path = self._parts(self.url.target, "url", _in_url, encode_target)
        values = [
            self._parts(value, "headers", _in_cookie if name.lower() == "cookie" else _in_header)
            for name, value in headers
        ]
        body = self._body(
            next((value.lower() for name, value in headers if name.lower() == "content-type"), "")
        )
        fields = [part[0] for parts in (path, *values, body) for part in parts if not isinstance(part, bytes)]
        names = {field.argument for field in fields if field.kind == "data"}
        field = f"{self._path}.data_file"
        if names and not request.data_file:
            raise InputError("{{data …}} needs a data file", field)
        columns = read_columns(Path(request.data_file), names, field, on_note) if names else {}
        return RequestPlan(
            title=title,
            target=target,
            weight=request.weight,
            method=request.method,
            path=_text(path, columns),
            headers=tuple(
                (name, _text(parts, columns)) for (name, _), parts in zip(headers, values, strict=True)
            ),
            body=_text(body, columns),
            expect_status=request.expect_status,
            expect_body=self._constant(request.expect_body, "expect_body").encode(),
            exact_body=request.exact_body,
        )

    def _typed(self, text: str, key: str) -> str:
        """With what counts as typed text filled in: saved-away secrets, and variables."""
        field = f"{self._path}.{key}"
        if self._templated:
            text = template.fill_vars(text, self._values, field)
        return template.substitute(
            text, "secret", lambda name: secret_value("secret", name, self._secrets, field)
        )

    def _environment(self, text: str, key: str, encode: Encode = str) -> str:
        if not self._templated:
            return text
        field = f"{self._path}.{key}"
        if key != "expect_body" and any(each.kind != "env" for each in template.fields_in(text)):
            place = "before a URL's path" if key == "url" else "here"
            raise InputError(f"only {{{{var …}}}} and {{{{env …}}}} can stand {place}", field)
        return template.unescape(text, lambda name: encode(secret_value("env", name, self._secrets, field)))

    def _constant(self, text: str, key: str) -> str:
        return self._environment(self._typed(text, key), key)

    def _parse_url(self) -> Url:
        text = self._typed(self._request.url, "url").strip()
        match = re.match(r"([^/?#]*://)?([^/?#]*@)?([^/?#]*)(.*)", text, re.DOTALL)
        assert match
        scheme, user, host, rest = match.groups("")
        start = self._environment(scheme, "url") + self._environment(user, "url", _in_url)
        start += self._environment(host, "url")
        return parse_url(start + rest, f"{self._path}.url")

    def _headers(self, connection: Connection) -> list[tuple[str, str]]:
        """What was typed, in order, and only what HTTP needs besides."""
        request, field = self._request, f"{self._path}.headers"
        headers = [split_header(self._typed(line, "headers"), field) for line in request.headers]
        headers = [(name, value) for name, value in headers if name.lower() != "content-length"]
        typed = {name.lower() for name, _ in headers}
        if "host" not in typed:
            headers.insert(0, ("Host", self.url.origin.authority))
        if request.bearer:
            headers.append(
                split_header(f"Authorization: Bearer {self._typed(request.bearer, 'bearer')}", field)
            )
        elif "authorization" not in typed and (user := self._constant(request.user, "user") or self.url.user):
            headers.append(("Authorization", f"Basic {base64.b64encode(user.encode()).decode()}"))
        if request.cookie:
            given = [value for name, value in headers if name.lower() == "cookie"]
            cookies = "; ".join([*given, *(self._typed(cookie, "cookie") for cookie in request.cookie)])
            headers = [pair for pair in headers if pair[0].lower() != "cookie"]
            headers.append(split_header(f"Cookie: {cookies}", field))
        if "connection" not in typed and connection.no_keepalive != connection.http10:
            headers.append(("Connection", "close" if connection.no_keepalive else "Keep-Alive"))
        return headers

    def _body(self, content_type: str) -> Parts:
        request, field = self._request, f"{self._path}.body_file"
        if request.body_file and not request.templates:
            return [read_bytes(Path(request.body_file), limits.BODY_BYTES, field)]
        text = (
            read_text(Path(request.body_file), limits.BODY_BYTES, field)
            if request.body_file
            else request.body
        )
        text = self._typed(text, "body")
        return self._parts(text, "body", _body_encoding(content_type, text))

    def _parts(self, text: str, key: str, encode: Encode, literal: Encode = str) -> Parts:
        field = f"{self._path}.{key}"
        parts: Parts = []
        for part in template.parse(text, field) if self._templated else [text]:
            if isinstance(part, str):
                parts.append(literal(part).encode(errors="surrogateescape"))
            elif part.kind in ("env", "secret"):
                value = secret_value(part.kind, part.argument, self._secrets, field)
                parts.append(encode(value).encode(errors="replace"))
            elif part.kind == "var":
                raise InputError("a variable's value cannot name another variable", field)
            else:
                parts.append((part, encode))
        return parts


def _text(parts: Parts, columns: dict[str, list[str]]) -> Text:
    pieces, slots = [b""], []
    for part in parts:
        if isinstance(part, bytes):
            pieces[-1] += part
            continue
        field, encode = part
        if field.kind == "data":
            slots.append(
                Slot("data", values=tuple(encode(value).encode() for value in columns[field.argument]))
            )
        else:
            slots.append(Slot(field.kind, tuple(field.argument.split())))
        pieces.append(b"")
    return Text(tuple(pieces), tuple(slots))
