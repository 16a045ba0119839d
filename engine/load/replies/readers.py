"""What takes the pieces of one reply's body, once its head has shown that they are wanted."""

import asyncio
from collections.abc import Callable
from time import perf_counter_ns

from ...model import limits
from ...model.run.records import UNKNOWN
from ..protocol import EVENTS
from .causes import Cause
from .events import EventCounter
from .unpacking import UNPACKERS, UNPACKING_ERRORS

UNDECODABLE = "the stream cannot be decoded"
_START_BYTES = 2**17 + 1024  # a block of Zstandard, which decodes only whole
_STREAM_START_BYTES = 1024  # every open stream holds this


class StartReader:
    """Keeps the start of a body, as it came."""

    __slots__ = ("start", "status")

    def __init__(self, status: int) -> None:
        self.status, self.start = status, b""

    def feed(self, piece: bytes, now_ns: int) -> None:
        if room := _START_BYTES - len(self.start):
            self.start += piece[:room]


class _TooDenseError(Exception):
    pass


class StreamReader(StartReader):
    """Adds a `protocol.EVENTS` record to `records` for each piece that completes events."""

    __slots__ = (
        *("_counter", "_due_ns", "_found", "_piece_ns", "_records", "_request", "_timer", "_unpack"),
        *("_unpacked", "cut", "events", "last_ns", "problem"),
    )

    def __init__(
        self,
        status: int,
        counter: EventCounter,
        encoding: bytes,
        records: bytearray,
        request: int,
        due_ns: int,
    ) -> None:
        super().__init__(status)
        self._counter, self._records, self._request, self._due_ns = counter, records, request, due_ns
        self._unpack = UNPACKERS[encoding](self._take_plain) if encoding in UNPACKERS else None
        self._timer: asyncio.TimerHandle | None = None
        self.events = self._found = self._unpacked = self._piece_ns = 0
        self.last_ns = UNKNOWN  # of the last event
        self.cut = False  # by us, and not by the server
        self.problem: Cause | None = None

    @property
    def listening(self) -> bool:
        return self._timer is not None

    def listen(self, until_ns: int, hang_up: Callable[[], None]) -> None:
        """It hangs up in a later turn of the event loop, as the caller is in the middle of a read."""
        wait_s = max((until_ns - perf_counter_ns()) / 1e9, 0.001)
        self._timer = asyncio.get_running_loop().call_later(wait_s, self._end_listening, until_ns, hang_up)

    def _end_listening(self, until_ns: int, hang_up: Callable[[], None]) -> None:
        if perf_counter_ns() < until_ns:  # timers may fire early
            self.listen(until_ns, hang_up)
        else:
            self.cut = True
            hang_up()

    def feed(self, piece: bytes, now_ns: int) -> None:
        if len(self.start) < _STREAM_START_BYTES:
            self.start += piece[:_STREAM_START_BYTES]
        count = self._count_packed(piece) if self._unpack else self._counter.feed(piece)
        if count:
            self._note(count, now_ns)
        if self._counter.begun:
            self._piece_ns = now_ns

    def close(self, now_ns: int, *, whole: bool) -> None:
        if self._timer:
            self._timer.cancel()
        if whole and not self.cut and self._counter.end():
            self._note(1, self._piece_ns)
        if self.cut and not self.events:
            self._note(0, now_ns)
        self._timer = self._unpack = None  # each refers to this object, and collections are rare

    def _note(self, count: int, now_ns: int) -> None:
        self._records += EVENTS.pack(self._due_ns, now_ns, self.last_ns, count, self._request)
        self.events += count
        self.last_ns = now_ns if count else UNKNOWN

    def _count_packed(self, piece: bytes) -> int:
        assert self._unpack
        self._found = self._unpacked = 0
        try:
            if not self.problem:
                self._unpack(piece)
        except UNPACKING_ERRORS:
            self.problem = Cause(UNDECODABLE, "it is not what its Content-Encoding says")
        except _TooDenseError:
            most = limits.UNPACKED_READ_BYTES // 2**20
            self.problem = Cause(UNDECODABLE, f"one read of it unpacks to more than {most} MiB")
        return self._found

    def _take_plain(self, plain: bytes) -> None:
        self._unpacked += len(plain)
        if self._unpacked > limits.UNPACKED_READ_BYTES:  # the worker would stand still
            raise _TooDenseError
        self._found += self._counter.feed(plain)
