"""A data file's column as one run of bytes, which takes no more memory than the file."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

END = b"\xff"  # follows each value. UTF-8 never has this byte.

_LISTED_ROWS = 50_000
_BLOCK_BYTES = 32  # at least, on average, for each place that is indexed
_PIECE_BYTES = 2**18


def packed(values: Sequence[str]) -> bytes:
    text = "\0".join(values) + "\0"
    if text.count("\0") == len(values):
        return text.encode().replace(b"\0", END)
    return b"".join(value.encode() + END for value in values)


def unpacked(column: bytes) -> Iterator[str]:
    return (value.decode() for piece in pieces_of(column) for value in piece.split(END)[:-1])


def pieces_of(column: bytes) -> Iterator[bytes]:
    """Each is a column too."""
    start = 0
    while start < len(column):
        end = column.find(END, start + _PIECE_BYTES) + 1 or len(column)
        yield column[start:end]
        start = end


@lru_cache(maxsize=256)  # requests share columns, and are built anew for each value of set-up
def rows_of(column: bytes) -> tuple[Callable[[int], bytes], int]:
    """The value in a row, and how many rows there are."""
    count = column.count(END)
    if count <= _LISTED_ROWS:
        return column.split(END).__getitem__, count
    step = -(-_BLOCK_BYTES * count // len(column))  # rows in a block
    index = np.full(-(-count // step) + 1, len(column), np.uint32)
    index[0], blocks, rows, offset = 0, 1, 0, 1
    for piece in pieces_of(column):
        ends = (np.frombuffer(piece, np.uint8) == END[0]).nonzero()[0]
        of_blocks = ends[(-rows - 1) % step :: step]
        index[blocks : blocks + len(of_blocks)] = of_blocks + offset
        blocks, rows, offset = blocks + len(of_blocks), rows + len(ends), offset + len(piece)
    starts = index.data

    def value(row: int) -> bytes:
        block, within = divmod(row, step)
        return column[starts[block] : starts[block + 1]].split(END, within + 1)[within]

    return value, count
