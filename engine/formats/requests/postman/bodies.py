"""A request's body, as Postman sends it. A file that it names is never opened here."""

import os
import re
from pathlib import Path
from typing import Any

from ....model.errors import InputError
from ....model.multipart import upload_type
from ....model.scenario.syntax.form import FormField
from ....model.scenario.syntax.header import header_name
from ..documents import Node, json_of, list_of, node_of, text_of
from ..request_parts import FORM, JSON, MULTIPART, RequestParts
from .variables import Variables

_LANGUAGES = {
    "json": JSON,
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_STRING_OR_COMMENT = re.compile(r'("(?>[^"\\]|\\.)*+"?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def enabled(entries: Any) -> list[Node]:
    return [each for each in map(node_of, list_of(entries)) if each and not each.get("disabled")]


def add_body(body: Node, parts: RequestParts, variables: Variables, folder: Path) -> None:
    mode = text_of(body.get("mode"))
    if body.get("disabled") or not (content := body.get(mode)):
        return
    filled = variables.filled

    def path_of(source: Any) -> str:
        if not (name := filled(source)):
            raise InputError("it sends a file, and the collection does not say which")
        return os.path.normpath(folder / name)

    match mode:
        case "raw":
            language = text_of(node_of(node_of(body.get("options")).get("raw")).get("language"))
            typed = "".join(line for line in parts.headers if header_name(line) == "content-type")
            parts.content_type, text = _LANGUAGES.get(language, "text/plain"), text_of(content)
            is_json = language == "json" or (not language and "json" in typed.lower())
            parts.body = filled(_STRING_OR_COMMENT.sub(r"\1", text) if is_json else text)
        case "urlencoded":
            parts.content_type = FORM
            parts.form = [FormField(filled(f.get("key")), filled(f.get("value"))) for f in enabled(content)]
        case "formdata":
            parts.content_type = MULTIPART
            parts.drop_header("content-type")  # its boundary would be another
            for each in enabled(content):
                name, kind = filled(each.get("key")), filled(each.get("contentType"))
                if each.get("type") != "file":
                    parts.form.append(FormField(name, filled(each.get("value")), content_type=kind))
                    continue
                sources = list_of(each.get("src")) or [each.get("src") or None]
                parts.form += (FormField(name, "", path_of(source), kind) for source in sources)
        case "file" if node_of(content).get("content"):
            parts.body = filled(content["content"])
        case "file":
            parts.body_file = path_of(node_of(content).get("src") if isinstance(content, dict) else content)
            parts.content_type = upload_type(parts.body_file)
        case "graphql":
            parts.content_type, parts.body = JSON, _graphql(node_of(content), variables)


def _graphql(content: Node, variables: Variables) -> str:
    members = [
        f'"{key}":{json_of(variables.filled(content[key]))}'
        for key in ("query", "operationName")
        if content.get(key)
    ]
    if given := variables.filled(content.get("variables")).strip():
        members.append(f'"variables":{given}')
    return f"{{{','.join(members)}}}"
