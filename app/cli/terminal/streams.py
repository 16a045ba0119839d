"""Standard output and error that do not change a command's exit code when their reader goes away."""

import io
import sys
from typing import Any, TextIO

from ....engine.model.errors import RunError


class _Redirected(io.FileIO):
    """Drops what follows a failed write. A pipe closed by `head` is no error, but a full disk is."""

    failed = False

    def write(self, data: Any) -> int:
        if not self.failed:
            try:
                return super().write(data)
            except OSError as error:
                self.failed = True
                if self.fileno() == 1 and not isinstance(error, BrokenPipeError):
                    raise RunError(f"The output could not be written: {error.strerror}") from error
        return len(data)


def prepare_streams() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="replace")  # not every terminal's encoding has µ and ≥
    if stream.isatty():
        return stream
    file = io.BufferedWriter(_Redirected(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, stream.encoding, "replace", line_buffering=True)
