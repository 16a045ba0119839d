"""Tables of results in CSV or the like, as tools write them and as spreadsheets save them again."""

import csv
import io
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ....model.errors import InputError
from .result_file import MOST_LINE_CHARS, ResultFile

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_MOST_BATCH_ROWS = 5000
_DIGITS = re.compile(r"[0-9]{1,18}+(?>,[0-9]{1,18}+)*+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.' \xa0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_FIELD_LIMIT = threading.Lock()


@dataclass(frozen=True)
class Layout:
    """`places` has each column's index by its name in lower case, without spaces and underscores."""

    separator: str
    skipped_lines: int
    width: int
    places: Mapping[str, int]
    header: list[str] | None = None


@dataclass(frozen=True)
class RowBlock:
    """Some rows, by column."""

    file: ResultFile
    separator: str
    lines: Sequence[int]
    columns: Mapping[str, Sequence[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, name: str) -> Sequence[str]:
        """Empty for a column that the file lacks."""
        return self.columns.get(name) or [""] * len(self)

    def problem(self, name: str, index: int, text: str) -> InputError:
        return self.file.problem(
            f"has {self.columns[name][index][:40]!r} as {name}, {text}", self.lines[index]
        )

    def numbers(self, name: str, *, whole: bool = False, absent: int | None = None) -> np.ndarray:
        """Finite and not negative. `absent` stands for an empty cell or a missing column."""
        if name not in self.columns:
            return np.full(len(self), absent)
        cells = self.columns[name]
        if whole and _DIGITS.fullmatch(joined := ",".join(cells)) and joined.count(",") < len(cells):
            return np.fromstring(joined, np.int64, sep=",")
        try:
            values = np.fromiter(
                map(int if whole else float, cells), np.int64 if whole else float, len(cells)
            )
        except (ValueError, OverflowError):
            values = np.array([self._typed(name, index, whole, absent) for index in range(len(cells))])
        if len(bad := np.flatnonzero(~((values >= 0) & (values < 2**63)))):
            raise self.problem(name, bad[0], "which is out of range")
        return values

    def _typed(self, name: str, index: int, whole: bool, absent: int | None) -> float:
        """A number with a decimal comma or with marks between the thousands."""
        cell = self.columns[name][index].strip()
        if not cell and absent is None:
            raise self.file.problem(f"has no {name}: the file is cut short or damaged", self.lines[index])
        if not cell and absent is not None:
            return absent
        grouped = _GROUPED.fullmatch(cell)
        if grouped and not whole and re.fullmatch(r"\d+[.,]\d{3}", cell):
            if "," in cell and self.separator == ",":
                raise self.problem(name, index, "which can be read two ways; write it without a comma")
        elif grouped:
            cell = f"{cell[: grouped.start(2) - 1] if grouped[2] else cell}".replace(grouped[1], "")
            cell += f".{grouped[2] or 0}"
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise self.problem(name, index, "which is not a number") from None


def find_header(head: str, *required: str) -> Layout | None:
    """The first line that names these columns, below any title."""
    for separator, number, row in _first_rows(head):
        names = [re.sub(r"[\s_-]+", "", cell).lower() for cell in row]
        if set(required) <= set(names):
            width = max(index for index, name in enumerate(names) if name) + 1
            return Layout(separator, number + 1, width, {name: names.index(name) for name in names}, row)
    return None


def find_rows(head: str, names: Sequence[str], fits: Callable[[list[str]], bool]) -> Layout | None:
    """For a file with no header, whose first columns are `names`."""
    rows = list(_first_rows(head))
    for separator, _, row in rows:
        if fits([cell.strip() for cell in row]):
            # An earlier row with as many values and some digits is damaged data, not a title.
            alike = (
                n for s, n, other in rows if s == separator and len(other) == len(row) and _has_figures(other)
            )
            return Layout(
                separator, min(alike), len(row), {name: i for i, name in enumerate(names[: len(row)])}
            )
    return None


def batches(file: ResultFile, layout: Layout, *wanted: str) -> Iterator[RowBlock]:
    """Those of the wanted columns that exist. Empty rows and repeated headers are skipped."""
    places = {name: layout.places[name] for name in wanted if name in layout.places}
    pieces, pending = file.pieces(), deque[str]()

    def pending_lines() -> Iterator[str]:
        """A quoted field may reach into the next piece."""
        while True:
            if not pending:
                pending.extend(io.StringIO(next(pieces, "")))
            if not pending:
                return
            yield pending.popleft()

    reader = csv.reader(pending_lines(), delimiter=layout.separator, skipinitialspace=True, strict=True)
    unparsed = 0  # lines that the reader has not seen
    for piece in pieces:
        while unparsed < layout.skipped_lines:
            piece, unparsed = piece.partition("\n")[2], unparsed + 1
        if cells := _plain_cells(piece, layout, min(places.values())):
            first, count = unparsed + reader.line_num + 1, len(cells) // (layout.width + 1)
            columns = {name: cells[place :: layout.width + 1] for name, place in places.items()}
            yield RowBlock(file, layout.separator, range(first, first + count), columns)
            unparsed += count
            continue
        pending.extend(io.StringIO(piece))
        while pending:
            cells, lines = [], []
            try:
                with _long_fields():
                    while pending and len(lines) < _MOST_BATCH_ROWS:
                        row, line = next(reader), unparsed + reader.line_num
                        if row != layout.header and _fits(row, layout.width, file, line):
                            cells += row[: layout.width]
                            lines.append(line)
            except csv.Error as error:
                line = unparsed + reader.line_num
                raise file.problem(f"is cut short or wrongly quoted ({error})", line) from error
            if lines:
                columns = {name: cells[place :: layout.width] for name, place in places.items()}
                yield RowBlock(file, layout.separator, lines, columns)


@contextmanager
def _long_fields() -> Iterator[None]:
    """vegeta keeps each reply's body in a field. The csv module has one limit for the whole process."""
    with _FIELD_LIMIT:
        before = csv.field_size_limit(MOST_LINE_CHARS)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def _plain_cells(piece: str, layout: Layout, filled: int) -> list[str]:
    """Each row's cells and a line break, if the piece is nothing but full rows without quotes; else none.

    Splitting such text is three times as fast as parsing it. `filled` is a column that data rows fill.
    """
    if (
        '"' in piece
        or not piece.endswith("\n")
        or (layout.header and layout.separator.join(layout.header) in piece)
    ):
        return []
    cells = piece.replace("\n", f"{layout.separator}\n{layout.separator}").split(layout.separator)
    cells.pop()
    step, count = layout.width + 1, piece.count("\n")
    regular = len(cells) == step * count and cells[layout.width :: step].count("\n") == count
    return cells if regular and "" not in cells[filled::step] else []


def _fits(row: list[str], width: int, file: ResultFile, line: int) -> bool:
    if not (row and row[0].strip()) and not "".join(row).strip():
        return False
    if len(row) < width:
        raise file.problem(f"has only {len(row)} of {width} values: the file is cut short or damaged", line)
    if len(row) > width and "".join(row[width:]).strip():
        raise file.problem(f"has {len(row)} values where {width} are expected", line)
    return True


def _has_figures(row: list[str]) -> bool:
    return any(cell.strip()[:1].isdigit() for cell in row[1:])


def _first_rows(head: str) -> Iterator[tuple[str, int, list[str]]]:
    lines = list(islice(io.StringIO(head), _MOST_TITLE_LINES))
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if separator in line:
                with _long_fields():
                    row = next(csv.reader(lines[number:], delimiter=separator, skipinitialspace=True))
                yield separator, number, row
