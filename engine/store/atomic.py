"""Writes a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..model.errors import RunError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        raise RunError(f"{path} could not be written: it is not a regular file")
    path = path.resolve()  # write through a link, not over it
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.draft")
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise RunError(f"{path} could not be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
