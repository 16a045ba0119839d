"""The syntax of `{{name arguments}}` fields."""

import difflib
import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from ... import limits
from ...errors import InputError
from ..scenario import Value
from .capture import NAME

# A field starts with a letter, so JSON such as {"a":{"b":1}} is left alone.
FIELD = re.compile(r"\{\{ *([A-Za-z]\w*)(?: ([^{}\r\n]*))?\}\}")
BRACES = "{{braces}}"
# Also at the text's end, where what is joined on may complete a field.
_OPENING = re.compile(r"\{\{(?= *(?:[A-Za-z]|\Z))")
_NOT_UTF8 = re.compile("[\udc80-\udcff]+")
_INTEGER = r"-?\d{1,18}"
_USAGE = {
    "counter": (rf"({_INTEGER})?", "{{counter}} or {{counter START}}"),
    "random": (rf"{_INTEGER} +{_INTEGER}", "{{random LOW HIGH}}"),
    "zipf": (rf"{_INTEGER} +{_INTEGER}( +\d(\.\d+)?)?", "{{zipf LOW HIGH}} or {{zipf LOW HIGH EXPONENT}}"),
    "uuid": ("", "{{uuid}}"),
    "data": (".+", "{{data COLUMN}}"),
    "path": (".+", "/{{path GROUP}}"),
    "captured": (NAME, "{{captured NAME}}"),
    "env": (r"\w+", "{{env NAME}}"),
    "secret": (r"\w+", "{{secret NAME}}"),
    "var": (r"\S+", "{{var NAME}}"),
    "braces": ("", BRACES),
    # None below 80, so that it cannot put a line break in a header.
    "bytes": ("([89a-fA-F][0-9a-fA-F])+", "{{bytes HEX}}, with bytes from 80 to ff"),
}


class Placeholder(Struct, frozen=True):
    kind: str
    argument: str


def parse(text: str, field: str) -> list[str | Placeholder]:
    """Literal text and checked fields, in order. The text is to be encoded with `surrogateescape`."""
    parts: list[str | Placeholder] = []
    position = 0
    for match in FIELD.finditer(text):
        parts += [text[position : match.start()], _literal_or_field(_checked(match, field))]
        position = match.end()
    return [part for part in (*parts, text[position:]) if part != ""]


def escape(text: str) -> str:
    """A template that stands for exactly this text, which may have been decoded with `surrogateescape`."""
    return _NOT_UTF8.sub(
        lambda match: f"{{{{bytes {match[0].encode(errors='surrogateescape').hex()}}}}}",
        _OPENING.sub(BRACES, text),
    )


def fields_in(text: str) -> list[Placeholder]:
    """The fields that take a value, unchecked."""
    found = (Placeholder(match[1].lower(), (match[2] or "").strip()) for match in FIELD.finditer(text))
    return [each for each in found if each.kind != "braces"]


def unescape(text: str, value_of_env: Callable[[str], str] | None = None) -> str:
    """Undoes the `escape` of braces. It is the last step, with the environment, as what either gives is no template."""

    def filled(match: re.Match[str]) -> str:
        kind, argument = match[1].lower(), (match[2] or "").strip()
        if kind == "env" and value_of_env:
            return value_of_env(argument)
        return "{{" if kind == "braces" and not argument else match[0]

    return FIELD.sub(filled, text)


def substitute(text: str, kind: str, value_of: Callable[[str], str]) -> str:
    """Fills the fields of one kind and leaves the others."""
    return FIELD.sub(lambda m: value_of((m[2] or "").strip()) if m[1].lower() == kind else m[0], text)


def fill_vars(text: str, values: Mapping[str, Value], field: str) -> str:
    def value_of(name: str) -> str:
        if name not in values:
            raise InputError(
                f"{{{{var {name}}}}} has no value; set it under [vars] or in each variant", field
            )
        value = values[name]
        return str(value).lower() if isinstance(value, bool) else str(value)

    return substitute(text, "var", value_of)


def _literal_or_field(found: Placeholder) -> str | Placeholder:
    if found.kind == "bytes":
        return bytes.fromhex(found.argument).decode("ascii", "surrogateescape")
    return "{{" if found.kind == "braces" else found


def _checked(match: re.Match[str], field: str) -> Placeholder:
    kind, argument = match[1].lower(), (match[2] or "").strip()
    if kind not in _USAGE:
        nearest = difflib.get_close_matches(kind, _USAGE, 1)
        advice = f"did you mean {_USAGE[nearest[0]][1]}?" if nearest else f"use {', '.join(_USAGE)}"
        raise InputError(
            f"unknown template {match[0][:40]}; {advice} (to send it as is, write its {{{{ as {BRACES})",
            field,
        )
    pattern, usage = _USAGE[kind]
    if not re.fullmatch(pattern, argument):
        raise InputError(f"{match[0][:60]} should be written {usage}", field)
    if kind in ("random", "zipf"):
        low, high = map(int, argument.split()[:2])
        if low > high:
            raise InputError(f"in {match[0]} the low end is above the high end", field)
        if kind == "zipf" and high - low >= limits.ZIPF_KEYS:
            raise InputError(f"zipf takes {limits.ZIPF_KEYS:,} keys at most", field)
    return Placeholder(kind, argument)
