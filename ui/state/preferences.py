"""What the window remembers between starts. It holds no secret."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

import msgspec

from ...engine.model import limits
from ...engine.model.errors import InputError, RunError
from ...engine.store.atomic import replacing
from ...engine.store.user_files import read_bytes

FILE_NAME = "window.json"
_RECENT_FILES = 10


class Description(TypedDict, total=False):
    """What was typed about a run. What is absent stays as it is."""

    title: str
    tags: tuple[str, ...]
    note: str


class Preferences(msgspec.Struct, kw_only=True):
    geometry: bytes = b""
    columns: bytes = b""
    sidebar: bytes = b""
    open_folds: list[str] = []
    theme: Literal["system", "light", "dark"] = "system"
    form: dict[str, Any] = {}  # all that was typed, valid or not
    scenario: str = ""  # TOML, which 1.0.0 kept in place of `form`
    recent_files: list[str] = []
    folder: str = ""  # where file dialogs start
    baseline_id: str = ""
    accepted_hosts: list[str] = []
    unsaved_descriptions: dict[str, Description] = {}  # by run id

    def remember_file(self, path: Path) -> None:
        name = str(path.absolute())
        if name.encode(errors="replace").decode() != name:  # not UTF-8, so JSON cannot hold it
            return
        self.recent_files = [name, *(other for other in self.recent_files if other != name)][:_RECENT_FILES]
        self.folder = str(path.absolute().parent)


def load_preferences(folder: Path) -> tuple[Preferences, str]:
    """Defaults and a message, if the file is damaged."""
    path = folder / FILE_NAME
    try:
        return _read(path), ""
    except (InputError, ValueError, RecursionError):
        return Preferences(), f"The window's settings in {path} are damaged, so it starts with the defaults."


def save_preferences(preferences: Preferences, folder: Path) -> None:
    """A damaged file is set aside, not overwritten. A folder that cannot be written loses only the layout."""
    path = folder / FILE_NAME
    with suppress(OSError, RunError):
        folder.mkdir(parents=True, exist_ok=True)
        if load_preferences(folder)[1]:
            path.replace(path.with_suffix(".damaged.json"))
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(preferences)))


def _read(path: Path) -> Preferences:
    if not os.path.exists(path):
        return Preferences()
    return msgspec.json.decode(read_bytes(path, 2 * limits.SCENARIO_FILE_BYTES), type=Preferences)
