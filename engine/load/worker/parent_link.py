"""A worker's pipes to its parent. Threads do the waiting, so the event loop never blocks on them."""

import asyncio
import os
import queue
import threading

from ..protocol import COMMANDS, Command, Message, framed, read_message

_MOST_UNREAD_BYTES = 64 * 2**20


class ParentLink:
    def __init__(self) -> None:
        self.commands: asyncio.Queue[Command] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._queued_bytes = self._written_bytes = 0  # one thread writes each
        self._output = os.dup(1)
        os.dup2(2, 1)  # a stray print must not break the framing
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()

    @property
    def clogged(self) -> bool:
        """The parent has not read for so long that holding more would endanger this machine."""
        return self._queued_bytes - self._written_bytes > _MOST_UNREAD_BYTES

    def send(self, message: Message) -> None:
        data = framed(message)
        self._queued_bytes += len(data)
        self._outbox.put(data)

    def _read(self) -> None:
        """The pipe closes when the parent is done with us or dead. Either way the load must end now."""
        with open(0, "rb", closefd=False) as stream:
            while command := read_message(stream, COMMANDS):
                self._loop.call_soon_threadsafe(self.commands.put_nowait, command)
        os._exit(0)

    def _write(self) -> None:
        while True:
            rest = memoryview(self._outbox.get())
            while rest:
                try:
                    written = os.write(self._output, rest)
                except OSError:
                    os._exit(0)
                rest = rest[written:]
                self._written_bytes += written
