"""A multipart/form-data body, as browsers and curl write it."""

import hashlib
import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote


class FormPart(NamedTuple):
    name: str
    text: str
    content_type: str = ""
    file_name: str | None = None


def multipart_body(parts: Sequence[FormPart], disposition: str = "form-data") -> tuple[str, str]:
    """The boundary and the body."""
    boundary = boundary_for(parts)
    pieces = (f"{part_head(part, boundary, disposition)}{part.text}\r\n" for part in parts)
    return boundary, f"{''.join(pieces)}--{boundary}--\r\n"


def boundary_for(parts: Sequence[object]) -> str:
    """The same parts give the same boundary, so that runs of them compare."""
    return "-" * 24 + hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def part_head(part: FormPart, boundary: str, disposition: str = "form-data") -> str:
    """All that comes before the part's text."""
    head = f"--{boundary}\r\nContent-Disposition: {disposition}; name={_quoted(part.name)}"
    if part.file_name is not None:
        head += f"; filename={_quoted(part.file_name)}"
    if part.content_type:
        head += f"\r\nContent-Type: {part.content_type}"
    return f"{head}\r\n\r\n"


def upload_type(*file_names: str) -> str:
    """By the first name with a known ending. Python's own table is used, so every machine sends the same."""
    known = (mimetypes.MimeTypes().types_map[True].get(Path(name).suffix.lower()) for name in file_names)
    return next(filter(None, known), "application/octet-stream")


def _quoted(name: str) -> str:
    return '"' + re.sub('["\r\n]', lambda match: quote(match[0]), name) + '"'
