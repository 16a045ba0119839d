"""A worker process. It takes a plan on standard input, answers on standard output, and ends with its parent."""

import asyncio
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ...descriptors import allow_descriptors
from ...model.errors import LoadlensError
from ..ledger import Ledger
from ..loops.closed_loop import ClosedLoop
from ..loops.driver import Driver
from ..loops.open_loop import OpenLoop
from ..loops.pacer import has_fine_timers
from ..protocol import Failed, Plan, Reach, Reached, Ready, Report, SendSetup, SetRate, Share, Start, Stop
from ..requests.mix import Mix
from ..requests.requests import Requests
from ..transports.pool import Pool
from ..transports.targets import pool_for, reach, tls_for
from .parent_link import ParentLink
from .supervisor import Supervisor

if TYPE_CHECKING:
    from ..captures.cookies import CookieJar


async def serve(link: ParentLink) -> None:
    plan = await link.commands.get()
    assert isinstance(plan, Plan)
    _prepare_process(plan)
    setup = jar = None
    if plan.setup:
        from .setup import WorkerSetup

        setup = WorkerSetup(plan, link)
        plan = await setup.first_plan()
    if plan.connection.cookie_jar:
        from ..captures.cookies import CookieJar

        jar = CookieJar(plan.cookies)
    tls, ledger = tls_for(plan), Ledger(plan.split_header)
    pools = [pool_for(plan, target, tls, ledger, jar) for target in plan.targets]
    begin = _prepare_loop(plan, pools, jar)
    # Full collections would pause sending; with these settings they are rare and find little to scan.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    link.send(Ready())
    command = await link.commands.get()
    if isinstance(command, Reach):
        await asyncio.gather(*(reach(pool, target) for pool, target in zip(pools, plan.targets, strict=True)))
        link.send(Reached(tuple(pool.dialer.address for pool in pools)))
        command = await link.commands.get()
    assert isinstance(command, Start)
    for pool, address in zip(pools, command.addresses, strict=True):
        pool.dialer.address = address
    driver = begin(command.at_ns)

    def send(report: Report) -> None:
        link.send(report)
        if link.clogged and report.end_ns is None:
            link.send(Failed("Loadlens stopped reading its worker's results, so the worker ended the load"))
            link.commands.put_nowait(Stop())

    supervisor = Supervisor(plan, driver, pools, command.at_ns, send)
    while not isinstance(command := await link.commands.get(), Stop):
        if isinstance(command, SetRate):
            driver.set_rate(command.at_s, command.rate_per_s)
        elif setup and isinstance(command, SendSetup):
            setup.send(command)
        elif setup and isinstance(command, Share):
            setup.share(command, driver, jar)
    supervisor.stop()


def _prepare_loop(plan: Plan, pools: list[Pool], jar: "CookieJar | None") -> Callable[[int], Driver]:
    """Does the slow part now. What it returns starts the load at a time."""
    mix = Mix.of(plan)
    if not plan.journeys:
        requests = Requests(plan, mix, lambda kind: pools[kind.target].transport.prepare(kind))
        if plan.closed_loop:
            return partial(ClosedLoop, plan, pools, requests)
        return partial(OpenLoop, plan, pools, requests, mix)
    from ..loops.journeys.closed_journeys import ClosedJourneys
    from ..loops.journeys.open_journeys import OpenJourneys
    from ..loops.journeys.walkers import Walkers

    walkers = Walkers(plan, pools, mix, jar)
    if plan.closed_loop:
        return partial(ClosedJourneys, plan, pools, walkers)
    return partial(OpenJourneys, plan, pools, walkers, mix)


def _prepare_process(plan: Plan) -> None:
    allow_descriptors(plan.own_part(plan.connection_cap) * len(plan.targets))
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)
        if plan.cpus:
            import psutil

            psutil.Process().cpu_affinity(list(plan.cpus))
    if plan.cpus and sys.platform == "linux":
        os.sched_setaffinity(0, plan.cpus)


async def _main() -> None:
    link = ParentLink()

    def crashed(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if error and not isinstance(error, OSError):  # a connection's failure is counted where it is lost
            traceback.print_exception(error)
            os._exit(1)

    asyncio.get_running_loop().set_exception_handler(crashed)
    try:
        await serve(link)
    except LoadlensError as error:
        link.send(Failed(str(error)))
    await asyncio.Event().wait()  # the parent closes our input once it has read everything


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    if sys.platform == "win32" or (sys.platform == "linux" and not has_fine_timers()):
        return asyncio.new_event_loop
    import uvloop

    return uvloop.new_event_loop


if __name__ == "__main__":
    # Ctrl+C and `timeout` reach the whole group; the parent decides.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    try:
        _loop_factory()().run_until_complete(_main())
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # a normal exit would wait for the thread that reads our input
