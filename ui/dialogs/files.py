"""File dialogs that start where the user last was, and the files used lately."""

import re
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from ..state.preferences import Preferences


class FileChooser:
    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        self._parent, self._preferences = parent, preferences

    def remember(self, path: Path) -> None:
        self._preferences.remember_file(path)

    def recent(self) -> list[Path]:
        return [Path(name) for name in self._preferences.recent_files]

    def to_open(self, title: str, kinds: str) -> list[Path]:
        names, _ = QFileDialog.getOpenFileNames(self._parent, title, self._preferences.folder, kinds)
        return [Path(name) for name in names]

    def to_save(self, title: str, name: str, suffix: str) -> Path | None:
        stem = re.sub(r"[^\w.=-]+", "-", name).strip("-.")[:80] or "run"
        dialog = QFileDialog(self._parent, title, self._preferences.folder, f"*{suffix};;All files (*)")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)  # added before the question about overwriting, not after
        dialog.selectFile(stem + suffix)
        path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        if path:
            self._preferences.folder = str(path.parent)
        return path

    def folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self._parent, title, self._preferences.folder)
        return Path(name) if name else None
