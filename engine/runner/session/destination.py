"""The file that `--out` names. It is replaced only by a run that completes, and no run replaces a concurrent one."""

import os
from contextlib import suppress
from pathlib import Path

from ...model.errors import InputError, RunError
from ...model.run.run import RunInfo
from ...store.run.run_file import read_info
from ...store.run.run_writer import RunWriter


class Destination:
    def __init__(self, path: Path) -> None:
        """Raises RunError: a place that cannot be written is better refused before the run than after."""
        self._path = path
        try:
            if path.exists() and not path.is_file():
                raise RunError(f"{path} cannot be written: it is not a regular file")
        except OSError as error:
            raise RunError(f"{path} cannot be written: {error.strerror}") from error
        if not path.parent.is_dir():
            raise RunError(f"{path} cannot be written: its folder does not exist")
        if not os.access(path.parent, os.W_OK):
            raise RunError(f"{path} cannot be written: its folder is read-only")
        self._found = self._run_there()
        if self._found and self._found.status == "running":
            raise RunError(f"{path} cannot be written: another run is being recorded in it")

    def settle(self, file: RunWriter) -> str:
        """Moves a finished run here. Returns a note if it stays beside; raises RunError if it should not have."""
        if not file.path or file.path == self._path:
            return ""
        if file.info.status != "complete":
            return f"{self._path} was kept, as this run did not complete. The run is in {file.path}"
        if (there := self._run_there()) and there.id != (self._found and self._found.id):
            raise RunError(
                f"Another run took {self._path} meanwhile, and was kept. This one is in {file.path}"
            )
        file.move_to(self._path)
        return ""

    def _run_there(self) -> RunInfo | None:
        with suppress(InputError):
            return read_info(self._path)
        return None
