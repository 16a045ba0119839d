"""The rows of a CSV file, a few thousand at a time, so that a large file is never held as objects."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

PIECE_BYTES = 2**16
_OTHER_SPACES = "\t\v\f\x1c\x1d\x1e\x1f"
_LINE_END = re.compile(rb"\r\n?|\n")


class CsvRows(NamedTuple):
    """Each has as many `cells` as the header. Those that were written with more or fewer are also in `odd`."""

    lines: Sequence[int]  # on which each ends
    cells: list[str]
    odd: list[tuple[int, list[str]]]  # by line


def pieces_of_text(data: bytes) -> Iterator[str]:
    """Whole lines. Raises UnicodeDecodeError, whose `start` counts from the start of the file."""
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    while start < len(data):
        end = found.end() if (found := _LINE_END.search(data, start + PIECE_BYTES)) else len(data)
        try:
            yield data[start:end].decode()
        except UnicodeDecodeError as error:
            error.start += start
            raise
        start = end


def rows_below(data: bytes, separator: str, header_row: int, width: int) -> Iterator[CsvRows]:
    """Those that hold anything, without the spaces around values that have no quotes. Raises csv.Error."""
    line, to_skip, begun = 0, header_row + 1, ""
    for piece in pieces_of_text(data):
        written = begun + piece
        text, begun = _without_padding(written, separator), ""
        if not to_skip and (
            cells := (_quoted_cells if '"' in text else _plain_cells)(text, separator, width)
        ):
            count = len(cells) // width
            yield CsvRows(range(line + 1, line + 1 + count), cells, [])
            line += count
            continue
        reader = _reader(text, separator)
        lines, cells, odd, taken = [], [], [], 0
        try:
            for row in reader:
                taken = reader.line_num
                if to_skip:
                    to_skip -= 1
                elif "".join(row).strip():
                    lines.append(line + taken)
                    if len(row) != width:
                        odd.append((line + taken, row))
                        row = (row + [""] * width)[:width]
                    cells += row
        except csv.Error as error:
            if "unexpected end" not in str(error):
                raise
            begun = "".join(io.StringIO(written, newline="").readlines()[taken:])  # a value goes on
        line += taken
        if lines:
            yield CsvRows(lines, cells, odd)
    if begun:
        raise csv.Error("unexpected end of data")


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)


def _quoted_cells(text: str, separator: str, width: int) -> list[str] | None:
    """Without a step of Python for each row, if all are full and take one line."""
    if _needs_no_quotes(text, separator) and (cells := _plain_cells(text.replace('"', ""), separator, width)):
        return cells
    with suppress(csv.Error):
        rows = list(reader := _reader(text, separator))
        if len(rows) == reader.line_num and set(map(len, rows)) == {width}:
            cells = list(chain.from_iterable(rows))
            return cells if all(map(str.strip, cells[::width])) else None
    return None


def _needs_no_quotes(text: str, separator: str) -> bool:
    """Whether each quote is one of two around a whole value that has no separator or line break."""
    marks = _only(f'"{separator}\r\n', text)
    if b'"' in marks.replace(b'""', b""):
        return False
    flat = f"\n{text}".replace("\n", separator).replace("\r", separator)
    return flat.count(f'{separator}"') + flat.count(f'"{separator}') == marks.count(b'"')


def _only(characters: str, text: str) -> bytes:
    return text.encode().translate(None, bytes(range(256)).translate(None, characters.encode()))


def _plain_cells(text: str, separator: str, width: int) -> list[str] | None:
    """Several times quicker than the csv module, for full rows without quotes or spaces to skip."""
    if len(text) > csv.field_size_limit():
        return None
    text = text.replace("\r\n", "\n") if "\r" in text else text
    marks = _only(f"{separator}\r\n", text)
    if not text.endswith("\n") or marks != f"{separator * (width - 1)}\n".encode() * (len(marks) // width):
        return None
    text = text.replace("\n", separator)
    if " " in text and (text[0] == " " or f"{separator} " in text):
        return None
    cells = text[:-1].split(separator)
    firsts = cells[::width] if width > 1 else cells
    is_bare = text.isascii() and not any(space in text for space in _OTHER_SPACES if space != separator)
    return cells if all(firsts if is_bare else map(str.strip, firsts)) else None


def _without_padding(text: str, separator: str) -> str:
    """The csv module skips only plain spaces, only before a value, and does not say which values had quotes."""
    edges, pads = re.escape(separator) + r"\r\n", " \t\xa0".replace(separator, "")
    found = (*pads[1:], *(f" {edge}" for edge in (separator, "\r", "\n") if " " in text))
    if not text.endswith(" ") and not any(each in text for each in found):
        return text
    leading = rf'(?<![^{edges}])(?:[{pads}]*+("(?>[^"]+|"")*+")|[{pads}]++)'
    return re.sub(rf"{leading}|(?<![{pads}])[{pads}]++(?![^{edges}])", r"\1", text)
