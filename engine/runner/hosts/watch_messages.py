"""What passes between the controller and a relay that watches the server.

FindServer → ServerFound or Failed; then BeginWatch → ServerRead, again and again.
"""

from typing import Annotated

from msgspec import Meta

from ...host.processes import ProcessSample
from ...load.protocol import Address, Message
from ...model import limits

READ_EVERY_S = 0.5

_Title = Annotated[str, Meta(max_length=1000)]


class FindServer(Message, frozen=True):
    pids: tuple[int, ...]
    addresses: tuple[Address, ...]  # at which the targets answered, the busiest first


class ServerFound(Message, frozen=True):
    name: _Title
    forwarder: _Title
    commit: _Title
    branch: _Title


class BeginWatch(Message, frozen=True):
    start_ns: int  # the run's time 0, on the host's perf_counter_ns


class ServerRead(Message, frozen=True):
    at_s: Annotated[float, Meta(ge=0, le=2 * limits.RUN_S)]
    # By series.
    readings: Annotated[dict[_Title, ProcessSample], Meta(max_length=limits.WATCHED_PROCESSES + 1)]


WatchOrder = FindServer | BeginWatch
WatchAnswer = ServerFound | ServerRead
