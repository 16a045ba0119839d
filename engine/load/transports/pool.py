"""The seam between loops and transports. A channel carries one request at a time; a pool holds a target's."""

import asyncio
from collections.abc import Callable
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, Protocol

from ...model.run.records import UNKNOWN, Outcome
from ..ledger import ROW, Ledger
from ..replies.causes import CUT_SHORT, ENDLESS, NO_REPLY, Cause, cause_of, closed_while_idle
from ..replies.readers import StartReader, StreamReader
from ..replies.reply import Reply
from ..requests.requests import ROW_TAIL, Builder, Outgoing, RequestKind
from .dialer import Dialer

if TYPE_CHECKING:  # most workers have no use for it
    from ..captures.cookies import CookieJar

_pack = ROW.pack
_SHORTEST_IDLE_NS = 5_000_000
_CLOSED_AT_ONCE_NS = 100_000_000  # beyond the way there and back


class Sender(Protocol):
    """The journey whose request a channel carries. Loops without journeys name none."""

    @property
    def jar(self) -> "CookieJar | None": ...

    def secrets(self) -> list[str]:
        """What it has captured or received that must not be kept, should a reply repeat it."""
        ...


class Channel:
    """A connection, or a place for an HTTP/2 stream. `sent_ns` is 0 while it carries nothing.

    `reply()` and `body` hold from a reply's head until the next `send`, so in `on_body` and `on_done`.
    At a head whose body is still to come, a transport calls `begin` if the status is an error or the kind is
    `examined`. From then on it gives each piece to `reader`, if there is one.
    """

    # Slots keep attribute access fast: CPython 3.11 gives up on instance dicts of many keys.
    __slots__ = (
        *("body", "done_ns", "due_ns", "first_ns", "kind", "labeler", "open", "pool"),
        *("queued", "reader", "received", "rows", "sender", "sent_ns", "setup_ns", "tail"),
    )
    kind: RequestKind

    def __init__(self, pool: "Pool") -> None:
        self.pool, self.rows, self.labeler = pool, pool.ledger.rows, pool.ledger.labeler
        self.open = True
        self.due_ns = self.sent_ns = self.first_ns = self.done_ns = self.received = self.queued = 0
        self.tail = self.body = b""
        self.reader: StartReader | None = None
        self.sender: Sender | None = None  # set before `send`
        self.setup_ns: tuple[int, int] | None = None  # connect and TLS times, until a request reports them

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        """Sets the fields above and writes the request. Ends, later, in `complete` or `fail`."""
        raise NotImplementedError

    def reply(self) -> Reply:
        raise NotImplementedError

    def close(self) -> None:
        """Drops whatever is under way and leaves the pool."""
        raise NotImplementedError

    def hang_up(self) -> None:
        """Takes what has come of the reply as all of it, and tells the server so. Ends in `complete`."""
        raise NotImplementedError

    def whole_body(self) -> bytes | None:
        """Of a reply that came all at once, and so never called `begin`."""
        return None

    def own_secrets(self) -> list[str]:
        return self.sender.secrets() if self.sender else []

    def begin(self, status: int, now_ns: int) -> None:
        if self.kind.inspected or status not in self.kind.expect_status:
            self.pool.ledger.inspector.begin(self, status, now_ns)

    def complete(self, now_ns: int, status: int) -> None:
        self.done_ns = now_ns
        outcome = label = 0
        if status >= 400 or self.kind.examined:
            kind = self.kind
            if kind.checked or status >= 400:
                outcome = self.pool.ledger.judge(kind, status, self)
            if outcome or kind.inspected:
                outcome = self.pool.ledger.inspect(self, status, outcome, now_ns)
        if self.labeler.wanted:
            label = self.labeler.label(self.reply())
        if self.setup_ns:
            self._add_setup()
        self.rows += _pack(
            self.due_ns,
            self.sent_ns,
            self.first_ns,
            now_ns,
            self.received,
            status,
            outcome,
            label,
            self.queued,
            self.tail,
        )
        self.sent_ns = 0
        on_done = self.pool.on_done  # CPython calls a local faster than a stored function
        on_done(self, now_ns)

    def time_out(self, cause: Cause) -> None:
        """A stream that is being listened to has its own end."""
        if not isinstance(stream := self.reader, StreamReader):
            self.fail(Outcome.TIMEOUT, cause)
        elif not stream.listening:
            self.fail(Outcome.TIMEOUT, cause._replace(detail=ENDLESS))

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        """Ends the request without a whole reply, and closes the channel."""
        now_ns, left = perf_counter_ns(), self.has_left()
        if self.setup_ns:
            self._add_setup()
        sent_ns = self.sent_ns if left else UNKNOWN
        status = self.pool.ledger.inspector.fail(self, outcome, cause, now_ns)
        self.rows += _pack(
            self.due_ns, sent_ns, UNKNOWN, now_ns, self.received, status, outcome, 0, self.queued, self.tail
        )
        if cause:
            self.pool.ledger.blame(cause, self.kind)
        self.sent_ns = 0
        self.close()
        if left:
            self.pool.on_done(self, now_ns)
        else:
            self.pool.on_refused(now_ns, self.sender)

    def has_left(self) -> bool:
        """Whether the request that it carries is on the wire."""
        return True

    def cause_of_loss(self, error: Exception | None, idle_since_ns: int) -> Cause:
        """For a connection that ended under its request. `idle_since_ns` is 0 if it had carried no other."""
        if self.received:
            return CUT_SHORT
        idle_ns = self.due_ns - idle_since_ns if idle_since_ns else 0
        at_once = perf_counter_ns() - self.sent_ns < _CLOSED_AT_ONCE_NS + 2 * self.pool.dialer.connect_ns
        if idle_ns >= _SHORTEST_IDLE_NS and at_once and (not error or isinstance(error, ConnectionError)):
            return closed_while_idle(idle_ns)
        return cause_of(error) if error else NO_REPLY

    def _add_setup(self) -> None:
        assert self.setup_ns
        self.tail = ROW_TAIL.pack(*ROW_TAIL.unpack(self.tail)[:3], *self.setup_ns)
        self.setup_ns = None


