"""A request for each operation of an OpenAPI 3 or Swagger 2 description."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from ....model.errors import InputError
from ....model.secrecy.names import is_secret_name
from ..documents import Node, json_of, list_of, node_of, text_of
from ..holes import Holes
from ..listing import RequestListing, RequestSource, one_line, some_of
from ..request_parts import FORM, JSON, MULTIPART, RequestParts
from . import styles
from .bodies import add_body
from .examples import Examples
from .references import References
from .security import Security

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")
_VARIABLE = re.compile(r"\{([^{}]*)\}")
_IGNORED_HEADERS = ("accept", "content-type", "content-length", "host")
_CONDITIONAL = ("if-", "range")  # they would measure 304s and parts of replies


def description_source(document: Node, name: str) -> RequestSource:
    version = text_of(document.get("openapi") or document.get("swagger") or document.get("swaggerVersion"))
    if not version:
        raise InputError(f"{name} lacks its openapi or swagger version: it is cut short, or only a part")
    if not re.match(r"[23](\.|$)", version):
        raise InputError(f"{name} is of version {one_line(version, 20)}; OpenAPI 3 and Swagger 2 are read")
    if not node_of(document.get("paths")):
        raise InputError(f"{name} describes no paths, or is cut short")
    title = one_line(text_of(node_of(document.get("info")).get("title")))
    return RequestSource(
        name, lambda given, _: _Description(document, given).listed(), title, has_variables=True
    )


class _Description:
    def __init__(self, document: Node, given: Mapping[str, str]) -> None:
        self._document, self._given = document, given
        self._references, self._holes, self._listing = References(document), Holes(), RequestListing()
        self._undescribed: dict[str, None] = {}
        self._examples = Examples(self._references)
        self._security = Security(document, self._references, self._holes)

    def listed(self) -> RequestListing:
        for path, written in self._document["paths"].items():
            item: Node = {}
            with self._listing.leaving_out(path):
                item = {} if path.startswith("x-") else self._references.followed(written)
            for method in (key for key in _METHODS if key in item):
                parts = RequestParts(f"{method.upper()} {path}", method.upper())
                with self._listing.leaving_out(parts.name):
                    self._fill(parts, path, item, self._references.followed(item[method]))
                    self._listing.add(parts.listed(self._holes))
        if undeclared := [one_line(name) for name in self._security.undeclared]:
            self._listing.notes.append(
                f"The file lacks the security scheme {some_of(undeclared)}, so none is sent for it. Is it cut short?"
            )
        if self._undescribed:
            names = some_of(list(self._undescribed))
            self._listing.notes.append(f"No parameter describes {names}, so the value is made up.")
        self._listing.secrets = self._holes.secrets
        return self._listing

    def _fill(self, parts: RequestParts, path: str, item: Node, operation: Node) -> None:
        parts.base = self._base(operation.get("servers") or item.get("servers"))
        written = (*list_of(item.get("parameters")), *list_of(operation.get("parameters")))
        parameters = {
            (text_of(each.get("in")), text_of(each.get("name"))): each
            for each in map(self._references.followed, written)
        }

        def in_path(variable: re.Match[str]) -> str:
            if ("path", variable[1]) not in parameters and variable[1] not in self._given:
                self._undescribed[one_line(variable[0])] = None
            parameter = parameters.get(("path", variable[1]), {}) | {"in": "path", "required": True}
            return styles.in_path(variable[1], self._value(variable[1], parameter), parameter)

        # Some tell two operations on one path apart by a fragment.
        parts.path = "/" * (not path.startswith("/")) + _VARIABLE.sub(in_path, path.partition("#")[0])
        for (place, name), parameter in parameters.items():
            if place in ("query", "header", "cookie"):
                self._add_parameter(parts, place, name, parameter)
        self._security.apply(operation, parts)
        body = self._references.followed(operation.get("requestBody"))
        content = node_of(body.get("content")) or self._swagger_content(operation, parameters)
        if parts.method not in ("GET", "HEAD") or body.get("required") is True:
            add_body(content, self._examples, parts)

    def _add_parameter(self, parts: RequestParts, place: str, name: str, parameter: Node) -> None:
        is_optional = parameter.get("required") is not True and name not in self._given
        unsent = name.lower() in _IGNORED_HEADERS or (is_optional and name.lower().startswith(_CONDITIONAL))
        if place == "header" and unsent:
            return
        if (value := self._value(name, parameter)) is None:
            return
        if place == "header":
            parts.set_header(name, styles.in_header(value, parameter))
            return
        # Swagger 2 joins a list with commas unless it says otherwise.
        style = parameter if "openapi" in self._document else {"collectionFormat": "csv"} | parameter
        for key, text in styles.named_values(name, value, style):
            if place == "query":
                parts.add_query(key, text)
            else:
                parts.cookies.append(
                    f"{key}={self._holes.secret(key, quote(text, safe=','))}"
                )  # as any cookie

    def _value(self, name: str, parameter: Node) -> Any:
        """None for an optional parameter that is not sent."""
        required, variables = parameter.get("required") is True, self._listing.variables
        given = self._holes.typed(self._given[name]) if name in self._given else None
        if is_secret_name(name) and parameter.get("in") != "path":
            if required or given is not None:
                variables.setdefault(name, "")
                return self._holes.secret(name, given or "")
            return None
        media = next(map(node_of, node_of(parameter.get("content")).values()), None)
        holder = parameter | (media or {})
        schema = holder.get("schema") or {key: item for key, item in parameter.items() if key != "required"}
        if required:
            value = self._examples.value(holder, schema)
            if value == "example" and re.search(r"(?:\b|_)(?i:id)$|[a-z]I[dD]$", name):
                value = "1"  # likelier to exist
        else:
            value = None if parameter.get("deprecated") else self._examples.stated(holder, schema)
        if media is not None and isinstance(value, dict | list):
            value = json_of(value)
        if value is not None or given is not None:
            variables.setdefault(name, one_line(text_of(value)))
        if given is not None:
            return given
        return ("" if value is None else value) if required else (None if value in ("", [], {}) else value)

    def _base(self, own_servers: Any) -> str:
        document = self._document
        if "openapi" not in document:
            schemes = list_of(document.get("schemes")) or ["http"]
            host, path = text_of(document.get("host")), text_of(document.get("basePath"))
            scheme = "https" if "https" in schemes else "http"
            return f"{scheme}://{host}" * bool(host) + "/" + path.lstrip("/")
        server = node_of(next(iter(list_of(own_servers or document.get("servers"))), None))

        def filled(variable: re.Match[str]) -> str:
            name = variable[1]
            default = text_of(node_of(node_of(server.get("variables")).get(name)).get("default"))
            self._listing.variables.setdefault(name, one_line(default))
            return self._holes.typed(self._given[name]) if name in self._given else default or variable[0]

        url = _VARIABLE.sub(filled, text_of(server.get("url")).strip())
        url = re.split("[?#]", "https:" + url if url.startswith("//") else url)[0]
        has_host = re.match(r"[^/]*://|localhost\b|\{|[\w-]+(\.[\w-]+)*(\.[a-z]+|:\d+)(/|$)", url)
        return url if has_host else "/" + url.removeprefix(".").lstrip("/")

    def _swagger_content(self, operation: Node, parameters: dict[tuple[str, str], Node]) -> Node:
        """Swagger 2's `body` and `formData` parameters, as OpenAPI 3 would have them."""
        kinds = [
            text_of(each) for each in list_of(operation.get("consumes") or self._document.get("consumes"))
        ]
        if body := next((each for (place, _), each in parameters.items() if place == "body"), None):
            stated = node_of(body.get("x-examples"))
            return {kind: body | {"example": stated.get(kind)} for kind in kinds or [JSON]}
        fields = {name: each for (place, name), each in parameters.items() if place == "formData"}
        if not fields:
            return {}
        has_file = any(each.get("type") == "file" for each in fields.values())
        schema = {
            "properties": {name: each | {"required": []} for name, each in fields.items()},
            "required": [name for name, each in fields.items() if each.get("required") is True],
        }
        encoding = {name: {"collectionFormat": "csv"} | each for name, each in fields.items()}
        kind = MULTIPART if has_file or (MULTIPART in kinds and FORM not in kinds) else FORM
        return {kind: {"schema": schema, "encoding": encoding}}
