"""CSV files whose columns fill `{{data COLUMN}}`."""

import csv
import difflib
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NoReturn

from ...load.requests.columns import END, packed
from ...model import limits
from ...model.errors import InputError
from ...store.user_files import not_utf8, read_bytes
from .csv_rows import CsvRows, pieces_of_text, rows_below

OnNote = Callable[[str], None]

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20
_TOP_CHARS = 65536
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|average)\s*:?", re.IGNORECASE)


def read_columns(
    path: Path, names: Collection[str], field: str = "data_file", on_note: OnNote = lambda note: None
) -> dict[str, bytes]:
    """Each column packed. The header is the first row that holds every name, in any letter case.

    Empty rows are skipped, as are spaces around a value that has no quotes, and a closing row of totals.
    """
    data = read_bytes(path, limits.DATA_FILE_BYTES, field)
    try:
        if not sum(not piece.isspace() for piece in pieces_of_text(data)):
            raise InputError(f"{path} is empty", field)
        top = data[: 4 * _TOP_CHARS].decode("utf-8-sig", errors="ignore")
        separator, skipped, header = _find_header(top, names, path, field)
        rows = partial(rows_below, data, separator, skipped, len(header))
        columns = _Columns({name: header.index(_plain(name)) for name in names}, len(header), path, field)
        for block in rows():
            columns.add(block)
        line, last = columns.last
        label = next((cell.strip() for cell in last if cell.strip()), "")
        said = f"The last row of {path.name} (line {line}) begins with {label!r}"
        if _TOTAL.fullmatch(label) and _sums_up(last, line, rows()):
            columns.drop_last()
            on_note(f"{said}, so it is taken for a row of totals and is not sent.")
        elif _TOTAL.fullmatch(label):
            on_note(f"{said}, but does not add up the others, so it is sent. If it is no data, remove it.")
    except UnicodeDecodeError as error:
        raise not_utf8(path, error, field) from error
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}", field) from error
    del data, rows  # before the columns are copied
    return columns.finish(on_note)


class _Columns:
    """Until `finish`, the last row may still turn out to be no data."""

    def __init__(self, places: dict[str, int], width: int, path: Path, field: str) -> None:
        self._places, self._width, self._path, self._field = places, width, path, field
        self._packed = {name: bytearray() for name in places}
        self._misfit: tuple[int, list[str]] | None = None
        self._blanks = self._first_blank = self._last_blank = 0
        self.last: tuple[int, list[str]] = 0, []

    def add(self, rows: CsvRows) -> None:
        width, needed = self._width, max(self._places.values()) + 1
        misfits = (each for each in rows.odd if len(each[1]) < needed or "".join(each[1][width:]).strip())
        self._misfit = self._misfit or next(misfits, None)
        self.last = rows.lines[-1], dict(rows.odd[-1:]).get(rows.lines[-1], rows.cells[-width:])
        if self._misfit and self._misfit[0] != self.last[0]:
            self._refuse(*self._misfit)
        used = [rows.cells[place::width] if width > 1 else rows.cells for place in self._places.values()]
        for column, values in zip(self._packed.values(), used, strict=True):
            column += packed(values)
        if not any(map(all, used)):
            blank = [line for line, *values in zip(rows.lines, *used, strict=True) if not any(values)]
            if blank:
                self._blanks += len(blank)
                self._first_blank, self._last_blank = self._first_blank or blank[0], blank[-1]

    def drop_last(self) -> None:
        for column in self._packed.values():
            del column[column.rfind(END, 0, -1) + 1 :]
        self._blanks -= self._last_blank == self.last[0]
        self._misfit = None

    def finish(self, on_note: OnNote) -> dict[str, bytes]:
        if self._misfit:
            self._refuse(*self._misfit)
        if not all(self._packed.values()):
            raise InputError(f"{self._path} has no rows below its header", self._field)
        if self._blanks:
            lines = f"line {self._first_blank}" + f" and {self._blanks - 1:,} more" * (self._blanks > 1)
            on_note(f"On {lines} of {self._path.name}, the columns in use are empty, and are sent so.")
        return {name: bytes(self._packed.pop(name)) for name in self._places}

    def _refuse(self, line: int, row: list[str]) -> NoReturn:
        problem = f"has {len(row)} value{'s' * (len(row) != 1)} where the header has {self._width}"
        raise InputError(f"line {line} of {self._path} {problem}", self._field)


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


def _sums_up(last: list[str], line: int, every: Iterable[CsvRows]) -> bool:
    """Whether it has a column's sum, or nothing where every other row has a value. "Total" may be a name."""
    full: dict[int, bool] = {}
    sums: dict[int, float] = {}
    counts: Counter[int] = Counter()
    for rows in every:
        width, others = len(rows.cells) // len(rows.lines), len(rows.lines) - (rows.lines[-1] == line)
        for place, own in enumerate((last + [""] * width)[:width] if others else ()):
            cells = list(filter(None, map(str.strip, rows.cells[place : others * width : width])))
            if not own.strip():
                full[place] = full.get(place, True) and len(cells) == others
            elif not math.isnan(_number(own) + sums.get(place, 0.0)):
                sums[place] = sums.get(place, 0.0) + sum(map(_number, cells))
                counts[place] += len(cells)
    return any(full.values()) or any(
        counts[place] > 1 and math.isclose(_number(last[place]), total, abs_tol=0.005)
        for place, total in sums.items()
    )


def _number(cell: str) -> float:
    """Without its currency and grouping. A mark that three digits follow groups; any other is the point."""
    if cell.isdecimal():
        return float(cell)
    digits = re.sub(r"[\s$€£¥%']|[.,](?=\d{3}(?!\d))", "", cell).replace(",", ".")
    return float(digits) if re.fullmatch(r"-?\d+(\.\d+)?", digits) else math.nan


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _top_rows(text: str) -> list[tuple[str, int, list[str]]]:
    """Those that may be the header, as each separator cuts them, with their numbers."""
    lines = re.split(r"\r\n?|\n", text[:_TOP_CHARS])  # not `splitlines`, which ends more lines than csv does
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