class Transport(Protocol):
    """A protocol, for one target."""

    # Whether loops should read the replies that have come before they send. Writes in a row wake the server
    # once and not each, and run warm. HTTP/2 does better still, with one write for all that a read frees.
    sends_in_bursts: bool

    @property
    def capped(self) -> bool:
        """Whether requests that it was given wait for the connection cap."""
        ...

    def prepare(self, kind: RequestKind) -> Builder:
        """Does once what can be done once. What the builder returns is for this transport's channels."""
        ...

    async def open(self, pool: "Pool") -> Channel: ...

    async def reach(self, pool: "Pool") -> Channel:
        """Like `open`, but sure to have been in touch with the target."""
        ...

    def connections(self, pool: "Pool") -> int: ...

    def close(self) -> None:
        """Nothing more is to leave. Its channels are closed next."""


def _ignore(*_: object) -> None:
    pass


class Pool:
    """Opens channels only on demand: an idle connection blocks a server that handles one at a time."""

    def __init__(self, transport: Transport, dialer: Dialer, ledger: Ledger, cap: int) -> None:
        self.transport, self.dialer, self.ledger, self.cap = transport, dialer, ledger, cap
        self.channels: set[Channel] = set()
        self.idle: list[Channel] = []  # last in, first out
        self.dialing: dict[asyncio.Task[None], tuple[RequestKind, int, Sender | None]] = {}  # and when due
        self.detach()

    def detach(self) -> None:
        """Clears what a loop sets to hear of a request's end, a failure to connect, and room under the cap."""
        self.on_done: Callable[[Channel, int], None] = _ignore
        self.on_refused: Callable[[int, Any], None] = _ignore
        self.on_room: Callable[[], None] = _ignore

    @property
    def room(self) -> int:
        return self.cap - len(self.channels) - len(self.dialing)

    def dial(self, outgoing: Outgoing, due_ns: int, sender: Sender | None = None) -> None:
        """Opens a channel for this request alone, so that a slow connect delays it and no other."""
        task = asyncio.get_running_loop().create_task(self._dial(outgoing, due_ns, sender))
        self.dialing[task] = outgoing[0], due_ns, sender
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
        self.transport.close()
        while self.dialing:
            task, (kind, due_ns, _) = self.dialing.popitem()
            task.cancel()
            self.ledger.never_left(kind, due_ns, perf_counter_ns(), Outcome.UNFINISHED, None)
        for channel in self.busy():
            channel.fail(Outcome.UNFINISHED, None)
        self.idle.clear()
        for channel in list(self.channels):
            channel.close()

    async def _dial(self, outgoing: Outgoing, due_ns: int, sender: Sender | None) -> None:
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
                self.on_refused(now_ns, sender)
            return
        del self.dialing[task]
        self.channels.add(channel)
        channel.sender = sender
        channel.send(outgoing, due_ns, 1)


def raise_faults(task: asyncio.Task[None]) -> None:
    """A bug in a task must end the run, not lose requests quietly."""
    if not task.cancelled():
        task.result()
