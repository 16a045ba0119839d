"""A key's value as the text of its field, and back."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from typing import Any

import tomli_w

from ....engine.model.errors import InputError
from ....engine.model.scenario.syntax.form import upload_in
from ....engine.model.scenario.tables import Table
from ..fields import FIELDS, Field

_RANGE = re.compile(r"([\d.]+ ?[a-zµ]+?) *(?:, |,(?=\d)|[-–]|to) *([\d.]+ ?[a-zµ]+)")  # as people write one


class Typed(str):
    """Text from the form, which is read only when the scenario is asked for."""


def field_key(section: str, name: str) -> str:
    """Every kind of item is edited in a request's fields."""
    key = f"{section}.{name}".lstrip(".")
    return f"request.{name}" if key not in FIELDS and section in ("defaults", "setup", "step") else key


def text_of(value: Any, field: Field) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if field.kind == "captures":
        return "\n".join(capture_line(name, source) for name, source in value.items())
    if field.kind == "toml":
        return tomli_w.dumps(value if isinstance(value, dict) else {"variants": value}).strip()
    if field.kind == "command":
        return shlex.join(value)
    if isinstance(value, list):
        if field.kind in ("lines", "form"):
            return "\n".join(value)
        between = ".." if field.declared.option.syntax == "duration" else ":"
        return (between if field.declared.separator == ":" else ", ").join(map(str, value))
    return str(value)


def read_table(table: Table, section: str, path: str) -> Table:
    """With typed text as `from_data` takes it. Raises InputError, whose field starts with `path`."""
    read = {}
    for name, value in table.items():
        if isinstance(value, Typed):
            value = _value_of(str(value), FIELDS[field_key(section, name)], f"{path}.{name}".lstrip("."))
        if value is not None:
            read[name] = value
    return read


def capture_line(name: str, source: str) -> str:
    is_plain = source == source.strip() and source.isprintable() and not source.startswith(("'", '"'))
    return f"{name} = {source if is_plain else json.dumps(source, ensure_ascii=False)}"


def captures_in(value: str | Mapping[str, str] | None) -> dict[str, str]:
    """Those that can be read so far, by name."""
    if not isinstance(value, str):
        return dict(value or {})
    pairs = (re.match(r"\s*([\w-]+)\s*=(.*)", line) for line in value.split("\n"))
    return {pair[1]: _unquoted(pair[2]) for pair in pairs if pair}


def _unquoted(source: str) -> str:
    """Quotes are not needed, but a line that is copied from a file has them."""
    try:
        value = tomllib.loads(f"source = {source}")["source"]
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, str) else source.strip()


def _captures(text: str, path: str) -> dict[str, str]:
    found = {}
    for name, equals, source in (line.partition("=") for line in text.split("\n") if line.strip()):
        if not equals or name.lstrip().startswith("$"):
            raise InputError("write each as NAME = SOURCE, such as token = $.access_token", path)
        if name.strip() in found:
            raise InputError(f"{name.strip()[:40]} is captured twice", path)
        found[name.strip()] = _unquoted(source)
    return found


def _absolute(path: str) -> str:
    return path if path.startswith("{{") else os.path.abspath(os.path.expanduser(path))


def _form_line(line: str) -> str:
    upload = upload_in(line.strip())
    return upload._replace(file=_absolute(upload.file)).line if upload else line.lstrip()


def _value_of(text: str, field: Field, path: str) -> Any:
    if field.kind in ("body", "exact"):
        return text or None
    if not text.strip():
        return None
    if field.kind in ("lines", "words"):
        parts = text.split("\n" if field.kind == "lines" else ",")
        return [part.strip() for part in parts if part.strip()]
    if field.kind == "form":
        return [_form_line(line) for line in text.split("\n") if line.strip()]
    if field.kind == "captures":
        return _captures(text, path)
    if field.key == "request.think" and (ends := _RANGE.fullmatch(text.strip(" []").replace('"', ""))):
        return list(ends.groups())
    if field.kind in ("file", "folder"):
        return _absolute(text.strip())
    try:
        if field.kind == "command":
            return shlex.split(text)
        if field.kind == "toml":
            table = tomllib.loads(text)
            if field.key == "vars":
                return table
            if table.keys() - {"variants"}:
                raise ValueError("begin each variant with a line [[variants]]")
            return table.get("variants")
    except (ValueError, RecursionError) as error:
        raise InputError(f"this cannot be read: {error}", path) from error
    return text if field.kind in ("secret", "json") else text.strip()
