"""CSV files whose columns fill `{{data COLUMN}}`."""

import csv
import difflib
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from ...model import limits
from ...model.errors import InputError
from ...store.user_files import read_text

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 20


def read_columns(path: Path, names: Collection[str], field: str = "data_file") -> dict[str, list[str]]:
    """The header is the first row that holds every name, in any letter case. Empty rows are skipped."""
    text = read_text(path, limits.DATA_FILE_BYTES, field)
    try:
        separator, skipped, header = _find_header(text, names, path, field)
        places = {name: header.index(_plain(name)) for name in names}
        columns: dict[str, list[str]] = {name: [] for name in names}
        reader = _reader(text, separator)
        for row in islice(reader, skipped + 1, None):
            if not any(cell.strip() for cell in row):
                continue
            if len(row) <= max(places.values()) or any(cell.strip() for cell in row[len(header) :]):
                problem = f"has {len(row)} values where the header has {len(header)}"
                raise InputError(f"line {reader.line_num} of {path} {problem}", field)
            for name, place in places.items():
                columns[name].append(row[place])
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}", field) from error
    if not all(columns.values()):
        raise InputError(f"{path} has no rows below its header", field)
    return columns


def _reader(text: str, separator: str) -> "csv.Reader":  # pyright: ignore[reportAttributeAccessIssue]
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def _find_header(text: str, names: Collection[str], path: Path, field: str) -> tuple[str, int, list[str]]:
    wanted = {_plain(name) for name in names}
    tops = [
        (separator, number, [_plain(cell) for cell in row])
        for separator in _SEPARATORS
        for number, row in enumerate(
            islice(
                csv.reader(text[:65536].splitlines(), delimiter=separator, skipinitialspace=True),
                _MOST_TITLE_ROWS,
            )
        )
    ]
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
