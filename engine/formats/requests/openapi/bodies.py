"""An operation's body, in the first of its media types that can be written."""

from typing import Any

from ....model.errors import InputError
from ....model.multipart import FormPart
from ....model.scenario.syntax.form import FormField
from ..documents import Node, json_of, list_of, node_of, text_of
from ..listing import one_line
from ..request_parts import FORM, JSON, MULTIPART, RequestParts
from .examples import Examples
from .styles import named_values

_STAND_IN_FILE = "example.txt"


def add_body(content: Node, examples: Examples, parts: RequestParts) -> None:
    """`content` maps media types to their schemas and examples, as in OpenAPI 3."""
    if not content:
        return
    kind = min(content, key=_rank)
    media = node_of(content[kind])
    bare = kind.partition(";")[0].strip().lower()
    value = examples.value(media, media.get("schema", {"type": "object"} if _rank(kind) < 4 else {}))
    parts.content_type = kind
    if "json" in bare or "*" in bare:
        parts.content_type = JSON if "*" in bare else kind
        parts.body = value if _is_json_already(value, media) else json_of(value, spaced=True)
    elif isinstance(value, str):
        parts.body = value
    elif bare == FORM:
        styles = node_of(media.get("encoding"))
        parts.content_type = FORM
        parts.form = [
            FormField(*pair)
            for name, item in node_of(value).items()
            for pair in named_values(name, item, node_of(styles.get(name)))
        ]
    elif bare == MULTIPART:
        _add_multipart(node_of(value), examples.properties(media.get("schema")), parts)
    elif isinstance(value, dict | list) and bare not in ("text/plain", "application/octet-stream"):
        raise InputError(f"its body is {one_line(kind)}, and the file has no example of it as text")
    else:
        parts.body = text_of(value)


def _rank(kind: str) -> int:
    kind = kind.lower()
    tests = (kind.startswith(JSON), "json" in kind, kind.startswith(FORM), kind.startswith(MULTIPART), True)
    return tests.index(True)


def _is_json_already(value: Any, media: Node) -> bool:
    """Authors often give an object's example as its text."""
    is_text = node_of(media.get("schema")).get("type") == "string"
    return isinstance(value, str) and value.lstrip().startswith(("{", "[")) and not is_text


def _add_multipart(value: Node, schemas: dict[str, Node], parts: RequestParts) -> None:
    fields = []
    for name, whole in value.items():
        schema = schemas.get(name, {})
        for item in whole if isinstance(whole, list) else [whole]:
            if _is_file(schema):
                fields.append(FormPart(name, text_of(item), "text/plain", _STAND_IN_FILE))
            else:
                fields.append(FormPart(name, text_of(item), JSON * isinstance(item, dict | list)))
    if any(each.file_name for each in fields):
        parts.set_multipart(fields)
    else:
        parts.content_type = MULTIPART
        parts.form = [FormField(each.name, each.text, content_type=each.content_type) for each in fields]


def _is_file(schema: Node) -> bool:
    inner = [node_of(schema.get("items")), *map(node_of, list_of(schema.get("anyOf")))]
    return any(
        each.get("format") == "binary" or each.get("type") == "file" or "contentMediaType" in each
        for each in (schema, *inner)
    )
