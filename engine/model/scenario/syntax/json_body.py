"""JSON with templates in it."""

import json
import re

from ...errors import InputError
from . import template

_ESCAPE = re.compile(r"\\.", re.DOTALL)


def ends_in_string(literal: str, starts_in_string: bool = False) -> bool:
    """Whether what follows this piece of JSON stands between a string's quotes."""
    return starts_in_string != (_ESCAPE.sub("", literal).count('"') % 2 == 1)


def fits_string(text: str) -> bool:
    """Whether this may stand between a string's quotes as it is."""
    return bool(re.fullmatch(r"""(?>[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+""", text))


def check_json(text: str, templated: bool, field: str) -> None:
    """Any field but a UUID may stand in a string or for a value. The message leaves the text out."""

    def stand_in(match: re.Match[str]) -> str:
        kind = match[1].lower()
        return ("x" if kind == "uuid" else "1") * len(match[0]) if templated or kind == "secret" else match[0]

    def refuse(word: str) -> None:
        raise InputError(f"this is not JSON: it has no {word}", field)

    try:
        json.loads(template.FIELD.sub(stand_in, text), parse_int=str, parse_constant=refuse)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fault = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        raise InputError(
            f"this is not JSON: {fault} at {place}. To send it anyway, use body", field
        ) from error
    except RecursionError as error:
        raise InputError("this JSON is nested too deeply; to send it anyway, use body", field) from error
