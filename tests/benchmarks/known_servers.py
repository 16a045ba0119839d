"""Servers whose behaviour is known, each with a load and the finding that would be true of it.

As a script, this serves one of them on loopback, prints the port, and ends when its input closes.
"""

import asyncio
import random
import socket
import sys
import threading
import time
from dataclasses import dataclass, field

DURATION_S = 5
draw = random.Random()


def reply(status=200, header=""):
    return f"HTTP/1.1 {status} X\r\n{header}Content-Length: 2\r\n\r\nok".encode()


@dataclass
class Visit:
    """One request: the server's age at its first one is 0, and `nth` counts on its connection from 0."""

    head: bytes
    age_s: float
    nth: int
    writer: asyncio.StreamWriter


def after(wait_ms):
    async def answer(visit):
        await asyncio.sleep(wait_ms(visit) / 1000)
        return reply()

    return answer


def around(median_ms, sigma=0.1):
    return after(lambda visit: median_ms(visit) * draw.lognormvariate(0, sigma))


def slots(count, work_ms):
    free_at = [0.0] * count

    def wait_ms(visit):
        free_at.sort()
        free_at[0] = max(free_at[0], visit.age_s) + work_ms() / 1000
        return (free_at[0] - visit.age_s) * 1000

    return after(wait_ms)


def either(share, fast_ms, fast, slow_ms, slow):
    async def answer(visit):
        wait_ms, sent = (fast_ms, fast) if draw.random() < share else (slow_ms, slow)
        await asyncio.sleep(wait_ms * draw.lognormvariate(0, 0.1) / 1000)
        return sent

    return answer


async def in_two_writes(visit):
    visit.writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 0)
    visit.writer.write(reply()[:-2])
    return b"ok"


async def slow_on_new_connections(visit):
    await asyncio.sleep(0.005 if visit.nth else 0.06)
    return reply(header="Connection: close\r\n" * (visit.nth == 7))


def frozen_ms(visit, *stretches_s):
    return sum(1000 * (end - visit.age_s) for start, end in stretches_s if start <= visit.age_s < end)


def spin(duration_s):
    until_s = time.monotonic() + duration_s
    while time.monotonic() < until_s:
        pass


def blocking(period_s, pause_s, block):
    """Its whole event loop stands still."""
    next_s = 0.8

    async def answer(visit):
        nonlocal next_s
        if visit.age_s >= next_s:
            next_s += period_s
            block(pause_s)
        return reply()

    return answer


@dataclass
class Case:
    """`truth` holds the findings that would be right, each a code and words of its message."""

    answer: object  # a coroutine function, "nginx" or "backlog"
    load: dict
    truth: tuple[str, ...] = ()
    limited_by: str | None = None
    tables: dict = field(default_factory=dict)
    paths: tuple[str, ...] = ("/",)
    descriptors: int | None = None
    pause_s: float = 0.0  # halfway
    paused: str = "worker"  # or "all": the server too


def capped(connections, timeout=2):
    return {"connection": {"connections": connections, "timeout": timeout}}


