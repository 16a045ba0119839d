"""Compiles a request for the workers: variables and secrets filled in, values encoded for where they land."""

import base64
import html
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote, quote_plus

from ...load.captures.encodings import ENCODERS
from ...load.protocol import CapturePlan, Encoding, RequestPlan, Slot, Text
from ...model import limits
from ...model.errors import InputError
from ...model.multipart import FormPart, boundary_for, part_head, upload_type
from ...model.scenario.effective import EffectiveRequest, captures_of
from ...model.scenario.scenario import Connection, JourneyStep, SetupStep, Value
from ...model.scenario.secrets import secret_value
from ...model.scenario.syntax import template
from ...model.scenario.syntax.address import Url, encode_target, parse_url
from ...model.scenario.syntax.capture import parse_capture
from ...model.scenario.syntax.form import parse_form_field
from ...model.scenario.syntax.header import CONTROL, split_header
from ...model.scenario.syntax.json_body import ends_in_string, fits_string
from ...model.scenario.syntax.template import Placeholder
from ...model.secrecy.names import is_secret_name
from ...store.user_files import read_bytes, read_text
from .data_columns import DataColumns
from .data_file import OnNote
from .path_groups import paths_in

Parts = list[bytes | tuple[Placeholder, Encoding]]


def _in_url(value: str) -> str:
    return quote(value, safe="")


def _in_header(value: str) -> str:
    return CONTROL.sub(lambda match: quote(match[0]), value)


# For values of a data file or the environment. They are the user's own, so `..` and outer spaces are meant.
_ENCODERS: dict[Encoding, Callable[[str], str]] = {
    "text": str,
    "path": _in_url,
    "query": _in_url,
    "header": _in_header,
    "cookie": lambda value: _in_header(value).replace(";", "%3B"),
    "json_string": lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
    "json_value": lambda value: ENCODERS["json_value"](value).decode(),
    "form": quote_plus,
    "xml": html.escape,
}


def _body_encoding(content_type: str, body: str) -> Encoding:
    looks_like_json = re.match(r"\s*(\[|\{(?!\{))", body)
    if "json" in content_type or (looks_like_json and not content_type.startswith("text/")):
        return "json_value"
    if "x-www-form-urlencoded" in content_type:
        return "form"
    return "xml" if "xml" in content_type or "html" in content_type else "text"


def _after(literal: str, encoding: Encoding) -> Encoding:
    """Where a value lands that follows this text."""
    if encoding in ("json_value", "json_string"):
        return "json_string" if ends_in_string(literal, encoding == "json_string") else "json_value"
    return "query" if encoding == "path" and "?" in literal else encoding


