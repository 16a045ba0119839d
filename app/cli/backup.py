"""Keeps a scenario file that `--out` replaces. Scripts rely on the replacing, and authors on their edits."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from .terminal.output import print_note


@contextmanager
def keeping_scenario(out: Path | None) -> Iterator[None]:
    """If the block changes this `.toml`, what it held is left beside it, under a name that is free."""
    if not (out and out.suffix.lower() == ".toml" and out.is_file()):
        yield
        return
    names = (out.with_name(f"{out.name}.{number}.bak") for number in count(1))
    backup, old = next(name for name in names if not name.exists()), out.read_bytes()
    backup.touch(0o600, exist_ok=False)  # its author may have written secrets in it
    try:
        backup.write_bytes(old)
        yield
    finally:
        if out.is_file() and out.read_bytes() == old:
            backup.unlink()
        else:
            print_note(f"What {out} held before is kept as {backup}.")
