"""The seam behind which all that watches the server sits."""

from collections.abc import Sequence
from typing import Protocol

from ...load.protocol import Address
from ...model.run.run import ClockAnchor
from ...store.run.recorder import Recorder


class ServerProbe(Protocol):
    """Records timed data about the server. A session calls these in order, on its own thread.

    Bad input is refused before time 0. After that it raises nothing: the run goes on without it.
    """

    def prepare(self, reached: Sequence[Address]) -> None:
        """Before time 0, so it may take a moment. `reached` has the address at which each target answered."""
        ...

    def begin(self, recorder: Recorder, clock: ClockAnchor) -> None: ...

    def sample(self, at_s: float) -> None:
        """After each report of a worker, which waits for it."""
        ...

    def close(self) -> None:
        """Records what is left and lets go of the server. It is called however far the run came."""
        ...
