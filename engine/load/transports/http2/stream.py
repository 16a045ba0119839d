"""The channel of HTTP/2, and the state of the request that it carries."""

from time import perf_counter_ns
from typing import Protocol

from ....model.run.records import Outcome
from ...replies.causes import Cause
from ...replies.reply import Reply
from ...requests.requests import Outgoing
from ..pool import Channel, Pool
from . import frames
from .fields import BlockReply


class Placer(Protocol):
    """Finds each stream a connection."""

    def place(self, stream: "Stream") -> None: ...

    def forget(self, stream: "Stream") -> None: ...

    def why_waiting(self) -> tuple[Outcome, Cause]: ...


class Carrier(Protocol):
    """What a stream needs of its connection."""

    room: int

    def start(self, stream: "Stream") -> None: ...

    def cancel(self, stream: "Stream", code: int) -> None: ...


class Stream(Channel):
    """A place for one request at a time. It stays with a connection for as long as that has room."""

    __slots__ = (
        *("block", "bytes_sent", "id", "left", "link", "missing", "names", "placer"),
        *("refusals", "request_body", "status", "unacknowledged", "unsent", "values", "window"),
    )

    def __init__(self, pool: Pool, placer: Placer) -> None:
        super().__init__(pool)
        self.placer = placer
        self.link: Carrier | None = None
        self.id = self.status = self.refusals = self.unacknowledged = self.window = self.missing = 0
        self.bytes_sent = 0  # beyond its first HEADERS frame, which its tail has counted
        self.left = False
        self.block = self.request_body = b""
        self.unsent = memoryview(b"")
        self.names: list[bytes] = []
        self.values: list[bytes] = []

    def send(self, outgoing: Outgoing, due_ns: int, queued: int) -> None:
        self.kind, (self.block, self.request_body), self.tail = outgoing
        self.due_ns = self.sent_ns = due_ns  # until it leaves
        self.queued = queued
        self.status = self.received = self.first_ns = self.refusals = 0
        self.body = b""
        self.left = False
        link = self.link
        if link and link.room > 0:
            link.start(self)
        else:
            self.placer.place(self)

    def reply(self) -> Reply:
        return BlockReply(self.status, self.names, self.values)

    def hang_up(self) -> None:
        assert self.link
        self.link.cancel(self, frames.CANCEL)
        self.count_bytes()
        self.complete(perf_counter_ns(), self.status)

    def has_left(self) -> bool:
        return self.left

    def fail(self, outcome: Outcome, cause: Cause | None) -> None:
        if self.link:
            self.link.cancel(self, frames.CANCEL)
        elif outcome == Outcome.TIMEOUT and not self.left:
            outcome, cause = self.placer.why_waiting()
        self.count_bytes()
        super().fail(outcome, cause)

    def close(self) -> None:
        self.placer.forget(self)
        self.pool.drop(self)

    def count_bytes(self) -> None:
        self.tail = self.kind.tail(self.bytes_sent + (frames.HEAD.size + len(self.block) if self.left else 0))
        self.bytes_sent = 0
