"""Writes a large request as fast as the socket takes it, so that it can be counted and given up midway."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

LARGE_BYTES = 32 * 1024  # a smaller request is one write
SLICE_BYTES = 128 * 1024  # for each turn of the event loop, so that other requests are not held up


class Upload:
    """Its protocol passes on `pause_writing` and `resume_writing`."""

    def __init__(self, transport: Any, data: bytes) -> None:
        self._transport, self._data = transport, memoryview(data)
        self._written = self._buffered = 0
        self._paused = self._stopped = False

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False
        asyncio.get_running_loop().call_soon(self.write)

    def write(self) -> None:
        if self._paused or self._stopped or self._transport.is_closing():
            return
        piece = self._data[self._written : self._written + SLICE_BYTES]
        self._written += len(piece)
        self._transport.write(piece)
        self._buffered = (
            len(piece) if self._transport.is_closing() else self._transport.get_write_buffer_size()
        )
        if self._written < len(self._data):
            asyncio.get_running_loop().call_soon(self.write)

    def stop(self) -> tuple[int, bool]:
        """How many bytes the socket took, and whether all have left it, so that another request can follow."""
        self._stopped = True
        if self._transport.is_closing():  # its buffer is gone
            return max(self._written - self._buffered, 0), False
        sent = max(self._written - self._transport.get_write_buffer_size(), 0)
        return sent, sent == len(self._data) and not is_backed_up(self._transport)


def is_backed_up(transport: Any) -> bool:
    """Whether bytes that were written are still on this side. The kernel holds megabytes; only Linux tells."""
    if transport.get_write_buffer_size():
        return True
    if sys.platform == "linux" and (sock := transport.get_extra_info("socket")):
        import fcntl
        import termios

        with suppress(OSError, ValueError):
            return any(fcntl.ioctl(sock.fileno(), termios.TIOCOUTQ, bytes(4)))
    return False
