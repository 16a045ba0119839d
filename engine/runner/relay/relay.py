"""The relay's process. Its first order says what it is for, and it ends with its link."""

import os
import queue
import signal
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from ...load.protocol import Failed, Plan
from ...model.errors import LoadlensError
from ..hosts.messages import Assignment, Order
from ..hosts.watch_messages import FindServer
from .controller_link import IDLE_S, ControllerLink
from .sending import LoadSender
from .watching import watch_server


def _serve() -> None:
    orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
    link = ControllerLink(orders.put)

    def next_order() -> Order | None:
        while link.silent_s < IDLE_S:
            with suppress(queue.Empty):
                return orders.get(timeout=1)
        return None

    first = next_order()
    try:
        if isinstance(first, FindServer):
            watch_server(first, orders, link)
        elif isinstance(first, Assignment) and isinstance(plan := next_order(), Plan):
            LoadSender(link, orders, first, plan).serve()
    except (LoadlensError, OSError) as error:
        link.send(Failed(str(error)))
        while next_order():  # the controller ends the link once it has read that
            pass


def main() -> NoReturn:
    if sys.stdin.isatty():
        sys.exit("The relay is started by `loadlens run --ssh HOST` on another machine, and not by hand.")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # under a Dask worker, Ctrl+C reaches the whole group
    code = 0
    try:
        _serve()
    except BaseException:
        traceback.print_exc()
        code = 1
    os._exit(code)  # a normal exit would wait for the thread that reads our input


if __name__ == "__main__":
    main()
