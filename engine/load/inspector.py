"""Decides which replies are looked into, so that a run of plain replies pays for a few hundred a second.

Each kind of request is watched for its first replies, and after that as far as a budget allows. One that has
shown a stream is watched for good, and one that has shown Server-Timing is sampled.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from ..model import limits
from ..model.run.example_reply import REDIRECTS, ExampleReply
from ..model.run.records import ROW, Outcome
from .protocol import Details, Example
from .replies.causes import Cause
from .replies.events import COUNTERS
from .replies.examples import secrets_in_headers, telling_headers, text_of_body
from .replies.readers import StartReader, StreamReader
from .replies.reply import Receiver, Reply
from .replies.server_timing import ReplySampler, TimingLog
from .requests.requests import RequestKind

_LOOKS_FIRST, _LOOKS_EACH_BEAT = 100, 4
_TIMINGS_EACH_REPORT, _LEAST_TIMINGS_OF_A_KIND = 100, 2


class Inspected(Receiver, Protocol):
    """What is needed of a channel."""

    kind: RequestKind
    due_ns: int
    reader: StartReader | None

    def whole_body(self) -> bytes | None: ...

    def hang_up(self) -> None: ...

    def own_secrets(self) -> Sequence[str]: ...


class _Watch:
    """What is known of one kind of request."""

    __slots__ = ("first_looks", "kind", "looking", "sampler", "shown_statuses", "streams")

    def __init__(self, kind: RequestKind) -> None:
        self.kind, self.first_looks = kind, _LOOKS_FIRST
        self.streams = bool(kind.listen_ns)
        self.sampler: ReplySampler | None = None
        self.shown_statuses: set[int] = set()  # those that fail, and need no further example
        self.look(True)

    def look(self, looking: bool) -> None:
        kind, self.looking = self.kind, looking
        kind.inspected = looking or self.sampler is not None
        kind.examined = kind.inspected or kind.checked


class _Watches(dict[RequestKind, _Watch]):
    def __missing__(self, kind: RequestKind) -> _Watch:
        if len(self) > 4 * limits.REQUEST_KINDS:  # set-up that repeats makes new kinds each time
            del self[next(iter(self))]
        return self.setdefault(kind, _Watch(kind))


class Inspector:
    def __init__(self, rows: bytearray) -> None:
        self._rows = rows
        self._watches = _Watches()
        self._resting: deque[_Watch] = deque()
        self._looks = 0
        self._samplers: set[ReplySampler] = set()
        self._events = bytearray()
        self._timings = TimingLog()
        self._examples: list[Example] = []
        self._met: set[tuple[str, int, int]] = set()
        self._shown_causes: list[str] = []

    def beat(self) -> None:
        """Called every 10 ms."""
        self._looks = _LOOKS_EACH_BEAT
        for _ in range(min(len(self._resting), _LOOKS_EACH_BEAT)):
            self._resting.popleft().look(True)

    def begin(self, channel: Inspected, status: int, now_ns: int) -> None:
        """At a head whose body is still to come. It may give the channel a reader."""
        kind = channel.kind
        watch = self._watches[kind]
        if watch.looking and (stream := self._stream_reader(watch, channel, channel.reply())):
            channel.reader = stream
            if kind.listen_ns:
                stream.listen(now_ns + kind.listen_ns, channel.hang_up)
        elif status not in watch.shown_statuses and (kind.listen_ns or kind.refuses(status)):
            channel.reader = StartReader(status)

    def end(self, channel: Inspected, status: int, now_ns: int, cause: str) -> Cause | None:
        """Just before the reply's row is added. `cause` is why it failed. Returns what else is wrong with it."""
        watch, problem = self._watches[channel.kind], None
        if watch.looking:
            self._look(watch, channel, status, now_ns)
        if sampler := watch.sampler:
            sampler.left -= 1
            if not sampler.left:
                lines = channel.reply().header(b"server-timing")
                self._timings.add(len(self._rows) // ROW.itemsize, sampler.stride, lines)
                sampler.picked()
                self._samplers.add(sampler)
        if isinstance(reader := channel.reader, StreamReader):
            reader.close(now_ns, whole=True)
            if not cause and (problem := reader.problem):
                cause = problem.name
        if cause and status not in watch.shown_statuses:
            self.show(channel, cause, status)
        channel.reader = None
        return problem

    def fail(self, channel: Inspected, outcome: Outcome, cause: Cause | None, now_ns: int) -> int:
        """For a request with no whole reply. Returns its status if it is a stream that had begun, else 0."""
        reader, status, events, quiet_s = channel.reader, 0, None, None
        if isinstance(reader, StreamReader):
            status, events, reader.cut = reader.status, reader.events, outcome.censored
            quiet_s = round((now_ns - reader.last_ns) / 1e9, 3) if events else None
            reader.close(now_ns, whole=False)
        if cause and self._wants(channel.kind, cause.name, status):
            reply, start = (channel.reply(), reader.start) if reader else (None, cause.start)
            shown = ExampleReply(
                cause=cause.name,
                request=channel.kind.number,
                status=status,
                detail=cause.detail,
                body=text_of_body(reply, start) if reply or start else None,
                headers=telling_headers(reply) if reply else {},
                events=events,
                quiet_s=quiet_s,
            )
            self._keep(shown, channel, reply)
        channel.reader = None
        return status

    def show(self, channel: Inspected, cause: str, status: int) -> None:
        """Keeps a whole reply as an example, unless one like it has been."""
        if channel.kind.refuses(status):
            self._watches[channel.kind].shown_statuses.add(status)
        if not self._wants(channel.kind, cause, status):
            return
        reply, reader = channel.reply(), channel.reader
        start = channel.body or (reader.start if reader else channel.whole_body() or b"")
        shown = ExampleReply(
            cause=cause,
            request=channel.kind.number,
            status=status,
            body=text_of_body(reply, start),
            headers=telling_headers(reply),
        )
        self._keep(shown, channel, reply)

    def take_details(self) -> Details:
        """Called for each report."""
        timings = self._timings
        details = Details(bytes(self._events), bytes(timings.records), timings.names, self._examples)
        self._events.clear()
        timings.records.clear()
        self._examples = []
        busy = sum(1 for sampler in self._samplers if sampler.seen)
        for sampler in self._samplers:
            sampler.aim_at(max(_TIMINGS_EACH_REPORT // max(busy, 1), _LEAST_TIMINGS_OF_A_KIND))
        self._samplers = {sampler for sampler in self._samplers if sampler.stride > 1}
        return details

    def _wants(self, kind: RequestKind, cause: str, status: int) -> bool:
        """One for each cause, and up to a limit one for each kind of request too."""
        if (cause, kind.number, status) in self._met:
            return False
        self._met.add((cause, kind.number, status))
        return cause not in self._shown_causes or len(self._shown_causes) < limits.EXAMPLE_REPLIES

    def _keep(self, shown: ExampleReply, channel: Inspected, reply: Reply | None) -> None:
        made = [*secrets_in_headers(reply), *_uncaptured(channel, reply)] if reply else ()
        secrets = tuple(
            text.encode(errors="surrogateescape").decode(errors="replace")  # as the body was decoded
            for text in (*made, *channel.own_secrets())
        )
        self._examples.append(Example(shown, secrets))
        self._shown_causes.append(shown.cause)

    def _look(self, watch: _Watch, channel: Inspected, status: int, now_ns: int) -> None:
        reply, kind = channel.reply(), channel.kind
        if not channel.reader and (stream := self._stream_reader(watch, channel, reply)):
            # One that came in pieces had begun before we looked, and its events are gone.
            if (body := channel.whole_body()) is not None:
                channel.reader = stream
                stream.feed(body, now_ns)
            else:
                stream.close(now_ns, whole=False)
        if not watch.sampler and reply.header(b"server-timing"):
            watch.sampler = ReplySampler(now_ns)
        if status in REDIRECTS and not kind.checked:
            self.show(channel, "", status)
        if watch.first_looks:
            watch.first_looks -= 1
        elif self._looks:
            self._looks -= 1
        elif not watch.streams:
            watch.look(False)
            self._resting.append(watch)

    def _stream_reader(self, watch: _Watch, channel: Inspected, reply: Reply) -> StreamReader | None:
        """An error's events are not counted: quick refusals would flatter the time to the first."""
        types = reply.header(b"content-type")
        counter = COUNTERS.get(types[-1].partition(b";")[0].strip().lower()) if types else None
        if not counter or reply.status >= 300 or channel.kind.is_head:
            return None
        watch.streams = True
        encoding = b"".join(reply.header(b"content-encoding")[:1]).lower()
        return StreamReader(
            reply.status, counter(), encoding, self._events, channel.kind.number, channel.due_ns
        )


def _uncaptured(channel: Inspected, reply: Reply) -> Iterator[str]:
    """The secrets that this reply would have given its journey, had it not failed."""
    for capture in channel.kind.secret_captures:
        from .captures.extractor import Extractor, NothingCapturedError  # most workers have no use for it

        with suppress(NothingCapturedError):
            found = Extractor([(capture.name, capture.kind, capture.expression)]).extract(reply, channel.body)
            yield from found.values()
