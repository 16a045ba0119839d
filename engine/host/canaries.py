"""Small fixed jobs that time the machine. When one moves with a result, the machine changed."""

import os
import random
import socket
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Canary(NamedTuple):
    label: str
    unit: str


CANARIES = {
    "empty_loop_ns": Canary("Empty loop", "ns"),
    "multiply_loop_ns": Canary("Multiply loop", "ns"),
    "sleep_1ms_us": Canary("1 ms sleep", "µs"),
    "sleep_10ms_us": Canary("10 ms sleep", "µs"),
    "loopback_ping_us": Canary("Loopback ping", "µs"),
    "disk_latency_us": Canary("Disk latency", "µs"),
    "disk_bandwidth_mb_per_s": Canary("Disk bandwidth", "MB/s"),
    "disk_writes_per_s": Canary("Disk IOPS", "/s"),
}

_LOOP_TURNS = 20_000
_BLOCK_BYTES = 4096
_DISK_BUDGET_S = 0.4
_DISK_FILE_MIB = 64


def quick_canaries() -> dict[str, float]:
    """Processor, timers and loopback, in about 0.07 s."""
    return _without_disk(effort=1)


def full_canaries(folder: Path | None = None) -> dict[str, float]:
    """The quick set at greater length, and the disk that holds `folder`. Takes about 2 s."""
    canaries = _without_disk(effort=10)
    with suppress(OSError):  # A full or read-only disk leaves its canaries unknown.
        canaries |= _disk(folder)
    return canaries


def _without_disk(effort: int) -> dict[str, float]:
    # A loop's fastest round is the one that nothing interrupted, which is the most repeatable.
    canaries = {
        "empty_loop_ns": min(_times_ns(_empty_loop, 15 * effort)) / _LOOP_TURNS,
        "multiply_loop_ns": min(_times_ns(_multiply_loop, 15 * effort)) / _LOOP_TURNS,
        "sleep_1ms_us": _median_us(lambda: time.sleep(0.001), 9 * effort),
        "sleep_10ms_us": _median_us(lambda: time.sleep(0.01), 3 * effort),
    }
    with suppress(OSError):
        canaries["loopback_ping_us"] = _loopback_ping_us(200 * effort)
    return canaries


def _times_ns(job: Callable[[], object], rounds: int, budget_s: float = 1.0) -> list[int]:
    times_ns = []
    deadline_ns = time.perf_counter_ns() + budget_s * 1e9
    for _ in range(rounds):
        start_ns = time.perf_counter_ns()
        job()
        end_ns = time.perf_counter_ns()
        times_ns.append(end_ns - start_ns)
        if end_ns > deadline_ns:
            break
    return times_ns


def _median_us(job: Callable[[], object], rounds: int) -> float:
    return statistics.median(_times_ns(job, rounds)) / 1000


def _empty_loop() -> None:
    for _ in range(_LOOP_TURNS):
        pass


def _multiply_loop() -> None:
    product = 1.0
    for _ in range(_LOOP_TURNS):
        product *= 1.000001


def _loopback_ping_us(rounds: int) -> float:
    """One byte there and back, in one thread: the cost of the network stack without the scheduler's."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname(), timeout=1) as near,
        listener.accept()[0] as far,
    ):

        def ping() -> None:
            near.send(b".")
            far.send(far.recv(1))
            near.recv(1)

        return _median_us(ping, rounds)


def _disk(folder: Path | None) -> dict[str, float]:
    """Every write is synced, or the page cache would be timed in place of the disk."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        chunk = os.urandom(4 * 2**20)

        def write(data: bytes, offset: int | None = None) -> None:
            if offset is not None:
                file.seek(offset)
            file.write(data)
            os.fsync(file.fileno())

        block = chunk[:_BLOCK_BYTES]
        chunks_ns = _times_ns(lambda: write(chunk), _DISK_FILE_MIB // 4, _DISK_BUDGET_S)
        blocks = file.tell() // _BLOCK_BYTES
        places = random.Random(0)
        same_place_ns = _times_ns(lambda: write(block, 0), 200, _DISK_BUDGET_S)
        scattered_ns = _times_ns(
            lambda: write(block, places.randrange(blocks) * _BLOCK_BYTES), 2000, _DISK_BUDGET_S
        )
    return {
        "disk_latency_us": statistics.median(same_place_ns) / 1000,
        "disk_bandwidth_mb_per_s": len(chunk) / statistics.mean(chunks_ns) * 1000,
        "disk_writes_per_s": 1e9 / statistics.mean(scattered_ns),
    }
