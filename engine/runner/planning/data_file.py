"""CSV files whose columns fill `{{data COLUMN}}`."""

import csv
import difflib
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

from ...model import limits
from ...model.errors import InputError
from ...store.user_files import read_text

OnNote = Callable[[str], None]

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
_TOP_CHARS = 65536
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|average)\s*:?", re.IGNORECASE)


def read_columns(
    path: Path, names: Collection[str], field: str = "data_file", on_note: OnNote = lambda note: None
) -> dict[str, list[str]]:
    """The header is the first row that holds every name, in any letter case.

    Empty rows are skipped, as are spaces around a value that has no quotes, and a closing row of totals.
    """
    text = read_text(path, limits.DATA_FILE_BYTES, field)
    if not text.strip():
        raise InputError(f"{path} is empty", field)
    blank_lines: list[int] = []
    try:
        separator, skipped, header = _find_header(text, names, path, field)
        places = {name: header.index(_plain(name)) for name in names}
        text = _without_padding(text, separator)
        columns: dict[str, list[str]] = {name: [] for name in names}

        def take(line: int, row: list[str]) -> None:
            if len(row) <= max(places.values()) or "".join(row[len(header) :]).strip():
                problem = f"has {len(row)} values where the header has {len(header)}"
                raise InputError(f"line {line} of {path} {problem}", field)
            for name, place in places.items():
                columns[name].append(row[place])
            if not any(row[place] for place in places.values()):
                blank_lines.append(line)

        last = None
        for current in _rows(text, separator, skipped):
            if last:
                take(*last)
            last = current
        if last:
            line, row = last
            label = next(cell for cell in row if cell.strip()).strip()
            said = f"The last row of {path.name} (line {line}) begins with {label!r}"
            if not _TOTAL.fullmatch(label):
                take(line, row)
            elif _sums_up(row, [each for at, each in _rows(text, separator, skipped) if at < line]):
                on_note(f"{said}, so it is taken for a row of totals and is not sent.")
            else:
                take(line, row)
                on_note(
                    f"{said}, but does not add up the others, so it is sent. If it is no data, remove it."
                )
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}", field) from error
    if not all(columns.values()):
        raise InputError(f"{path} has no rows below its header", field)
    if blank_lines:
        more = f" and {len(blank_lines) - 1:,} more" * (len(blank_lines) > 1)
        on_note(
            f"On line {blank_lines[0]}{more} of {path.name}, the columns in use are empty, and are sent so."
        )
    return columns


def column_names(path: Path) -> list[str]:
    """For completion: the first of the fullest rows at the file's top. Empty if it cannot be read."""
    try:
        if not path.is_file():  # a pipe would block, and lose what was read
            return []
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            tops = _top_rows(file.read(_TOP_CHARS))
    except (OSError, ValueError, csv.Error):
        return []
    rows = [(separator, [cell.strip() for cell in row if cell.strip()]) for separator, _, row in tops]
    if not (cuts := Counter(separator for separator, row in rows if len(row) > 1)):
        return next((row for _, row in rows if row), [])
    separator = max(cuts, key=lambda each: (cuts[each], each != ","))  # titles and decimals have commas too
    candidates = [row for each, row in rows if each == separator and row]
    # Where only a value or two hold it, it is no separator, and the file has one column.
    return max(candidates, key=len) if 2 * cuts[separator] >= len(candidates) else candidates[0]


def _rows(text: str, separator: str, header_row: int) -> Iterator[tuple[int, list[str]]]:
    """Those below the header that hold anything, each with its line's number."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    for row in islice(reader, header_row + 1, None):
        if "".join(row).strip():
            yield reader.line_num, row


def _without_padding(text: str, separator: str) -> str:
    """The csv module skips only plain spaces, only before a value, and does not say which values had quotes."""
    edges, pads = re.escape(separator) + r"\r\n", " \t\xa0".replace(separator, "")
    if not re.search(rf"[{pads}](?![^{edges}])|[{pads[1:]}]", text):
        return text
    leading = rf'(?<![^{edges}])(?:[{pads}]*+("(?>[^"]|"")*+")|[{pads}]++)'
    return re.sub(rf"{leading}|(?<![{pads}])[{pads}]++(?![^{edges}])", r"\1", text)


def _sums_up(last: list[str], rows: list[list[str]]) -> bool:
    """Whether it has a column's sum, or nothing where every other row has a value. "Total" may be a name."""
    for place in range(max(map(len, rows), default=0)):
        own, *cells = (row[place].strip() if place < len(row) else "" for row in (last, *rows))
        if not own and all(cells):
            return True
        total, *numbers = map(_number, (own, *filter(None, cells)))
        if len(numbers) > 1 and math.isclose(total, sum(numbers), abs_tol=0.005):
            return True
    return False


def _number(cell: str) -> float:
    """Without its currency and grouping. A mark that three digits follow groups; any other is the point."""
    digits = re.sub(r"[\s$€£¥%']|[.,](?=\d{3}(?!\d))", "", cell).replace(",", ".")
    return float(digits) if re.fullmatch(r"-?\d+(\.\d+)?", digits) else math.nan


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _top_rows(text: str) -> list[tuple[str, int, list[str]]]:
    """Those that may be the header, as each separator cuts them, with their numbers."""
    lines = text[:_TOP_CHARS].splitlines()
    return [
        (separator, number, row)
        for separator in _SEPARATORS
        for number, row in enumerate(
            islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _MOST_TITLE_ROWS)
        )
    ]


def _find_header(text: str, names: Collection[str], path: Path, field: str) -> tuple[str, int, list[str]]:
    wanted = {_plain(name) for name in names}
    tops = [(separator, number, [_plain(cell) for cell in row]) for separator, number, row in _top_rows(text)]
    if found := [top for top in tops if wanted <= set(top[2])]:
        separator, number, header = min(found, key=lambda top: (top[1], -len(top[2])))
        if doubled := [name for name in wanted if header.count(name) > 1]:
            raise InputError(f"{path} has two columns named {doubled[0]!r}", field)
        # A file of one column has no separator, so a comma in a value is part of it.
        return (separator if len(header) > 1 else "\x1f"), number, header
    cells = [cell for _, _, row in tops for cell in row]
    missing = min(wanted - set(cells) or wanted)
    nearest = difflib.get_close_matches(missing, cells, 1)
    raise InputError(
        f"{path} has no column {missing!r}" + (f"; did you mean {nearest[0]}?" if nearest else ""), field
    )
