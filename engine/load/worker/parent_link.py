"""A worker's pipes to its parent. Threads do the waiting, so the event loop never blocks on them."""

import asyncio
import os
import threading

from ..outbox import Outbox
from ..protocol import COMMANDS, Command, Message, framed, read_message

_MOST_UNREAD_BYTES = 64 * 2**20


class ParentLink:
    """A pipe closes when the parent is done with us or dead. Either way the process, and so the load, ends at once."""

    def __init__(self) -> None:
        self.commands: asyncio.Queue[Command] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        self._outbox = Outbox(lambda: os._exit(0))
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def clogged(self) -> bool:
        """The parent has not read for so long that holding more would endanger this machine."""
        return self._outbox.unsent_bytes > _MOST_UNREAD_BYTES

    def send(self, message: Message) -> None:
        self._outbox.put(framed(message))

    def _read(self) -> None:
        with open(0, "rb", closefd=False) as stream:
            while command := read_message(stream, COMMANDS):
                self._loop.call_soon_threadsafe(self.commands.put_nowait, command)
        os._exit(0)
