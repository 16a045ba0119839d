"""All the hosts of one launcher, from the handshake to the end."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

from ...model import limits
from ...model.errors import RunError
from .contact import HostContact
from .link import HostLauncher
from .messages import HostAnswer

_HANDSHAKE_S = 30.0
_MOST_UNREAD = 100  # messages; then the links wait


class Fleet:
    """Enter it and `shake_hands`: that alone is a test of the connections. It sends no load."""

    def __init__(self, launcher: HostLauncher) -> None:
        self.contacts: list[HostContact] = []
        self.names: list[str] = []  # distinct, also where one host is named twice
        self._launcher = launcher
        self._answers: queue.Queue[tuple[int, HostAnswer | None]] = queue.Queue(_MOST_UNREAD)
        self._closing = False

    def __enter__(self) -> Self:
        try:
            links, seen = self._launcher.launch(), Counter[str]()
            for number, link in enumerate(links):
                seen[link.name] += 1
                self.names.append(f"{link.name} ({seen[link.name]})" if seen[link.name] > 1 else link.name)
                self.contacts.append(HostContact(link, partial(self._deliver, number)))
            if not 1 <= len(links) <= limits.HOSTS:
                raise RunError(f"A run can use 1 to {limits.HOSTS} hosts, and there are {len(links)}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        closers = [threading.Thread(target=contact.close, daemon=True) for contact in self.contacts]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join()
        self._launcher.close()

    def shake_hands(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Afterwards each contact has a `problem`, or else its `hello` and a `clock` that was read."""
        deadline_s = time.monotonic() + _HANDSHAKE_S
        for contact in self.contacts:
            while not contact.settled.wait(0.02):
                if stopping() or time.monotonic() > deadline_s:
                    contact.give_up(_HANDSHAKE_S)
                    break

    def receive(self, timeout_s: float) -> tuple[int, HostAnswer | None] | None:
        """A host's number and its answer, which is None if its link has ended."""
        try:
            return self._answers.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def abandon(self, number: int, problem: str) -> None:
        """Ends a host's answers, after those that have come, as if its link had ended."""
        if not (contact := self.contacts[number]).problem:
            contact.problem = problem
            threading.Thread(target=self._deliver, args=(number, None), daemon=True).start()

    def _deliver(self, number: int, answer: HostAnswer | None) -> None:
        while not self._closing:
            with suppress(queue.Full):
                return self._answers.put((number, answer), timeout=0.1)
        return None
