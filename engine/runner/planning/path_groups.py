"""The paths that fill `{{path GROUP}}`: a data file's rows of one group, sent as they are."""

import difflib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...load.requests.columns import END, unpacked
from ...model.errors import InputError
from ...model.scenario.syntax.address import encode_target
from .data_file import read_columns


def paths_in(path: Path, group: str, field: str) -> bytes:
    """A packed column. Without the first slash, which the URL has before the template."""
    version = None
    with suppress(OSError):
        found = path.stat()
        version = found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size
    try:
        groups = _groups(path, version)
    except InputError as error:
        raise InputError(error.reason, field) from error
    if group not in groups:
        nearest = difflib.get_close_matches(group, groups, 1)
        advice = f"; did you mean {nearest[0]}?" if nearest else ""
        raise InputError(f"{path} has no row of the group {group!r}{advice}", field)
    return groups[group]


@lru_cache(maxsize=1)  # a hundred requests may share the file
def _groups(path: Path, version: object) -> dict[str, bytes]:
    columns = read_columns(path, ("path", "group"))
    groups: dict[str, bytearray] = {}
    for target, group in zip(unpacked(columns["path"]), unpacked(columns["group"]), strict=True):
        if not target.startswith("/"):
            raise InputError(f"{path} has a path that does not start with /, in the group {group[:40]!r}")
        groups.setdefault(group, bytearray()).extend(encode_target(target[1:]).encode() + END)
    return {group: bytes(targets) for group, targets in groups.items()}
