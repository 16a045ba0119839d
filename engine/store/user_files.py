"""Reads files that users name, within a limit."""

from pathlib import Path

from ..model.errors import InputError


def read_bytes(path: Path, most_bytes: int, field: str = "") -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}", field) from error
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // 2**20} MiB", field)
    return data


def read_text(path: Path, most_bytes: int, field: str = "") -> str:
    try:
        return read_bytes(path, most_bytes, field).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_utf8(path, error, field) from error


def not_utf8(path: Path, error: UnicodeDecodeError, field: str) -> InputError:
    return InputError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8", field)
