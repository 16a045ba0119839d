"""Picks the processes of this machine that a run watches."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from ...engine.host.process_list import ListedProcess, list_processes
from ...engine.model import limits
from ...engine.model.units import format_bytes
from ..runtime.background import Latest
from ..widgets.controls import plain_label, plain_tip
from .dialog import Dialog

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_HEADINGS = ("Process", "PID", "Listens on", "Memory", "Command")
_SHOWN_CHARS, _SHOWN_PORTS = 500, 3


class ProcessPicker(Dialog):
    """`pids` are in the order of ticking, since the first stands for the server."""

    def __init__(self, parent: QWidget, pids: Sequence[int]) -> None:
        text = (
            "Each gets its own line of CPU, memory and threads, with its children. "
            "With none ticked, the process on the port is watched."
        )
        super().__init__(parent, "Processes to watch", text, "Watch these")
        self.pids = list(dict.fromkeys(pids))
        self.items: dict[int, QTreeWidgetItem] = {}
        self._words: dict[int, str] = {}
        self.search = QLineEdit(placeholderText="Search by name, port or command")
        self.search.setAccessibleName("Search")
        self.tree = QTreeWidget()
        self.tree.setUniformRowHeights(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setAccessibleName("Processes")
        self.tree.setObjectName("requests")
        self.tree.setHeaderLabels(_HEADINGS)
        for column, chars in enumerate((28, 9, 13, 10)):
            self.tree.setColumnWidth(column, self.fontMetrics().horizontalAdvance("0" * chars))
        self.tally = plain_label("Looking for processes…", "quiet")
        self.body.addWidget(self.search)
        self.body.addWidget(self.tree, 1)
        self.body.addWidget(self.tally)
        self.search.textChanged.connect(self._filter)
        self.tree.itemChanged.connect(self._tick)
        self.resize(820, 500)
        self._listing = Latest(self)
        self._listing.run(list_processes, self._show, self.tally.setText)

    def _show(self, processes: list[ListedProcess]) -> None:
        for each in sorted(processes, key=lambda each: each.pid not in self.pids):
            ports = ", ".join(map(str, each.ports[:_SHOWN_PORTS])) + "…" * (len(each.ports) > _SHOWN_PORTS)
            name, command = each.name + " (forwarder)" * each.is_forwarder, each.command[:_SHOWN_CHARS]
            item = QTreeWidgetItem([name, str(each.pid), ports, format_bytes(each.memory_bytes), command])
            item.setCheckState(0, _CHECKED if each.pid in self.pids else _UNCHECKED)
            item.setToolTip(len(_HEADINGS) - 1, plain_tip(command))
            if each.is_forwarder:
                item.setToolTip(0, "It only passes requests on, so it never counts as the server.")
            self.items[each.pid] = item
            self._words[each.pid] = f"{name} {each.pid} {each.ports} {each.command}".casefold()
            self.tree.addTopLevelItem(item)
        ended = [pid for pid in self.pids if pid not in self.items]
        self.pids = [pid for pid in self.pids if pid in self.items]
        self._filter()
        self._count(f"; no longer running: {', '.join(map(str, ended))}" * bool(ended))

    def _filter(self) -> None:
        wanted = self.search.text().casefold().split()
        for pid, item in self.items.items():
            item.setHidden(not all(word in self._words[pid] for word in wanted))

    def _tick(self, item: QTreeWidgetItem) -> None:
        pid = int(item.text(1))
        self.pids = [each for each in self.pids if each != pid] + [pid] * (item.checkState(0) == _CHECKED)
        self._count()

    def _count(self, more: str = "") -> None:
        too_many = len(self.pids) > limits.WATCHED_PROCESSES
        more += f"; a run watches {limits.WATCHED_PROCESSES} at most" * too_many
        self.tally.setText(f"{len(self.pids)} of {len(self.items):,} processes{more}")
        self.accept_button.setEnabled(not too_many)
