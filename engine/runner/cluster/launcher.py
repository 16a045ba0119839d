"""Starts a relay on each worker of a Dask cluster. Dask is imported only when that happens."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress

from ...model.errors import RunError
from ...model.scenario.checks.machines import scheduler_of
from ..hosts.link import HostLink
from .extra import require_dask

_CLOSE_S = 4.0
_THREAD = "loadlens-dask"


class ClusterLauncher:
    """Dask's client and all links share one event loop, on a thread of its own."""

    def __init__(self, address: str, stopping: Callable[[], bool]) -> None:
        scheduler = scheduler_of(address)
        host = f"[{scheduler.host}]" if ":" in scheduler.host else scheduler.host
        self._address, self._stopping = f"{scheduler.scheme}://{host}:{scheduler.port}", stopping
        self._links: Future[Sequence[HostLink]] = Future()
        self._closed: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name=_THREAD, daemon=True)

    def launch(self) -> Sequence[HostLink]:
        require_dask(self._stopping)
        self._thread.start()
        while not wait([self._links], 0.05).done:
            if self._stopping():
                raise RunError("The run was stopped before the cluster answered")
        return self._links.result()

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
        if self._thread.is_alive():
            self._thread.join(_CLOSE_S)

    async def _serve(self) -> None:
        holding = asyncio.create_task(self._hold())
        await asyncio.wrap_future(self._closed)
        holding.cancel()
        with suppress(asyncio.CancelledError):
            await holding

    async def _hold(self) -> None:
        try:
            from .membership import worker_links

            for handler in logging.getLogger("distributed").handlers:
                handler.addFilter(_is_not_ours)
            async with worker_links(self._address) as links:
                self._links.set_result(links)
                await asyncio.Event().wait()
        except Exception as error:
            if self._links.done():
                raise
            self._links.set_exception(error)


def _is_not_ours(record: logging.LogRecord) -> bool:
    """Dask prints tracebacks of what the run's failure already says. Other clients in this process keep theirs."""
    return record.threadName != _THREAD
