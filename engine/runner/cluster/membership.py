"""The connection to a Dask scheduler, and a link to each of its workers for as long as Dask counts it in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from distributed import Client, Security

from ...model import limits
from ...model.errors import RunError
from ..hosts.framing import printable
from .mailbox import connect
from .worker_link import WorkerLink, described

CONNECT_S = 5.0
_ROLL_CALL_S = 0.25
_LEAVE_S = 1.0
_TLS_KEYS = (
    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, or the same in ~/.config/dask/"
)


@asynccontextmanager
async def worker_links(address: str) -> AsyncIterator[list[WorkerLink]]:
    """Workers that join later take no part. Raises RunError."""
    client = _client(address)
    try:
        workers = await _workers(client, address)
        links = [WorkerLink(client, worker, name) for name, worker in workers]
        watching = asyncio.create_task(_watch(client, links))
        try:
            yield links
        finally:
            for link in links:
                link.close()
            await asyncio.gather(*(link.task for link in links))
            watching.cancel()
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), _LEAVE_S)


def _client(address: str) -> Any:
    try:
        security = Security()
        encrypted = security.get_connection_args("client")["ssl_context"]
    except (OSError, ValueError) as error:
        raise RunError(f"Dask's TLS keys could not be read ({described(error)}). See {_TLS_KEYS}") from error
    if address.startswith("tls://") and not encrypted:
        raise RunError(f"{address} needs TLS keys, and Dask has none on this machine. Set {_TLS_KEYS}")
    if security.require_encryption and not address.startswith("tls://"):
        raise RunError(f"Dask is set to require encryption, so write {address.replace('tcp:', 'tls:', 1)}")
    return Client(address, security=security, timeout=CONNECT_S, asynchronous=True, set_as_default=False)


async def _workers(client: Any, address: str) -> list[tuple[str, str]]:
    """The name and address of each."""
    try:
        async with asyncio.timeout(2 * CONNECT_S):
            await connect(client)
            listed = (await client.scheduler.identity(n_workers=-1))["workers"]
    except Exception as error:
        keys = (
            "that one CA signed its keys and this machine's"
            if address.startswith("tls:")
            else "whether it needs tls://"
        )
        raise RunError(
            f"No Dask scheduler answered at {address} ({described(error)}). Check that it runs there, and {keys}"
        ) from error
    workers = [(_name(str(facts["name"]), worker), worker) for worker, facts in listed.items()]
    if not workers:
        raise RunError(
            f"The Dask scheduler at {address} has no workers. Start one with `dask worker {address}`"
        )
    if len(workers) > limits.HOSTS:
        raise RunError(
            f"A run may have {limits.HOSTS} hosts at most, and this cluster has {len(workers):,} workers"
        )
    return sorted(workers)


def _name(given: str, address: str) -> str:
    """Unless it was given one, a worker is named by its address or by a number."""
    return printable(address.partition("://")[2] if given == address or given.isdecimal() else given, 100)


async def _watch(client: Any, links: list[WorkerLink]) -> None:
    with suppress(Exception):  # each link finds out by itself that the scheduler is gone
        while True:
            await asyncio.sleep(_ROLL_CALL_S)
            members = await client.nthreads()
            for link in links:
                if link.address not in members:
                    link.lose("its Dask worker died or left the cluster")
