"""A multipart/form-data body, as browsers and curl write it."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote


class FormPart(NamedTuple):
    name: str
    text: str
    content_type: str = ""
    file_name: str | None = None


def multipart_body(parts: Sequence[FormPart], disposition: str = "form-data") -> tuple[str, str]:
    """The boundary and the body. The same parts give the same boundary, so that runs of them compare."""
    boundary = "-" * 24 + hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
    pieces = []
    for part in parts:
        head = f"--{boundary}\r\nContent-Disposition: {disposition}; name={_quoted(part.name)}"
        if part.file_name is not None:
            head += f"; filename={_quoted(part.file_name)}"
        if part.content_type:
            head += f"\r\nContent-Type: {part.content_type}"
        pieces.append(f"{head}\r\n\r\n{part.text}\r\n")
    return boundary, f"{''.join(pieces)}--{boundary}--\r\n"


def _quoted(name: str) -> str:
    return '"' + re.sub('["\r\n]', lambda match: quote(match[0]), name) + '"'
