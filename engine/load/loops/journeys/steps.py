"""A journey's steps: each request made from what the journey holds, and what its reply adds to that."""

from collections.abc import Callable
from random import Random

from ...captures.cookies import CookieJar, beside_typed
from ...captures.encodings import ENCODERS
from ...captures.extractor import Extractor, NothingCapturedError
from ...protocol import Plan, Slot
from ...replies.causes import Cause
from ...replies.reply import Receiver
from ...requests.mix import Mix
from ...requests.patterns import Pattern
from ...requests.requests import Builder, Outgoing, RequestKind, built_once
from ...requests.values import Source

Prepare = Callable[[RequestKind], Builder]

_NO_VALUES: dict[str, str] = {}


class Walker:
    """One journey under way. `index` is its arrival's, which picks its data row and counter in every step."""

    __slots__ = ("began_ns", "due_ns", "index", "jar", "path", "step", "thought_ns", "values")

    def __init__(self, step: "PreparedStep", index: int, due_ns: int, jar: CookieJar | None) -> None:
        self.step, self.index, self.jar = step, index, jar
        self.began_ns = self.due_ns = due_ns  # of the journey, and of its present step
        self.thought_ns = 0
        self.values = _NO_VALUES  # never changed in place
        self.path = b""  # of its last request

    def secrets(self) -> list[str]:
        cookies = self.jar.cookies() if self.jar else ()
        return [
            *(value for name, value in self.values.items() if name in self.step.secret_names),
            *(cookie.value.decode(errors="replace") for cookie in cookies),
        ]


class PreparedStep:
    """One of a plan's requests. A plain request is a lone step that belongs to no journey."""

    __slots__ = (
        *("_build", "_build_with_cookies", "_cookies", "_extractor", "_origin", "_path_at", "_walker"),
        *("first", "handles_cookies", "kind", "next", "number", "pause_ns", "secret_names", "target"),
    )
    kind: RequestKind
    _walker: Walker

    def __init__(self, plan: Plan, number: int) -> None:
        request = plan.requests[number]
        steps = next((journey.steps for journey in plan.journeys if number in journey.steps), ())
        self.number, self.target = number, request.target
        self.first = steps[0] if steps else None  # the number of its journey's first step
        self.next: PreparedStep | None = None
        self.pause_ns = _pauses(*request.think_s, f"{plan.seed} {plan.worker} {number}")
        self.secret_names = {each.name for n in steps for each in plan.requests[n].captures if each.secret}
        # aiohttp follows redirects, so its transport sees to the jar at each hop.
        self.handles_cookies = plan.transport != "aiohttp"
        self._origin = plan.targets[request.target].origin
        captures = [(each.name, each.kind, each.expression) for each in request.captures]
        self._extractor = Extractor(captures) if captures else None
        self._cookies = b""

    def prepare(self, plan: Plan, mix: Mix, prepare: Prepare) -> None:
        """Again whenever the plan's text has changed."""
        kind = self.kind = RequestKind(plan, self.number, mix, self._captured)
        if self._extractor and self._extractor.needs_body:
            kind.keep_body()
        # The path is filled first, since it decides which cookies are sent.
        self._path_at = kind.path.filler()
        if kind.path.sources:
            kind.path = _only(lambda _: self._walker.path)
        self._build = built_once(kind, prepare)
        headers = kind.headers
        typed = [value.filler() for name, value in headers if name.lower() == b"cookie"]

        def with_typed(index: int) -> bytes:
            return beside_typed(self._cookies, b"; ".join([value_at(index) for value_at in typed]))

        others = [pair for pair in headers if pair[0].lower() != b"cookie"]
        kind.headers = [*others, (b"Cookie", _only(with_typed if typed else lambda _: self._cookies))]
        self._build_with_cookies = prepare(kind)
        kind.headers = headers

    def outgoing(self, walker: Walker) -> Outgoing:
        self._walker = walker
        path = walker.path = self._path_at(walker.index)
        if walker.jar and self.handles_cookies and (cookies := walker.jar.header(self._origin, path)):
            self._cookies = cookies
            return self._build_with_cookies(walker.index)
        return self._build(walker.index)

    def take(self, receiver: Receiver, walker: Walker, *, ok: bool = True) -> Cause | None:
        """Keeps a reply's cookies and, if it was ok, its values. Returns why something was not captured."""
        jar = walker.jar if self.handles_cookies and (self.next or self.first is None) else None
        if not (jar or self._extractor):
            return None
        reply = receiver.reply()
        if jar:
            jar.receive(reply, self._origin, walker.path)
        if self._extractor and ok:
            try:
                values = self._extractor.extract(reply, receiver.body)
            except NothingCapturedError as error:
                return Cause(f"nothing captured for {error.name}", f"status {reply.status}, {error.reason}")
            walker.values = walker.values | values if walker.values else values
        return None

    def _captured(self, slot: Slot) -> Source:
        [name], encode = slot.arguments, ENCODERS[slot.encoding]
        return lambda _: encode(self._walker.values[name])


def steps_of(plan: Plan, mix: Mix, prepare: Prepare) -> list[PreparedStep]:
    """One for each of the plan's requests, linked into journeys."""
    steps = [PreparedStep(plan, number) for number in range(len(plan.requests))]
    for journey in plan.journeys:
        for number, following in zip(journey.steps, journey.steps[1:], strict=False):
            steps[number].next = steps[following]
    for step in steps:
        step.prepare(plan, mix, prepare)
    return steps


def _only(source: Source) -> Pattern:
    return Pattern((b"", b""), (source,))


def _pauses(least_s: float, most_s: float, seed: str) -> Callable[[], int] | None:
    least_ns, spread_ns, draw = round(least_s * 1e9), (most_s - least_s) * 1e9, Random(seed).random
    if not spread_ns:
        return (lambda: least_ns) if least_ns else None
    return lambda: least_ns + int(spread_ns * draw())