STEADY, SATURATED = {"rate": 300}, (("server_saturated",), "server")
HIT, MISS = (reply(header=f"X-Cache-Status: {word}\r\n") for word in ("HIT", "MISS"))
CASES = {
    "healthy nginx": Case("nginx", {"rate": 1000}),
    "healthy nginx, no keep-alive": Case("nginx", STEADY, tables={"connection": {"no_keepalive": True}}),
    "healthy, 1 ms timer": Case(after(lambda _: draw.randint(1, 5)), STEADY),
    "healthy, 5 ms": Case(after(lambda _: 5), STEADY),
    "healthy, 40 ms": Case(around(lambda _: 42, 0.02), STEADY),
    "healthy, closed loop": Case(around(lambda _: 10), {"concurrency": 10}),
    "healthy, long tail": Case(around(lambda _: 20, 1), STEADY | {"arrival": "poisson"}),
    "healthy, 60% full": Case(slots(8, lambda: draw.expovariate(1 / 16)), STEADY | {"arrival": "poisson"}),
    "healthy, ramp": Case(slots(8, lambda: 10), {"ramp": [50, 500]}),
    "4 slots, overloaded": Case(slots(4, lambda: 20), STEADY, *SATURATED),
    "4 slots, cap of 8": Case(slots(4, lambda: 20), {"rate": 260}, *SATURATED, capped(8)),
    "4 uneven slots, cap of 16": Case(slots(4, lambda: draw.uniform(10, 30)), STEADY, *SATURATED, capped(16)),
    "cap too low": Case(around(lambda _: 50), STEADY, ("connections_exhausted",), "connections", capped(8)),
    "hangs behind the cap": Case(
        after(lambda _: 60_000), STEADY, ("errors no reply",), "server", capped(8, 1)
    ),
    "too few descriptors": Case(
        around(lambda _: 500), {"concurrency": 5000}, ("local_limit",), "machine", descriptors=1024
    ),
    "slow engine": Case(
        "nginx",
        {"rate": 50_000},
        ("engine_saturated",),
        "engine",
        capped(20, 0.5) | {"engine": {"transport": "aiohttp"}},
    ),
    "paused engine": Case(around(lambda _: 10), STEADY, ("engine_stalled",), "engine", pause_s=0.7),
    "429s beside 200s": Case(
        either(0.3, 1, reply(429), 30, reply()), STEADY, ("errors 429", "multimodal 429")
    ),
    "cache": Case(either(0.8, 2, HIT, 50, MISS), STEADY, ("multimodal cache misses",)),
    "one slow request": Case(
        around(lambda visit: 60 if b"/slow" in visit.head else 5),
        STEADY,
        ("multimodal /slow",),
        paths=("/a", "/b", "/slow"),
    ),
    "slow on new connections": Case(slow_on_new_connections, STEADY, ("multimodal new connection",)),
    "hidden slow path": Case(either(0.8, 5, reply(), 60, reply()), STEADY, ("multimodal Nothing",)),
    "step up": Case(around(lambda visit: 5 if visit.age_s < 2.5 else 20), STEADY, ("step_change",)),
    "step up and back": Case(
        around(lambda visit: 40 if 1.7 < visit.age_s < 3.3 else 10),
        STEADY,
        ("step_change", "multimodal time"),
    ),
    "leak": Case(around(lambda visit: 10 + 8 * visit.age_s), STEADY, ("trend",)),
    "cold start": Case(around(lambda visit: 10 + 60 * 0.15**visit.age_s), STEADY, ("not_warmed_up",)),
    "Nagle": Case(in_two_writes, {"concurrency": 10}, ("delayed_ack",)),
    "listen backlog of 1": Case("backlog", {"rate": 200}, ("slow_connects",)),
    "stall, open loop": Case(
        after(lambda visit: 5 + frozen_ms(visit, (1, 1.3), (2.5, 3.5))), STEADY, ("stalls paused",)
    ),
    "stall of 50 ms, each second": Case(blocking(1, 0.05, time.sleep), {"rate": 200}, ("stalls every",)),
    "stall in a blocking call": Case(blocking(1.5, 0.3, time.sleep), STEADY, ("stalls waiting",)),
    "stall at full speed": Case(blocking(1.5, 0.3, spin), STEADY, ("stalls using CPU",)),
    "stall, 64 users": Case(
        blocking(1, 0.1, time.sleep), {"concurrency": 64}, ("stalls every", "coordinated_omission")
    ),
    "stall of one worker in four": Case(
        after(lambda visit: 5 + frozen_ms(visit, (1, 1.3), (2.5, 2.8), (4, 4.3)) * (draw.random() < 0.25)),
        STEADY,
        ("stalls held up",),
    ),
    "paused machine": Case(
        around(lambda _: 10), STEADY, ("engine_stalled",), "engine", pause_s=0.7, paused="all"
    ),
    "paused engine, closed loop": Case(
        around(lambda _: 10), {"concurrency": 10}, ("engine_stalled",), "engine", pause_s=0.7
    ),
    "paused machine, closed loop": Case(
        around(lambda _: 10), {"concurrency": 10}, ("engine_stalled",), "engine", pause_s=0.7, paused="all"
    ),
    "stall, closed loop": Case(
        after(lambda visit: 5 + frozen_ms(visit, (2, 3))),
        {"concurrency": 4},
        ("stalls", "coordinated_omission"),
    ),
}


async def serve(listener, answer):
    started_s = None

    async def connection(reader, writer):
        nonlocal started_s
        try:
            for nth in range(10**9):
                head = await reader.readuntil(b"\r\n\r\n")
                started_s = started_s or time.monotonic()
                writer.write(await answer(Visit(head, time.monotonic() - started_s, nth, writer)))
        except (OSError, EOFError):
            writer.close()

    await (await asyncio.start_server(connection, sock=listener, backlog=4096)).serve_forever()


def serve_one_at_a_time(listener):
    """Stops accepting for 40 ms twice a second, which overflows a backlog of 1."""
    listener.listen(1)
    for number in range(10**9):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply(header="Connection: close\r\n"))
        time.sleep(0.04 * (number % 100 == 99))


def main(name):
    listener, answer = socket.create_server(("127.0.0.1", 0)), CASES[name].answer
    work = (serve_one_at_a_time, listener) if answer == "backlog" else (asyncio.run, serve(listener, answer))
    threading.Thread(target=work[0], args=work[1:], daemon=True).start()
    print(listener.getsockname()[1], flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[1])
