"""Picks the hosts and requests of a HAR file or a list of URLs."""

from collections import defaultdict
from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from ...engine.formats.requests.request_lists import ListedRequest
from ...engine.model import limits
from ...engine.model.scenario.address import parse_url
from ..widgets.controls import plain_label
from .dialog import Dialog

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_MOST_LISTED = 5000


class RequestPicker(Dialog):
    """Only the first host starts ticked: a browser's recording also holds other people's servers."""

    def __init__(self, parent: QWidget, entries: Sequence[ListedRequest], source: str) -> None:
        text = (
            "The ticked ones become a mix, weighted by how often each came. Nothing is sent until you run it."
        )
        if len(entries) > _MOST_LISTED:
            text += f" Only the {_MOST_LISTED:,} most frequent of {len(entries):,} are listed."
            entries = sorted(entries, key=lambda entry: -entry.count)[:_MOST_LISTED]
        super().__init__(parent, f"Requests in {source}", text, "Use these")
        self.tree = tree = QTreeWidget()
        tree.setUniformRowHeights(True)
        tree.setAccessibleName("Hosts and requests")
        tree.setObjectName("requests")
        tree.setHeaderLabels(["Request", "Times", "Status"])
        tree.header().setStretchLastSection(False)
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._items: list[tuple[QTreeWidgetItem, ListedRequest]] = []
        hosts: defaultdict[str, list[ListedRequest]] = defaultdict(list)
        for entry in entries:
            hosts[entry.host].append(entry)
        for number, (host, members) in enumerate(hosts.items()):
            self._add_host(host, members, first=number == 0)
        self.tally = plain_label(style="quiet")
        self._recount = QTimer(self, singleShot=True)  # ticking a host changes each of its requests
        self._recount.timeout.connect(self._count)
        tree.itemChanged.connect(lambda: self._recount.start(0))
        self.body.addWidget(tree, 1)
        self.body.addWidget(self.tally)
        self.resize(720, 500)
        self._count()

    def picked(self) -> list[ListedRequest]:
        return [entry for item, entry in self._items if item.checkState(0) == _CHECKED]

    def _add_host(self, host: str, entries: list[ListedRequest], *, first: bool) -> None:
        parent = QTreeWidgetItem([host, f"{sum(entry.count for entry in entries):,}"])
        parent.setFlags(parent.flags() | Qt.ItemFlag.ItemIsAutoTristate)
        only_assets = all(entry.is_asset for entry in entries)
        for entry in entries:
            title = f"{entry.request.method} {parse_url(entry.request.url).target[:300]}"
            item = QTreeWidgetItem(parent, [title, f"{entry.count:,}", str(entry.status or "")])
            item.setCheckState(0, _CHECKED if first and (only_assets or not entry.is_asset) else _UNCHECKED)
            self._items.append((item, entry))
        self.tree.addTopLevelItem(parent)
        parent.setExpanded(first)

    def _count(self) -> None:
        picked = self.picked()
        hosts = len({entry.host for entry in picked})
        text = f"{len(picked):,} of {len(self._items):,} requests, on {hosts} host{'s' * (hosts != 1)}"
        too_many = len(picked) > limits.REQUEST_KINDS
        self.tally.setText(text + f"; a mix holds {limits.REQUEST_KINDS} at most" * too_many)
        self.accept_button.setEnabled(bool(picked) and not too_many)
