"""The secrets that journeys capture. There may be millions, so the parent keeps those that it may meet again."""

from collections import deque
from collections.abc import Sequence

from ...model.secrecy.scrubber import Scrubber

_FIRST = 1000  # by then a header that repeats them has used up the labels
_LATEST = 100_000  # of a server's output only the end is kept


class JourneySecrets:
    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber, self._room = scrubber, _FIRST
        self._latest: deque[bytes] = deque(maxlen=_LATEST)

    def take(self, secrets: Sequence[bytes]) -> None:
        """Before the rest of their report is read."""
        if first := secrets[: self._room]:
            self._scrubber.add(each.decode(errors="replace") for each in first)
            self._room -= len(first)
        self._latest += secrets[len(first) :]

    def settle(self) -> None:
        """Once the load has ended, when there is time to learn the latest."""
        self._scrubber.add(each.decode(errors="replace") for each in self._latest)
        self._latest.clear()
