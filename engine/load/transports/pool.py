"""The seam between loops and transports. A channel carries one request at a time; a pool holds a target's."""

import asyncio
from collections.abc import Callable
from time import perf_counter_ns
from typing import Protocol

from ...model.run.records import UNKNOWN, Outcome
from ..replies.causes import Cause, cause_of
from ..replies.ledger import ROW, Ledger
from ..replies.reply import TextReply
from ..requests.requests import ROW_TAIL, Outgoing, RequestKind
from .dialer import Dialer

_pack = ROW.pack


class Channel:
    """A connection, or an HTTP/2 stream. `sent_ns` is 0 while it carries nothing."""

    # Slots keep attribute access fast: CPython 3.11 gives up on instance dicts of many keys.
    __slots__ = (
        *("due_ns", "first_ns", "kind", "label", "ledger", "open", "pool"),
        *("queued", "received", "rows", "sent_ns", "setup_ns", "tail"),
    )
    kind: RequestKind

    def __init__(self, pool: "Pool") -> None:
        self.pool, self.ledger = pool, pool.ledger
        self.rows, self.label = pool.ledger.rows, pool.ledger.labeler.label
        self.open = True
        self.due_ns = self.sent_ns = self.first_ns = self.received = self.queued = 0
        self.tail = b""
        self.setup_ns: tuple[int, int] | None = (
            None  # connect and TLS times, until a request has reported them
        )

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        """Sets the fields above and writes the request. Ends, later, in `complete` or `fail`."""
        raise NotImplementedError

    def close(self) -> None:
        """Drops whatever is under way and leaves the pool."""
        raise NotImplementedError

    def complete(self, now_ns: int, status: int, reply: bytes, body: bytes) -> None:
        """`reply` starts with the reply's head, in HTTP/1.1 form."""
        done_ns, outcome = now_ns, 0
        if status >= 400 or self.kind.checked:
            outcome = self.ledger.judge(self.kind, status, reply, body)
            now_ns = perf_counter_ns()
        if self.setup_ns:
            self._add_setup()
        self.rows += _pack(
            self.due_ns,
            self.sent_ns,
            self.first_ns,
            done_ns,
            self.received,
            status,
            outcome,
            self.label(TextReply(status, reply)),
            self.queued,
            self.tail,
        )
        self.sent_ns = 0
        self.pool.on_done(self, now_ns)

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        """Ends the request without a reply, and closes the channel. Nothing is ever sent again."""
        now_ns = perf_counter_ns()
        if self.setup_ns:
            self._add_setup()
        sent_ns = self.sent_ns if self.has_left() else UNKNOWN
        self.rows += _pack(
            self.due_ns, sent_ns, UNKNOWN, now_ns, self.received, 0, outcome, 0, self.queued, self.tail
        )
        if cause:
            self.ledger.blame(cause, self.kind)
        self.sent_ns = 0
        self.close()
        self.pool.on_done(self, now_ns)

    def has_left(self) -> bool:
        """Whether the request that it carries is on the wire."""
        return True

    def count_sent(self, size: int) -> None:
        """For transports whose bytes on the wire are not the HTTP/1.1 text."""
        self.tail = ROW_TAIL.pack(min(size, 2**32 - 1), self.kind.number, 1, UNKNOWN, UNKNOWN)

    def _add_setup(self) -> None:
        assert self.setup_ns
        self.tail = ROW_TAIL.pack(*ROW_TAIL.unpack(self.tail)[:3], *self.setup_ns)
        self.setup_ns = None


class Transport(Protocol):
    async def open(self, pool: "Pool") -> Channel: ...

    async def reach(self, pool: "Pool") -> Channel:
        """Like `open`, but sure to have been in touch with the target."""
        ...

    def connections(self, pool: "Pool") -> int: ...


def _ignore(*_: object) -> None:
    pass


class Pool:
    """Opens channels only on demand: an idle connection blocks a server that handles one at a time."""

    def __init__(self, transport: Transport, dialer: Dialer, ledger: Ledger, cap: int) -> None:
        self.transport, self.dialer, self.ledger, self.cap = transport, dialer, ledger, cap
        self.channels: set[Channel] = set()
        self.idle: list[Channel] = []  # last in, first out
        self.dialing: dict[asyncio.Task[None], tuple[RequestKind, int]] = {}  # for whom, and due when
        self.detach()

    def detach(self) -> None:
        """Clears what a loop sets to hear of a request's end, a failure to connect, and room under the cap."""
        self.on_done: Callable[[Channel, int], None] = _ignore
        self.on_refused: Callable[[int], None] = _ignore
        self.on_room: Callable[[], None] = _ignore

    @property
    def room(self) -> int:
        return self.cap - len(self.channels) - len(self.dialing)

    def dial(self, outgoing: Outgoing, due_ns: int) -> None:
        """Opens a channel for this request alone, so that a slow connect delays it and no other."""
        task = asyncio.get_running_loop().create_task(self._dial(outgoing, due_ns))
        self.dialing[task] = outgoing[0], due_ns
        task.add_done_callback(raise_faults)

    def adopt(self, channel: Channel) -> None:
        if channel.open:
            self.channels.add(channel)
            self.idle.append(channel)

    def drop(self, channel: Channel) -> None:
        channel.open = False
        if channel in self.channels:
            self.channels.remove(channel)
            if channel in self.idle:
                self.idle.remove(channel)
            self.on_room()

    def busy(self) -> list[Channel]:
        if len(self.idle) == len(self.channels):
            return []
        return [channel for channel in self.channels if channel.sent_ns]

    def close(self) -> None:
        """What is in flight becomes unfinished."""
        self.detach()
        while self.dialing:
            task, (kind, due_ns) = self.dialing.popitem()
            task.cancel()
            self.ledger.never_left(kind, due_ns, perf_counter_ns(), Outcome.UNFINISHED, None)
        for channel in self.busy():
            channel.fail(Outcome.UNFINISHED, None)
        self.idle.clear()
        for channel in list(self.channels):
            channel.close()

    async def _dial(self, outgoing: Outgoing, due_ns: int) -> None:
        task = asyncio.current_task()
        assert task
        try:
            async with asyncio.timeout(self.dialer.connection.timeout_s):
                channel = await self.transport.open(self)
            if not channel.open:
                raise ConnectionResetError
        except OSError as error:
            if self.dialing.pop(task, None):
                now_ns = perf_counter_ns()
                self.ledger.never_left(outgoing[0], due_ns, now_ns, Outcome.CONNECTION_ERROR, cause_of(error))
                self.on_refused(now_ns)
            return
        del self.dialing[task]
        self.channels.add(channel)
        channel.send(outgoing, due_ns, 1)


def raise_faults(task: asyncio.Task[None]) -> None:
    """A bug in a task must end the run, not lose requests quietly."""
    if not task.cancelled():
        task.result()
