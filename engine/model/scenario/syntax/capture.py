"""The syntax of `capture`: which part of a reply a value is taken from."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from ... import limits
from ...errors import InputError
from .header import TOKEN

CaptureKind = Literal["json", "header", "cookie", "regex"]

NAME = r"[\w-]+"


class Capture(NamedTuple):
    kind: CaptureKind
    expression: str


def parse_capture(text: str, field: str = "capture") -> Capture:
    if len(text) > limits.CAPTURE_CHARS:
        raise InputError(f"a capture may have {limits.CAPTURE_CHARS:,} characters at most", field)
    if text.lstrip().startswith("$"):
        if fault := _fault_in_path(text.strip()):
            raise InputError(f"{text[:60]!r} is not a JSONPath: {fault}", field)
        return Capture("json", text.strip())
    word, _, rest = text.partition(":")
    kind = word.strip().lower()
    if kind == "regex" and rest:
        try:
            re.compile(rest.encode())
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{rest[:60]!r} is not a regular expression: {error}", field) from error
        return Capture("regex", rest)
    if (kind == "header" or kind == "cookie") and TOKEN.fullmatch(rest.strip()):
        return Capture(kind, rest.strip())
    guess = f"; did you mean $.{text}?" if re.fullmatch(r"\w[\w.\[\]]{0,60}", text) else ""
    raise InputError(f"write a capture as $.PATH, header:NAME, cookie:NAME or regex:PATTERN{guess}", field)


@lru_cache(maxsize=256)
def _fault_in_path(path: str) -> str:
    if re.fullmatch(r"\$(\.[A-Za-z_]\w*|\[\d{1,9}\])*", path):  # spares the import
        return ""
    import jsonpath

    try:
        jsonpath.compile(path)
    except (jsonpath.JSONPathError, re.error, ValueError, OverflowError) as error:
        return str(error).splitlines()[0]
    except RecursionError:
        return "it is nested too deeply"
    return ""
