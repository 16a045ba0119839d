"""Picks among the requests of a description, collection, log, HAR file or list of URLs."""

from collections import defaultdict

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from ...engine.formats.requests.listing import ListedRequest, RequestListing, RequestSource
from ...engine.formats.requests.mix import ImportedMix, mix_of
from ...engine.model import limits
from ...engine.model.errors import InputError
from ...engine.model.scenario.syntax.template import unescape
from ...engine.model.secrecy.names import is_secret_name
from ..runtime.background import Latest
from ..widgets.controls import Reason, plain_label, plain_tip
from .consent import confirm_files
from .dialog import Dialog

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_MOST_LISTED = 5000
_MOST_VARIABLES = 200
_TYPING_MS = 250


class RequestPicker(Dialog):
    """Only the first host starts ticked: a browser's recording also holds other people's servers."""

    def __init__(
        self, parent: QWidget, source: RequestSource, title: str, listing: RequestListing | None = None
    ) -> None:
        """Pasted text has no `listing` yet, and no file beside which grouped paths could go."""
        can_group, listing = bool(listing), listing or source.listed({}, False)
        text = "The ticked ones become a mix. Nothing is sent until you run it."
        super().__init__(parent, f"Requests in {title}", text, "Use these")
        self._source, self.listing = source, listing
        self.mix: ImportedMix | None = None
        self._items: list[tuple[QTreeWidgetItem, ListedRequest]] = []
        self._relisting = Latest(self)
        self._stale = False
        self.base_url = QLineEdit()
        self.base_url.setAccessibleName("Base URL")
        self.writes = QCheckBox("Writes too")
        self.writes.setToolTip("POST, PUT, DELETE and all but GET and HEAD. They change the server's data.")
        self.group = QCheckBox("Group by id")
        self.group.setToolTip(
            "Paths that differ only by an id become one request, which sends the real ones."
        )
        self.tree = _tree("Hosts and requests", ["Request", "Times", "Status"])
        self.variables: dict[str, QLineEdit] = {}
        self._variable_tree = _tree("Variables", ["Name", "Value"], stretched=1)
        self.left_out = _tree("Left out", ["What", "Why"], stretched=1)
        self.tabs = QTabWidget(documentMode=True)
        for view in (self.tree, self._variable_tree, self.left_out):
            self.tabs.addTab(view, view.accessibleName())
        self.notes, self.tally = plain_label(style="quiet", wrap=True), plain_label(style="quiet")
        self.reason = Reason(self.base_url)
        self.body.addLayout(row := QHBoxLayout())
        for widget in (plain_label("Base URL"), self.base_url, self.writes, self.group):
            row.addWidget(widget)
        self.body.addWidget(self.reason)
        self.body.addWidget(self.tabs, 1)
        self.body.addWidget(self.notes)
        self.body.addWidget(self.tally)
        self.group.setVisible(source.is_recording and can_group)
        self._recount = QTimer(self, singleShot=True)  # ticking a host changes each of its requests
        self._recount.timeout.connect(self._count)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._relist)
        self.tree.itemChanged.connect(lambda: self._recount.start(0))
        self.base_url.textChanged.connect(lambda: self._recount.start(0))
        self.writes.toggled.connect(self._tick_writes)
        self.group.toggled.connect(self._ask_again)
        self.resize(760, 560)
        self._show(listing)
        self.base_url.setFocus()  # or Enter would cancel

    def picked(self) -> list[ListedRequest]:
        return [entry for item, entry in self._items if item.checkState(0) == _CHECKED]

    def accept(self) -> None:
        self._count()
        files = list(dict.fromkeys(name for entry in self.picked() for name in entry.files))
        if self.mix and (not files or confirm_files(self, files, "collection")):
            super().accept()

    def _ask_again(self) -> None:
        self._stale = True
        self._typing.start()
        self._count()

    def _relist(self) -> None:
        given = {name: line.text() for name, line in self.variables.items() if line.text()}
        source, group = self._source, self.group.isChecked()
        self._relisting.run(lambda: source.listed(given, group), self._show, self.reason.say)

    def _show(self, listing: RequestListing) -> None:
        self.listing, self._stale = listing, self._typing.isActive()
        ticked = {_identity(entry): item.checkState(0) == _CHECKED for item, entry in self._items}
        entries = sorted(listing.entries, key=lambda entry: -entry.count)[:_MOST_LISTED]
        hosts: dict[str, list[ListedRequest]] = defaultdict(list, {e.host: [] for e in listing.entries})
        for entry in entries:
            hosts[entry.host].append(entry)
        self._items = []
        self.tree.clear()
        for number, (host, members) in enumerate(hosts.items()):
            if members:
                self._add_host(host, members, ticked, first=number == 0)
        self.tree.setColumnHidden(1, all(entry.count == 1 for entry in entries))
        self.tree.setColumnHidden(2, not any(entry.status for entry in entries))
        self.writes.setVisible(not self._source.is_recording and any(entry.is_write for entry in entries))
        own = next((entry.origin + entry.prefix for entry in listing.entries[:1] if entry.origin), "")
        self.base_url.setPlaceholderText(
            own.rpartition("@")[2] or "Your server, such as http://127.0.0.1:8000"
        )
        self._show_variables()
        self._show_left_out()
        self.tabs.setTabText(0, "Requests")
        self._count()

    def _add_host(
        self, host: str, entries: list[ListedRequest], ticked: dict[object, bool], *, first: bool
    ) -> None:
        parent = QTreeWidgetItem([host or "All", f"{sum(entry.count for entry in entries):,}"])
        parent.setFlags(parent.flags() | Qt.ItemFlag.ItemIsAutoTristate)
        only_assets = all(entry.is_asset for entry in entries)
        for entry in entries:
            item = QTreeWidgetItem(parent, [self._title(entry), f"{entry.count:,}", str(entry.status or "")])
            item.setToolTip(0, plain_tip("\n".join(entry.paths[:5]) or unescape(entry.request.url)[:500]))
            may_write = self._source.is_recording or self.writes.isChecked() or not entry.is_write
            wanted = first and may_write and (only_assets or not entry.is_asset)
            item.setCheckState(0, _CHECKED if ticked.get(_identity(entry), wanted) else _UNCHECKED)
            self._items.append((item, entry))
        self.tree.addTopLevelItem(parent)
        parent.setExpanded(first)

    def _title(self, entry: ListedRequest) -> str:
        request = entry.request
        if self._source.is_recording and not entry.paths:
            return f"{request.method} {unescape(request.url)[:300]}"
        return f"{request.method} " * (not request.name.startswith(f"{request.method} ")) + request.name

    def _tick_writes(self, wanted: bool) -> None:
        hosts = {entry.host for entry in self.picked()} or {entry.host for _, entry in self._items[:1]}
        for item, entry in self._items:
            if entry.is_write:
                item.setCheckState(0, _CHECKED if wanted and entry.host in hosts else _UNCHECKED)

    def _show_variables(self) -> None:
        """Rows are only ever added, as the user may be typing in one."""
        known = self.listing.variables
        for name in sorted(known, key=lambda name: known[name] is not None)[:_MOST_VARIABLES]:
            if name not in self.variables:
                line = self.variables[name] = QLineEdit()
                line.setAccessibleName(name)
                if is_secret_name(name):
                    line.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
                line.setPlaceholderText(_placeholder(name, known[name]))
                line.textChanged.connect(self._ask_again)
                item = QTreeWidgetItem(self._variable_tree, [name])
                item.setSizeHint(0, self.base_url.sizeHint())
                self._variable_tree.setItemWidget(item, 1, line)
        lacking = sum(value is None for value in known.values())
        self.tabs.setTabText(1, "Variables" + f" ({lacking:,} needed)" * bool(lacking))
        self.tabs.setTabVisible(1, bool(self.variables))

    def _show_left_out(self) -> None:
        rows = [*self.listing.left_out, *self.listing.scripts]
        self.left_out.clear()
        for name, reason in rows[:_MOST_LISTED]:
            QTreeWidgetItem(self.left_out, [name, reason]).setToolTip(1, plain_tip(reason))
        self.tabs.setTabText(2, f"Left out ({len(rows):,})")
        self.tabs.setTabVisible(2, bool(rows))
        self.tabs.tabBar().setVisible(bool(rows or self.variables))

    def _count(self) -> None:
        picked, listed = self.picked(), len(self.listing.entries)
        hosts = len({entry.host for entry in picked})
        text = f"{len(picked):,} of {listed:,} requests"
        text += f", on {hosts} host{'s' * (hosts != 1)}" * (self._source.is_recording or hosts > 1)
        text += f"; only the {_MOST_LISTED:,} most frequent are listed" * (listed > _MOST_LISTED)
        too_many = len(picked) > limits.REQUEST_KINDS
        self.tally.setText(text + f"; a mix holds {limits.REQUEST_KINDS} at most" * too_many)
        self.mix, reason, lacks = None, "", ()
        try:
            if picked and not too_many and not self._stale:
                self.mix = mix_of(self._source, picked, self.base_url.text())
        except InputError as error:
            reason = error.reason.replace(self._source.name, "the file")
            if error.field == "base_url" and not self.base_url.text():  # yet to be typed, so no mistake
                reason, lacks = "", (f"{reason[:1].upper()}{reason[1:]}.",)
        self.reason.say(reason)
        self.notes.setText(" ".join((*lacks, *self.listing.notes, *(self.mix.notes if self.mix else ()))))
        self.notes.setVisible(bool(self.notes.text()))
        self.accept_button.setText("Save and use these…" if any(e.paths for e in picked) else "Use these")
        self.accept_button.setEnabled(bool(self.mix))


def _tree(name: str, headings: list[str], stretched: int = 0) -> QTreeWidget:
    tree = QTreeWidget()
    tree.setUniformRowHeights(True)
    tree.setAccessibleName(name)
    tree.setObjectName("requests")
    tree.setHeaderLabels(headings)
    tree.setRootIsDecorated(not stretched)
    tree.setColumnWidth(0, 260)
    tree.header().setStretchLastSection(False)
    tree.header().setSectionResizeMode(stretched, QHeaderView.ResizeMode.Stretch)
    return tree


def _placeholder(name: str, value: str | None) -> str:
    if value is None:
        return "needs a value"
    return value or ("a secret, which is never saved" if is_secret_name(name) else "")


def _identity(entry: ListedRequest) -> object:
    return entry.host, entry.request.method, entry.request.name
