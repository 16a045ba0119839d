"""The runs that the window lists: the library's, and visitors that are shown without being in it."""

from collections import OrderedDict
from pathlib import Path
from weakref import WeakValueDictionary

from PySide6.QtCore import QObject, QTimer, Signal

from ...engine.model.run.run import Run, RunInfo
from ...engine.store.library import Entry, Library, Listing
from ...engine.store.run.run_file import open_run
from .background import Latest

_POLL_MS = 2000  # so that runs made by another instance, or by the command line, appear
_KEPT_OPEN = 30  # besides those in view
_OPEN_WAIT_S = 0.25  # for a lock: runs are opened on the GUI thread
NOWHERE = Path()  # the path of a run that exists only in memory


class RunShelf(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, library: Library) -> None:
        super().__init__(parent)
        self.library = library
        self.entries: tuple[Entry, ...] = ()  # visitors first, then the library from its newest
        self.problems: tuple[str, ...] = ()
        self.visitor_ids: set[str] = set()
        self._paused = False
        self._listing = Listing((), ())
        self._held: dict[str, Run] = {}  # visitors, and our own runs until a scan has seen them finished
        self._opened: WeakValueDictionary[str, Run] = WeakValueDictionary()  # while anyone uses them
        self._recent: OrderedDict[str, Run] = OrderedDict()
        self._by_id: dict[str, Entry] = {}
        self._scans = Latest(self)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(lambda: self._paused or self.scanning or self.refresh())
        self._timer.start()
        self.refresh()

    @property
    def scanning(self) -> bool:
        return self._scans.busy

    def refresh(self) -> None:
        self._scans.run(self.library.scan, self._take, lambda why: self._take(Listing((), (why,))))

    def pause(self, paused: bool) -> None:
        """While load is being sent, it should have the machine."""
        self._paused = paused

    def close(self) -> None:
        self._timer.stop()

    def entry(self, run_id: str) -> Entry | None:
        return self._by_id.get(run_id)

    def open(self, entry: Entry) -> Run:
        """The same `Run` for as long as it is unchanged. Raises InputError if the file has gone bad."""
        run_id = entry.info.id
        if held := self._held.get(run_id):
            return held
        run = self._opened.get(run_id)
        # A live run follows its file by itself, and may be ahead of the listing.
        if (
            not run
            or run.path != entry.path
            or (run.info != entry.info and not _is_live(run.info, entry.info))
        ):
            run = open_run(entry.path, wait_s=_OPEN_WAIT_S)
        self._keep_open(run)
        return run

    def hold(self, *runs: Run) -> None:
        """Lists runs at once: live ones, those that could not be saved, or files from elsewhere."""
        for run in runs:
            listed = self.entry(run.info.id)
            if not listed or listed.info.id in self._held or listed.info.status != run.info.status:
                self._held[run.info.id] = run
        self._publish()

    def swap_in(self, *runs: Run) -> None:
        """Newer copies of listed runs: renamed, added to the library or saved elsewhere."""
        self._held |= {run.info.id: run for run in runs}
        self._publish()
        self.refresh()

    def release(self, *run_ids: str) -> None:
        """Forgets runs that were closed or deleted."""
        for run_id in run_ids:
            self._held.pop(run_id, None)
            self._opened.pop(run_id, None)
            self._recent.pop(run_id, None)
        kept = tuple(entry for entry in self._listing.entries if entry.info.id not in run_ids)
        self._listing = Listing(kept, self._listing.problems)
        self._publish()
        self.refresh()

    def unsaved(self) -> list[Run]:
        return [run for run in self._held.values() if run.path is None]

    def _keep_open(self, run: Run) -> None:
        self._opened[run.info.id] = self._recent[run.info.id] = run
        self._recent.move_to_end(run.info.id)
        while len(self._recent) > _KEPT_OPEN:
            self._recent.popitem(last=False)

    def _take(self, listing: Listing) -> None:
        self._listing = listing
        for entry in listing.entries:
            held = self._held.get(entry.info.id)
            if held and held.info == entry.info and entry.info.status != "running":
                del self._held[entry.info.id]
                if held.path == entry.path:
                    self._keep_open(held)
        self._publish()

    def _publish(self) -> None:
        held = [Entry(run.path or NOWHERE, run.info) for run in reversed(self._held.values())]
        visitors = [entry for entry in held if entry.path.parent != self.library.folder]
        by_id = {entry.info.id: entry for entry in (*self._listing.entries, *held)}
        self.visitor_ids = {entry.info.id for entry in visitors}
        own = (entry for run_id, entry in by_id.items() if run_id not in self.visitor_ids)
        entries = (*visitors, *sorted(own, key=lambda entry: start_of(entry.info), reverse=True))
        if entries != self.entries or self._listing.problems != self.problems:
            self.entries, self.problems, self._by_id = entries, self._listing.problems, by_id
            self.changed.emit()


def start_of(info: RunInfo) -> float:
    """To sort by. An imported run may not know when it began."""
    return info.started.timestamp() if info.started else 0.0


def _is_live(*infos: RunInfo) -> bool:
    return any(info.status == "running" for info in infos)
