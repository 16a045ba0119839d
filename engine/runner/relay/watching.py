"""The relay's work on the server's own machine: it reads the server's processes, and sends no load."""

import queue
import time
from contextlib import suppress

from ...host.git_head import GitHead
from ...host.server_processes import ServerProcesses, check_pids, listener_at
from ...load.protocol import Failed
from ...model.errors import InputError
from ..hosts.messages import Order
from ..hosts.watch_messages import READ_EVERY_S, BeginWatch, FindServer, ServerFound, ServerRead
from ..probes.checkout import head_of_process
from .controller_link import ControllerLink

_SILENT_S = 30.0  # watching does no harm, so it outlasts a short cut


def watch_server(find: FindServer, orders: queue.SimpleQueue[Order | None], link: ControllerLink) -> None:
    try:
        processes = _found(find)
    except InputError as error:
        link.send(Failed(error.reason))
        link.flush(1)
        return
    head = head_of_process(processes.pids[0]) if processes.pids else GitHead()
    link.send(ServerFound(processes.name, processes.forwarder, *head))
    start_ns, due_s = None, 0.0
    while link.silent_s < _SILENT_S:
        with suppress(queue.Empty):
            order = orders.get(timeout=1 if start_ns is None else max(due_s - _since_s(start_ns), 0))
            if not isinstance(order, BeginWatch):
                return
            start_ns = order.start_ns
        if start_ns is not None and (at_s := _since_s(start_ns)) >= due_s:
            readings = processes.sample()
            if due_s:  # the first only begins the count
                link.send(ServerRead(at_s, readings))
            due_s = round(at_s / READ_EVERY_S + 1) * READ_EVERY_S


def _found(find: FindServer) -> ServerProcesses:
    check_pids(find.pids)
    listener = next(filter(None, (listener_at(each.host, each.port) for each in find.addresses)), None)
    if not (find.pids or listener):
        first = find.addresses[0]
        place = f"port {first.port}" if first.port else first.host
        raise InputError(
            f"no process that your user there may see listens on {place}. "
            "If the server is another user's, or in a container, name it with --watch-pid"
        )
    return ServerProcesses(find.pids, None, listener)


def _since_s(start_ns: int) -> float:
    return (time.perf_counter_ns() - start_ns) / 1e9
