"""The seam behind which each way to reach other machines sits."""

from collections.abc import Sequence
from typing import Protocol

RELAY_FLAG = "--relay"  # `loadlens --relay` is the relay, and so is this module as a child process:
RELAY_MODULE = "loadlens.engine.runner.relay.relay"


class HostLink(Protocol):
    """Bytes to a relay's standard input and from its standard output, in order, in pieces of any size.

    One thread sends and another receives. A link need not notice silence: both ends watch for that.
    """

    @property
    def name(self) -> str:
        """Of the host, as figures and messages show it."""
        ...

    @property
    def private(self) -> bool:
        """Whether it is encrypted or loopback all the way, and so may carry secrets."""
        ...

    def send(self, data: bytes) -> None:
        """May block. Raises OSError once the link has ended."""
        ...

    def receive(self) -> bytes:
        """Waits for more. Empty once the link has ended."""
        ...

    def why_ended(self) -> str:
        """After that, the cause and any next step, to follow the host's name and a colon."""
        ...

    def how_to_install(self) -> str:
        """A sentence with the command that puts this version of Loadlens on the host."""
        ...

    def close(self) -> None:
        """Ends the relay's input, and wakes `send` and `receive`. From any thread, and more than once."""
        ...


class HostLauncher(Protocol):
    def launch(self) -> Sequence[HostLink]:
        """Starts a relay on each host, without waiting for them. Raises InputError or RunError."""
        ...

    def close(self) -> None:
        """After its links are closed, or `launch` has failed."""
        ...
