"""Users who each send a request as soon as their last one ends, as ab and wrk do."""

from ..protocol import Plan
from ..requests.requests import Requests
from ..transports.pool import Channel, Pool
from .driver import Queue
from .users import UserLoop


class ClosedLoop(UserLoop):
    spun_ns = 0

    def __init__(self, plan: Plan, pools: list[Pool], requests: Requests, start_ns: int) -> None:
        super().__init__(plan, pools, start_ns)
        self._requests = requests
        self._at, self._fixed = requests.at, requests.fixed
        self._answered: list[Channel] = []  # whose users are about to send again
        self._await_start()

    def renew(self, plan: Plan, number: int) -> None:
        self._requests.renew(plan, number)
        self._at, self._fixed = self._requests.at, self._requests.fixed

    def queue(self, now_ns: int) -> Queue:
        return Queue(0, now_ns, False)

    def take_journeys(self) -> bytes:
        return b""

    def stop(self, now_ns: int) -> int:
        self._answered.clear()
        return super().stop(now_ns)

    def _done(self, channel: Channel, now_ns: int) -> None:
        if now_ns < self._steady_until_ns and self._left and channel.open:
            self._left -= 1
            answered = self._answered
            answered.append(channel)
            if len(answered) >= self._burst:
                self._send_again()
            elif len(answered) == 1:
                self._call_soon(self._send_again)
            return
        self._active -= 1
        self._last_done_ns = now_ns
        if channel.open:
            channel.pool.idle.append(channel)
        self.tend(now_ns)

    def _send_again(self) -> None:
        fixed, at, index, stride = self._fixed, self._at, self._index, self._stride
        answered, self._answered = self._answered, []
        self._index += stride * len(answered)
        for channel in answered:
            if channel.open:
                channel.send(fixed or at(index), channel.done_ns, 0)
            else:
                channel.pool.dial(at(index), channel.done_ns)
            index += stride

    def _start_user(self, now_ns: int) -> None:
        outgoing = self._at(self._index)
        self._index += self._stride
        self._left -= 1
        self._active += 1
        pool = self._pools[outgoing[0].target]
        if pool.idle:
            pool.idle.pop().send(outgoing, now_ns, 0)
        else:
            pool.dial(outgoing, now_ns)
