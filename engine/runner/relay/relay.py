"""The relay's process. Its first order says what it is for, and it ends with its link."""

import os
import queue
import signal
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from ..hosts.messages import Order
from ..hosts.watch_messages import FindServer
from .controller_link import ControllerLink
from .watching import watch_server

_IDLE_S = 30.0  # of silence, while no load is sent


def _serve() -> None:
    orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
    link = ControllerLink(orders.put)
    while link.silent_s < _IDLE_S:
        with suppress(queue.Empty):
            if isinstance(order := orders.get(timeout=1), FindServer):
                watch_server(order, orders, link)
            return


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
