"""Another tool's result file: read in pieces, with progress, within limits."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TextIO

from ....model.errors import InputError

OnProgress = Callable[[float], None]

MOST_LINE_CHARS = 16 * 2**20
_MOST_SUMMARY_CHARS = 16 * 2**20
_MOST_EXPANSION = 400  # k6's CSV packs about 50 to 1, and a bomb 1,000 to 1
_PIECE_CHARS = 2**18
_HEAD_CHARS = 2**18


class ResultFile:
    """It may be gzipped. Names in other encodings than UTF-8 get replacement marks; figures are unharmed."""

    def __init__(self, path: Path, progress: OnProgress = lambda fraction: None) -> None:
        self.path, self._progress = path, progress

    def problem(self, text: str, line: int | None = None) -> InputError:
        return InputError(f"line {line:,} of {self.path} {text}" if line else f"{self.path} {text}")

    @cached_property
    def head(self) -> str:
        with self._opened() as (text, _):
            return _unpasted(text.read(_HEAD_CHARS))

    def text(self) -> str:
        """All of a summary."""
        with self._opened() as (text, _):
            whole = text.read(_MOST_SUMMARY_CHARS + 1)
        if len(whole) > _MOST_SUMMARY_CHARS:
            raise self.problem(f"is larger than the {_MOST_SUMMARY_CHARS // 2**20} MiB that a summary may be")
        return _unpasted(whole)

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(map(io.StringIO, self.pieces()))

    def pieces(self) -> Iterator[str]:
        """Whole lines."""
        with self._opened() as (text, raw):
            size, total = max(self.path.stat().st_size, 1), 0
            while piece := text.read(_PIECE_CHARS):
                ending = text.readline(MOST_LINE_CHARS)
                total += len(piece) + len(ending)
                if len(ending) == MOST_LINE_CHARS:
                    raise self.problem(f"has a line of more than {MOST_LINE_CHARS // 2**20} MiB")
                if total > _MOST_EXPANSION * raw.tell() + MOST_LINE_CHARS:
                    raise self.problem("unpacks to far more than results do; unpack it first")
                yield _unpasted(piece + ending)
                self._progress(min(raw.tell() / size, 1.0))

    @contextmanager
    def _opened(self) -> Iterator[tuple[TextIO, io.BufferedReader]]:
        if not self.path.is_file():
            raise self.problem("is not a file" if self.path.exists() else "does not exist")
        try:
            with self.path.open("rb") as raw:
                data = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
                yield io.TextIOWrapper(data, "utf-8-sig", "replace"), raw
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.problem(f"is damaged or cut short: {error}") from error
        except OSError as error:
            raise self.problem(f"cannot be read: {error.strerror}") from error


def _unpasted(text: str) -> str:
    """Without what a trip through a web page or Markdown adds: no-break spaces and a closing fence."""
    text = text.replace("\xa0", " ")
    return text.rstrip()[:-3] + "\n" if text[-10:].rstrip().endswith("```") else text
