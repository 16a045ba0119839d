"""The parent's part in set-up: when each step is sent, what it gave, and keeping that out of the run file."""

import time
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from ...load.protocol import Message, Plan, SendSetup, SetupSent, Share
from ...model.errors import RunError
from ...model.run.setup import SetupRecord
from ...model.scenario.secrets import parts_of_secret
from ...model.secrecy.excerpts import excerpt
from ...model.secrecy.scrubber import Scrubber

_LAST_WAIT_S = 1.0
_SHOWN_CHARS = 300
_TELLING_BYTES = 6  # a shorter cookie is a setting, such as a language


class SetupKeeper:
    """The first worker sends every step, and all workers get the values.

    `send` takes a message and the worker, or None for all. `on_secrets` hears of each value before a worker does.
    """

    def __init__(
        self,
        plan: Plan,
        send: Callable[[Message, int | None], None],
        scrubber: Scrubber,
        on_secrets: Callable[[Iterable[str]], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.records = tuple(
            SetupRecord(
                name=step.title, captures=tuple(each.name for each in step.captures), every_s=step.every_s
            )
            for step in plan.setup
        )
        self._busy = False  # with a step that has not ended
        self._give_up_s: float | None = None
        self._send, self._scrubber, self._on_secrets, self._clock = send, scrubber, on_secrets, clock
        self._known = Share({}, ())
        self._due_s: dict[int, float] = {}
        self._failing: set[int] = set()

    def prepare(self, answer: Callable[[], SetupSent]) -> None:
        """Sends each step in order. Raises RunError at the first that fails."""
        for step, record in enumerate(self.records):
            self._begin(step)
            if error := self._ended(answer()):
                raise RunError(f"Set-up step {step + 1} ({record.name}) failed, so no load was sent: {error}")
        if self.records:
            self._send(self._known, None)

    def tend(self) -> None:
        """Sends the step that has been due for longest, unless one is under way."""
        if self._due_s and not self._busy:
            step = min(self._due_s, key=self._due_s.__getitem__)
            if self._due_s[step] <= self._clock():
                self._begin(step)

    def is_awaited(self) -> bool:
        """Once the load has ended: a step that is under way has a moment to end too."""
        self._give_up_s = self._give_up_s or self._clock() + _LAST_WAIT_S
        return self._busy and self._clock() < self._give_up_s

    def take(self, sent: SetupSent) -> str:
        """During the run. After a failure the old values stay. Returns a marker's text, if there is news."""
        before, name = self._known, self.records[sent.step].name
        if self._ended(sent):
            is_news = sent.step not in self._failing
            self._failing.add(sent.step)
            return f"{name} failed" if is_news else ""
        if self._known != before:
            self._send(self._known, None)
        is_news = sent.step in self._failing
        self._failing.discard(sent.step)
        return f"{name} works again" if is_news else ""

    def _begin(self, step: int) -> None:
        record, self._busy = self.records[step], True
        if record.every_s:
            self._due_s[step] = self._clock() + record.every_s
        self._send(SendSetup(step, record.requests, self._known), 0)
        self._update(step, requests=record.requests + 1)

    def _ended(self, sent: SetupSent) -> str:
        """Returns why it failed, without secrets."""
        self._busy = False
        secrets = list(_secrets_in(sent))
        self._scrubber.add(secrets)
        if self._on_secrets:
            self._on_secrets(secrets)
        record = self.records[sent.step]
        if sent.cause:
            error = self._describe(sent)
            self._update(sent.step, failed=record.failed + 1, error=record.error or error)
            return error
        self._known = Share(self._known.values | sent.gave.values, sent.gave.cookies)
        self._update(sent.step, max_ms=round(max(record.max_ms or 0, sent.elapsed_ms), 3))
        return ""

    def _update(self, step: int, **changes: object) -> None:
        self.records = tuple(replace(r, **changes) if n == step else r for n, r in enumerate(self.records))

    def _describe(self, sent: SetupSent) -> str:
        if sent.status is None:
            return self._scrubber(sent.cause)
        text = sent.cause if sent.cause == f"HTTP {sent.status}" else f"HTTP {sent.status}, {sent.cause}"
        if sent.location and 300 <= sent.status < 400:
            text += f". It redirects to {self._shown(sent.location)}, which follow_redirects would follow"
        body = self._shown(sent.body)
        return f"{text}. The reply starts: {body}" if body else f"{text}. The reply has no body"

    def _shown(self, data: bytes) -> str:
        return excerpt(data.decode(errors="replace"), _SHOWN_CHARS, self._scrubber)


def _secrets_in(sent: SetupSent) -> Iterator[str]:
    cookies = (*sent.cookie_values, *(cookie.value for cookie in sent.gave.cookies))
    for value in (*sent.gave.values.values(), *(each for each in cookies if len(each) >= _TELLING_BYTES)):
        yield from parts_of_secret(value.decode(errors="replace"))
