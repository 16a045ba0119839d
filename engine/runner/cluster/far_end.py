"""What runs inside a Dask worker: it starts the relay, and passes its bytes on.

It is no task. Dask runs a dead worker's task again even with `retries=0`, and the load would be sent twice.
"""

import asyncio
import signal
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Any

from distributed import Client, Worker

from ...child import child_command
from ..hosts.framing import PIECE_BYTES
from ..hosts.link import RELAY_MODULE
from .mailbox import Mailbox, connect

_PARTING_S = 2.0
_ERROR_BYTES = 4096
_serving: set[asyncio.Task[None]] = set()  # the loop alone would let them be collected


async def start_relay(orders: str, answers: str, dask_worker: Worker) -> str:
    """Takes the names of two queues, and returns the address at which this worker reaches the scheduler.

    Dask logs the arguments of a call that fails, so nothing else may be among them.
    """
    address = dask_worker.scheduler.address
    client: Any = Client(address, security=dask_worker.security, asynchronous=True, set_as_default=False)
    try:
        await connect(client)
        mailbox = await Mailbox(client, orders, answers).open()
        relay = await asyncio.create_subprocess_exec(
            *child_command(RELAY_MODULE), stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=PIECE_BYTES
        )
    except BaseException:
        await client.close()
        raise
    _serving.add(task := asyncio.create_task(_serve(client, mailbox, relay)))
    task.add_done_callback(_serving.discard)
    return address


async def _serve(client: Any, mailbox: Mailbox, relay: Process) -> None:
    ended = asyncio.create_task(_how_it_ends(relay))
    ways = [
        asyncio.create_task(_pass_orders(mailbox, relay)),
        asyncio.create_task(_pass_answers(mailbox, relay, ended)),
    ]
    try:
        await asyncio.wait([ended, *ways], return_when=asyncio.FIRST_COMPLETED)
        assert relay.stdin
        relay.stdin.close()  # which ends it, and its workers
        await asyncio.wait(ways, timeout=_PARTING_S)
    finally:
        for task in (ended, *ways):
            task.cancel()
        with suppress(ProcessLookupError):
            relay.kill()
        await asyncio.gather(ended, *ways, return_exceptions=True)
        await mailbox.close()
        await client.close()


async def _pass_orders(mailbox: Mailbox, relay: Process) -> None:
    assert relay.stdin
    while data := await mailbox.receive():
        if not relay.stdin.is_closing():
            with suppress(OSError):  # its end is told the other way
                relay.stdin.write(data)
                await relay.stdin.drain()


async def _pass_answers(mailbox: Mailbox, relay: Process, ended: asyncio.Task[str]) -> None:
    assert relay.stdout
    await mailbox.forward(relay.stdout)
    await mailbox.finish(await ended)


async def _how_it_ends(relay: Process) -> str:
    assert relay.stderr
    errors = b""
    while data := await relay.stderr.read(_ERROR_BYTES):
        errors = (errors + data)[-_ERROR_BYTES:]
    code = await relay.wait()
    how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"ended with code {code}"
    return ": ".join([f"its relay {how}", *errors.decode(errors="replace").strip().splitlines()[-1:]])
