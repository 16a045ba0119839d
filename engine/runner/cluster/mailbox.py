"""Bytes in both directions between the controller and one Dask worker, by two queues on the scheduler.

Both ends connect to the scheduler and never to each other, so no route to a worker is needed.
"""

import asyncio
from contextlib import suppress
from typing import Any, Self

from distributed import Client, Queue
from distributed.protocol.serialize import to_serialize

from ..hosts.framing import PIECE_BYTES

# Only so that the scheduler lets go; the relay and the controller notice silence far sooner.
_PATIENCE_S = 40.0
_TIDY_S = 1.0
_HOLDS = 2  # the scheduler counts one for making a queue, and one for awaiting it
_DATA, _END = b"d", b"e"


async def connect(client: Any) -> None:
    await client
    for topic in ("print", "warn"):  # what others' tasks print would break a command's JSON
        client.unsubscribe_topic(topic)


class Mailbox:
    """Once the other end has finished, `last_words` has its reason. Dask's errors are passed on."""

    def __init__(self, client: Client, inbox: str, outbox: str) -> None:
        # With room for one piece, a sender gathers what comes meanwhile, and little rests on the scheduler.
        self._inbox: Any = Queue(inbox, client, maxsize=1)
        self._outbox: Any = Queue(outbox, client, maxsize=1)
        self.last_words: str | None = None

    async def open(self) -> Self:
        await self._inbox
        await self._outbox
        return self

    async def forward(self, source: asyncio.StreamReader) -> None:
        while data := await source.read(PIECE_BYTES):
            await _put(self._outbox, _DATA + data, _PATIENCE_S)

    async def finish(self, last_words: str = "") -> None:
        await _put(self._outbox, _END + last_words.encode(), _PATIENCE_S)

    async def receive(self) -> bytes:
        """Empty at the end."""
        piece = bytes(await self._inbox.get(timeout=_PATIENCE_S))
        if piece.startswith(_DATA):
            return piece[1:]
        self.last_words = piece[1:].decode(errors="replace")
        return b""

    async def close(self) -> None:
        """If the other end is gone, this does its part too, or the scheduler would keep the queues for ever."""
        abandoned = self.last_words is None
        with suppress(Exception):
            async with asyncio.timeout(_TIDY_S):
                # Requests that still wait on the scheduler would time out, each with a traceback in its log.
                if abandoned and not await self._inbox.qsize():
                    await _put(self._inbox, _END, _TIDY_S)
                if abandoned:
                    await self._outbox.get(batch=True)
        for each in (self._inbox, self._outbox) * _HOLDS * (1 + abandoned):
            each.close()


async def _put(queue: Any, piece: bytes, wait_s: float) -> None:
    # The scheduler passes this on unopened. Plain bytes it would write to its log, at the level DEBUG.
    await queue.put(to_serialize(piece), timeout=wait_s)
