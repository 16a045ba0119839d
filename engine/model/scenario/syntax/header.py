"""The syntax of a header's line."""

import re

from ...errors import InputError

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # a method, or the name of a header or cookie
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def header_name(line: str) -> str:
    return line.partition(":")[0].strip().lower()


def split_header(line: str, field: str) -> tuple[str, str]:
    """Name and value. Messages leave the value out, as it may be a secret."""
    if CONTROL.search(line):
        raise InputError("a header cannot hold a line break (CR or LF) or another control character", field)
    name, colon, value = line.partition(":")
    if not colon or not TOKEN.fullmatch(name.strip()):
        shown = re.split(r"[\s=]", name.strip())[0][:40]
        raise InputError(f"the header that starts {shown!r} should be written Name: value", field)
    return name.strip(), value.strip(" \t")
