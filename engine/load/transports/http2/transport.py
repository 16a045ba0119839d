"""Shares a target's connections among its streams, and opens more as they are needed."""

import asyncio
from bisect import insort
from collections import deque
from operator import attrgetter
from time import perf_counter_ns

from ....model.run.records import Outcome
from ...replies.causes import NEVER_SENT, Cause, cause_of
from ...requests.requests import Builder, Outgoing, RequestKind
from ..dialer import Dialer
from ..pool import Channel, Pool, raise_faults
from . import frames
from .link import MOST_STREAMS, Link
from .stream import Stream

_due_of = attrgetter("due_ns")


class Http2Transport:
    """A stream that finds no room waits here, in the order of due times."""

    sends_in_bursts = False

    def __init__(self, dialer: Dialer, most_connections: int) -> None:
        self._dialer, self._most_connections = dialer, most_connections
        self._links: list[Link] = []
        self._setups_ns: dict[Link, tuple[int, int]] = {}  # until a request has reported them
        self._opening: set[asyncio.Task[None]] = set()
        self._waiting: deque[Stream] = deque()
        self._streams_each = 0  # as the server last allowed
        self._pool: Pool | None = None
        self._closed = False

    @property
    def capped(self) -> bool:
        return bool(self._waiting) and len(self._links) >= self._most_connections

    def prepare(self, kind: RequestKind) -> Builder:
        framed_at = frames.framed_from(kind, self._dialer.origin)

        def build(index: int) -> Outgoing:
            framed = framed_at(index)
            return kind, framed, kind.tail(frames.HEAD.size + len(framed.block))

        return build

    async def open(self, pool: Pool) -> Channel:
        if not self._pool:
            self._pool, pool.cap = pool, self._most_connections * MOST_STREAMS
        return Stream(pool, self)

    async def reach(self, pool: Pool) -> Channel:
        stream = await self.open(pool)
        await self._connect()
        return stream

    def connections(self, pool: Pool) -> int:
        return len(self._links)

    def close(self) -> None:
        self._closed = True
        for task in self._opening:
            task.cancel()
        for link in list(self._links):
            link.retire()

    def place(self, stream: Stream) -> None:
        stream.link = None
        insort(self._waiting, stream, key=_due_of)
        self._place_waiting()
        if not stream.link:
            stream.queued = 1
            if not stream.left:
                stream.sent_ns = perf_counter_ns()  # its wait for a place ends one timeout from now

    def forget(self, stream: Stream) -> None:
        if not stream.link and stream in self._waiting:
            self._waiting.remove(stream)

    def why_waiting(self) -> tuple[Outcome, Cause]:
        if self._opening:
            return Outcome.CONNECTION_ERROR, cause_of(TimeoutError())
        return Outcome.UNSENT, NEVER_SENT

    def _links_changed(self) -> None:
        self._links = [link for link in self._links if not link.retired]
        if self._pool and self._links:
            self._streams_each = max(self._links[-1].most_streams, 1)
            self._pool.ledger.streams_per_connection = self._streams_each
            cap, self._pool.cap = self._pool.cap, self._most_connections * self._streams_each
            if self._pool.cap > cap:
                self._pool.on_room()
        self._place_waiting()

    def _place_waiting(self) -> None:
        if self._closed:
            return
        waiting = self._waiting
        for link in self._links:
            while waiting and link.room > 0:
                stream = waiting.popleft()
                stream.link = link
                stream.setup_ns = stream.setup_ns or self._setups_ns.pop(link, None)
                link.start(stream)
        for link in self._links:
            link.awaited = bool(waiting)
        while self._lacks_a_connection():
            task = asyncio.get_running_loop().create_task(self._open_link())
            self._opening.add(task)
            task.add_done_callback(raise_faults)

    def _lacks_a_connection(self) -> bool:
        coming = len(self._opening) * (self._streams_each or len(self._waiting))
        if len(self._waiting) <= coming or any(not link.most_streams for link in self._links):
            return False  # a server that allows no streams for now would allow none on another connection
        return len(self._links) + len(self._opening) < self._most_connections

    async def _open_link(self) -> None:
        task, started_ns, cause = asyncio.current_task(), perf_counter_ns(), None
        assert task
        try:
            async with asyncio.timeout(self._dialer.connection.timeout_s):
                await self._connect()
        except OSError as error:
            cause = cause_of(error)
        if cause:  # those that it would have carried take the failure
            waited = [stream for stream in self._waiting if stream.due_ns <= started_ns]
            for stream in waited[: self._streams_each if self._links else None]:
                stream.fail(Outcome.CONNECTION_ERROR, cause)
        self._opening.discard(task)
        self._place_waiting()

    async def _connect(self) -> None:
        link, connect_ns, tls_ns = await self._dialer.connect(lambda: Link(self._links_changed))
        try:
            await link.settled.wait()
        except BaseException:
            link.retire()
            raise
        if link.retired:
            raise (
                ConnectionResetError if link.most_streams else OSError("the server did not answer in HTTP/2")
            )
        self._links.append(link)
        self._setups_ns = {each: ns for each, ns in self._setups_ns.items() if not each.retired}
        self._setups_ns[link] = connect_ns, tls_ns
        self._links_changed()