class RequestCompiler:
    def __init__(
        self,
        effective: EffectiveRequest,
        values: Mapping[str, Value],
        secrets: Mapping[str, str],
        uploads: dict[Path, bytes] | None = None,
        data: DataColumns | None = None,
        captured_secrets: Collection[str] = (),
    ) -> None:
        """`uploads` and `data` keep files, so that each is read once however many requests send it."""
        self._data, self._captured_secrets = data or DataColumns(), captured_secrets
        self._effective, self._request, self._path = effective, effective.request, effective.field
        self._uploads = {} if uploads is None else uploads
        self._values, self._secrets = values, secrets
        self._templated = self._request.templates is not False
        self.url = self._parse_url()

    def compile(self, connection: Connection, target: int, title: str, on_note: OnNote) -> RequestPlan:
        request = self._request
        headers = self._headers(connection)
        path = self._parts(self.url.target, "url", "path", encode_target)
        content_type = next((value for name, value in headers if name.lower() == "content-type"), "")
        if request.form:
            content_type, body = self._form(content_type)
        else:
            body = self._body(content_type.lower())
        if request.form or request.json:
            headers = [pair for pair in headers if pair[0].lower() != "content-type"]
            headers.append(("Content-Type", content_type or "application/json"))
        values = [
            self._parts(value, "headers", "cookie" if name.lower() == "cookie" else "header")
            for name, value in headers
        ]
        fields = [part[0] for parts in (path, *values, body) for part in parts if not isinstance(part, bytes)]
        names = {field.argument for field in fields if field.kind == "data"}
        field = f"{self._path}.data_file"
        if names and not request.data_file:
            raise InputError("{{data …}} needs a data file", field)
        columns = self._data.read(Path(request.data_file), names, field, on_note) if names else {}
        groups = {each.argument for each in fields if each.kind == "path"}
        paths = {group: paths_in(Path(request.data_file), group, field) for group in groups}
        text = partial(_text, self._data, columns, paths)
        return RequestPlan(
            title=title,
            target=target,
            weight=request.weight,
            method=request.method,
            path=text(path),
            headers=tuple((name, text(parts)) for (name, _), parts in zip(headers, values, strict=True)),
            body=text(body),
            expect_status=request.expect_status,
            expect_body=self._constant(request.expect_body, "expect_body").encode(),
            exact_body=request.exact_body,
            listen_s=request.listen_s,
            captures=tuple(self._captures()),
            think_s=request.think_s if isinstance(request, JourneyStep) else (0.0, 0.0),
            every_s=request.every_s if isinstance(request, SetupStep) else None,
        )

    def _typed(self, text: str, key: str) -> str:
        """With what counts as typed text filled in: saved-away secrets, and variables."""
        field = f"{self._path}.{key}"
        if self._templated:
            text = template.fill_vars(text, self._values, field)
        return template.substitute(
            text, "secret", lambda name: secret_value("secret", name, self._secrets, field)
        )

    def _environment(self, text: str, key: str, encode: Callable[[str], str] = str) -> str:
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
        if request.json:
            return self._parts(self._typed_json(request.json), "json", "json_value")
        if request.body_file and not request.templates:
            return [read_bytes(Path(request.body_file), limits.BODY_BYTES, field)]
        text = (
            read_text(Path(request.body_file), limits.BODY_BYTES, field)
            if request.body_file
            else request.body
        )
        text = self._typed(text, "body")
        return self._parts(text, "body", _body_encoding(content_type, text))

    def _typed_json(self, text: str) -> str:
        """Within a string, a variable or a secret that would break the JSON is escaped."""
        position, inside = 0, False

        def filled(match: re.Match[str]) -> str:
            nonlocal position, inside
            position, inside = match.end(), ends_in_string(text[position : match.start()], inside)
            value = self._typed(match[0], "json")
            # A secret that was taken out of this very text is escaped already.
            as_it_is = (
                not inside or value == match[0] or (match[1].lower() == "secret" and fits_string(value))
            )
            return value if as_it_is else _ENCODERS["json_string"](value)

        return template.FIELD.sub(filled, text)

    def _form(self, content_type: str) -> tuple[str, Parts]:
        """Its Content-Type and body: multipart if that is asked for or needed, as with a browser."""
        field = f"{self._path}.form"
        written = [parse_form_field(line, field) for line in self._request.form]
        fields = [
            each._replace(name=self._typed(each.name, "form"), text=self._typed(each.text, "form"))
            for each in written
        ]
        parts: Parts = []
        is_multipart = content_type.lower().startswith("multipart/")
        if not is_multipart and not any(each.file or each.content_type for each in fields):
            for each in fields:
                parts += (b"&" * bool(parts), *self._parts(each.name, "form", "form", _in_form), b"=")
                parts += self._parts(each.text, "form", "form", _in_form)
            return content_type or "application/x-www-form-urlencoded", parts
        content_type = content_type if is_multipart else "multipart/form-data"
        if named := re.search(r"""boundary="?([^";]+)""", content_type, re.IGNORECASE):
            boundary = named[1]
        else:
            boundary = boundary_for(written)
            content_type += f"; boundary={boundary}"
        for each in fields:
            path = Path(self._constant(each.file, "form"))
            own_name = template.escape(path.name) if self._templated else path.name
            file_name = (own_name if each.file_name is None else each.file_name) if each.file else None
            kind = each.content_type or (upload_type(file_name or "", path.name) if each.file else "")
            parts += self._parts(
                part_head(FormPart(each.name, "", kind, file_name), boundary), "form", "header"
            )
            parts += [self._upload(path)] if each.file else self._parts(each.text, "form", "text")
            parts.append(b"\r\n")
            if sum(len(part) for part in parts if isinstance(part, bytes)) > limits.BODY_BYTES + 2**20:
                raise InputError(f"a form's files may have {limits.BODY_BYTES // 2**20} MiB in all", field)
        return content_type, [*parts, f"--{boundary}--\r\n".encode()]

    def _upload(self, path: Path) -> bytes:
        if path not in self._uploads:
            self._uploads[path] = read_bytes(path, limits.BODY_BYTES, f"{self._path}.form")
        return self._uploads[path]

    def _parts(self, text: str, key: str, encoding: Encoding, literal: Callable[[str], str] = str) -> Parts:
        field = f"{self._path}.{key}"
        parts: Parts = []
        for part in template.parse(text, field) if self._templated else [text]:
            if isinstance(part, str):
                parts.append(literal(part).encode(errors="surrogateescape"))
                encoding = _after(part, encoding)
                continue
            # In a `body`, only a captured value has a type that lets it stand by itself.
            bare = encoding == "json_value" and key == "body" and part.kind != "captured"
            lands = "json_string" if bare else encoding
            if part.kind in ("env", "secret"):
                value = secret_value(part.kind, part.argument, self._secrets, field)
                parts.append(_ENCODERS[lands](value).encode(errors="replace"))
            elif part.kind == "var":
                raise InputError("a variable's value cannot name another variable", field)
            elif part.kind == "captured" and part.argument not in self._effective.own:
                if part.argument not in self._effective.shared:
                    raise InputError(f"no earlier step captures {part.argument}", field)
                parts.append((Placeholder("shared", part.argument), lands))
            else:
                parts.append((part, lands))
        return parts

    def _captures(self) -> Iterator[CapturePlan]:
        for name, text in captures_of(self._request).items():
            kind, expression = parse_capture(text)
            source = re.split(r"[^\w-]+", expression.rstrip("]'\""))[-1] if kind != "regex" else ""
            named = is_secret_name(name) or is_secret_name(source) or name in self._captured_secrets
            yield CapturePlan(
                name, kind, expression, named or kind == "cookie" or isinstance(self._request, SetupStep)
            )


def _in_form(literal: str) -> str:
    return quote_plus(literal, errors="surrogateescape")


def _text(data: DataColumns, columns: dict[str, bytes], paths: dict[str, bytes], parts: Parts) -> Text:
    pieces: list[list[bytes]] = [[]]
    slots = []
    for part in parts:
        if isinstance(part, bytes):
            pieces[-1].append(part)
            continue
        field, encoding = part
        if field.kind == "data":
            place = data.place_encoded(columns[field.argument], encoding, _ENCODERS[encoding])
            slots.append(Slot("data", column=place))
        elif field.kind == "path":
            slots.append(Slot("data", column=data.place_of(paths[field.argument])))
        else:
            slots.append(Slot(field.kind, tuple(field.argument.split()), encoding=encoding))
        pieces.append([])
    return Text(tuple(map(b"".join, pieces)), tuple(slots))
