"""Writes a file whole or not at all."""

import atexit
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..model.errors import RunError

_NAME_CHARS = 50  # of the draft's name, which must fit in 255 bytes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` only if the block succeeds.

    A file that is there keeps its permissions, and a link keeps pointing at it.
    """
    if path.exists() and not path.is_file():
        raise RunError(f"{path} could not be written: it is not a regular file")
    if path.exists() and not os.access(path, os.W_OK):
        raise RunError(f"{path} could not be written: it is read-only")
    path = Path(os.path.realpath(path))
    # Not hidden: if the process is killed outright, the user should see what is left.
    draft = path.with_name(f"{path.name[:_NAME_CHARS]}.{uuid.uuid4().hex[:8]}.partial")

    def discard() -> None:
        with suppress(OSError):
            draft.unlink()

    atexit.register(discard)  # a background thread does not get to its `finally` when the program ends
    try:
        _create_like(path, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise RunError(f"{path} could not be written: {error.strerror}") from error
    finally:
        discard()
        atexit.unregister(discard)


def _create_like(path: Path, draft: Path) -> None:
    if not path.exists():
        draft.touch(exist_ok=False)
        return
    draft.touch(0o600, exist_ok=False)  # nobody else may open it before it has the right permissions
    old = path.stat()
    if hasattr(os, "chown"):
        for owner in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(PermissionError):
                os.chown(draft, *owner)
    with suppress(PermissionError):  # a file system without permissions
        shutil.copystat(path, draft)  # access lists too
