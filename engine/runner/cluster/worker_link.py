"""The controller's end of the link to one Dask worker."""

import asyncio
import re
import shlex
import sysconfig
import uuid
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ...model.scenario.syntax.address import is_loopback
from ...version import VERSION
from ..hosts.framing import printable
from .far_end import start_relay
from .mailbox import Mailbox

_PARTING_S = 1.0


def is_private(address: str) -> bool:
    """Whether a connection to this Dask address may carry secrets."""
    parts = urlsplit(address)
    return parts.scheme == "tls" or is_loopback(parts.hostname or "")


class WorkerLink:
    """It is made on the launcher's loop, where `lose` is called too. The methods of a `HostLink` are for other threads."""

    def __init__(self, client: Any, address: str, name: str) -> None:
        self.address, self.name = address, name
        self.private = False  # until the worker has said how it reaches the scheduler
        self._client, self._loop = client, asyncio.get_running_loop()
        self._unsent = asyncio.StreamReader()
        self._received: asyncio.Queue[bytes] = asyncio.Queue(1)
        self._lost: asyncio.Future[str] = self._loop.create_future()
        self._closing = asyncio.Event()
        self._python, self._why = "python3", ""
        self._ended = False
        self.task = asyncio.create_task(self._serve())

    def send(self, data: bytes) -> None:
        if self._ended:
            raise BrokenPipeError
        with suppress(RuntimeError):  # the loop has ended meanwhile
            self._loop.call_soon_threadsafe(lambda: self._closing.is_set() or self._unsent.feed_data(data))

    def receive(self) -> bytes:
        if self._ended:
            return b"" if self._received.empty() else self._received.get_nowait()
        with suppress(RuntimeError, CancelledError):
            return asyncio.run_coroutine_threadsafe(self._received.get(), self._loop).result()
        return b""

    def why_ended(self) -> str:
        return self._why

    def how_to_install(self) -> str:
        wheel = f"loadlens-{VERSION}-py3-none-any.whl"
        install = shlex.join([self._python, "-m", "pip", "install"])
        return (
            f"To install this version, run `pip wheel --no-deps -w dist .` in its checkout, "
            f"copy dist/{wheel} to the worker, run "
            f"`{install} {wheel} && {install} --force-reinstall --no-deps {wheel}` there, and restart the worker"
        )

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._close)

    def lose(self, why: str) -> None:
        if not self._lost.done():
            self._lost.set_result(why)

    def _close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._unsent.feed_eof()
            self._loop.call_later(_PARTING_S, self.lose, "")
            if self._received.full():  # nobody may be reading any more
                self._received.get_nowait()

    async def _serve(self) -> None:
        queues = [f"loadlens-{uuid.uuid4().hex}-{way}" for way in ("orders", "answers")]
        mailbox = Mailbox(self._client, *reversed(queues))
        talk = asyncio.create_task(self._talk(mailbox, queues))
        await asyncio.wait([talk, self._lost], return_when=asyncio.FIRST_COMPLETED)
        self._why = talk.result() if talk.done() else self._lost.result()
        talk.cancel()
        if self._received.empty():
            self._received.put_nowait(b"")
        self._ended = True
        await mailbox.close()

    async def _talk(self, mailbox: Mailbox, queues: list[str]) -> str:
        """Returns why it ended."""
        try:
            await mailbox.open()
            self._python = printable(f"{await self._run(sysconfig.get_path, 'scripts')}/python")
            reached = await self._run(start_relay, *queues)
        except Exception as error:
            # A worker that cannot load the function answers with the error's text alone.
            if not re.search("ModuleNotFoundError|ImportError|AttributeError", said := repr(error)):
                return f"Dask could not start the relay there ({described(error)})"
            has = (
                "no Loadlens" if re.search(r"named \\?'loadlens\\?'", said) else "another version of Loadlens"
            )
            return f"its Dask worker has {has}, and this is {VERSION}. {self.how_to_install()}"
        self.private = is_private(self._client.scheduler.address) and is_private(reached)
        try:
            async with asyncio.TaskGroup() as ways:
                ways.create_task(self._pass_orders(mailbox))
                while data := await mailbox.receive():
                    if not self._closing.is_set():
                        await self._received.put(data)
                self._closing.set()
                self._unsent.feed_eof()
        except ExceptionGroup as errors:
            if isinstance(error := errors.exceptions[0], KeyError):  # the other end has removed the queues
                return "its relay heard nothing from this machine, and ended"
            return f"the connection to the Dask scheduler was lost ({described(error)})"
        return printable(mailbox.last_words or "")

    async def _pass_orders(self, mailbox: Mailbox) -> None:
        await mailbox.forward(self._unsent)
        await mailbox.finish()

    async def _run(self, function: Any, *arguments: str) -> str:
        """The function goes by its name, so the two Pythons need not be of one version."""
        return str((await self._client.run(function, *arguments, workers=[self.address]))[self.address])


def described(error: BaseException) -> str:
    """Dask wraps the cause in errors that say little."""
    while error.__cause__:
        error = error.__cause__
    return printable(getattr(error, "strerror", None) or str(error) or type(error).__name__, 160)
