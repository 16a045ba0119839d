"""Tables of results in CSV or the like, as tools write them and as spreadsheets save them again."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np

from ..model.errors import InputError
from .result_file import MOST_LINE_CHARS, ResultFile

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
_BATCH_ROWS = 5000
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.' \xa0\u202f])\d{3})(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")

csv.field_size_limit(MOST_LINE_CHARS)  # vegeta keeps each reply's body in a field


@dataclass(frozen=True)
class Layout:
    """`places` has each column's index by its name in lower case, without spaces and underscores."""

    separator: str
    skipped_lines: int
    width: int
    places: Mapping[str, int]
    header: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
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
            return Layout(
                separator, number + 1, width, {name: names.index(name) for name in names}, tuple(row)
            )
    return None


def find_rows(head: str, names: Sequence[str], fits: Callable[[list[str]], bool]) -> Layout | None:
    """For a file with no header, whose first columns are `names`."""
    for separator, number, row in _first_rows(head):
        if fits([cell.strip() for cell in row]):
            return Layout(separator, number, len(row), {name: i for i, name in enumerate(names[: len(row)])})
    return None


def batches(file: ResultFile, layout: Layout, *wanted: str) -> Iterator[Batch]:
    """Those of the wanted columns that exist, two at least. Empty rows and repeated headers are skipped."""
    names = [name for name in wanted if name in layout.places]
    pick, width = itemgetter(*(layout.places[name] for name in names)), layout.width
    header, empty = (pick(layout.header) if layout.header else None), ("",) * len(names)
    source = islice(file.lines(), layout.skipped_lines, None)
    reader = csv.reader(source, delimiter=layout.separator, skipinitialspace=True, strict=True)
    rows, lines = [], []
    try:
        for row in reader:
            if len(row) != width and not _fits(row, width, file, reader.line_num + layout.skipped_lines):
                continue
            if (picked := pick(row)) != header and picked != empty:
                rows.append(picked)
                lines.append(reader.line_num + layout.skipped_lines)
            if len(rows) == _BATCH_ROWS:
                yield Batch(
                    file, layout.separator, lines, dict(zip(names, zip(*rows, strict=True), strict=True))
                )
                rows, lines = [], []
    except csv.Error as error:
        line = reader.line_num + layout.skipped_lines
        raise file.problem(f"is cut short or wrongly quoted ({error})", line) from error
    if rows:
        yield Batch(file, layout.separator, lines, dict(zip(names, zip(*rows, strict=True), strict=True)))


def _fits(row: list[str], width: int, file: ResultFile, line: int) -> bool:
    if not "".join(row).strip():
        return False
    if len(row) < width:
        raise file.problem(f"has only {len(row)} of {width} values: the file is cut short or damaged", line)
    if "".join(row[width:]).strip():
        raise file.problem(f"has {len(row)} values where {width} are expected", line)
    return True


def _first_rows(head: str) -> Iterator[tuple[str, int, list[str]]]:
    for number, line in enumerate(head.split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            if separator in line:
                yield separator, number, next(csv.reader([line], delimiter=separator, skipinitialspace=True))
