"""How many workers `workers = "auto"` stands for."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ...load.protocol import Plan
from ...model import limits
from ...model.errors import InputError
from ...model.scenario.syntax.address import is_loopback

# What one worker sends in good time on a slow core, which is about half of the most that it can.
_RATES_PER_S = {"fast": 15_000, "http2": 10_000, "aiohttp": 1000}
_TLS_SHARE = 0.6
_CONNECTS_PER_S, _HANDSHAKES_PER_S = 2000, 300
_STEP_COST = 2  # against a request in a plan without journeys
_USERS_EACH = 16  # fewer hardly fill a worker, however fast the server is


def workers_for(plan: Plan, cores: int, hosts: int = 1) -> int:
    """As many as the load needs, of the cores that are not left for the recorder, the window and a local server."""
    local = any(not a.port or is_loopback(a.host) for target in plan.targets for a in target.addresses)
    spare = len(plan.cpus) or ((cores - 1) // 2 if local else cores - 1)
    if plan.closed_loop:
        needed = max(span.users for span in plan.spans) / _USERS_EACH
    else:
        needed = max(max(span.from_per_s, span.to_per_s) for span in plan.spans) / _rate_per_s(plan)
        needed *= _work_per_arrival(plan)
    return max(min(math.ceil(needed / hosts), spare, limits.WORKERS), 1)


def most_workers(plan: Plan) -> int:
    """Each needs a connection, and in a closed loop a user."""
    return min(plan.connection_cap, max(span.users for span in plan.spans) or plan.connection_cap)


def workers_by_host(plan: Plan, wanted: int | Literal["auto"], cores: Sequence[int]) -> list[int]:
    """`wanted` is for each host. If there cannot be so many, the hosts give them up in turn; the last may get none."""
    counts = [workers_for(plan, each, len(cores)) if wanted == "auto" else wanted for each in cores]
    if wanted != "auto" and sum(counts) > limits.WORKERS_ON_ALL_HOSTS:
        most = limits.WORKERS_ON_ALL_HOSTS
        raise InputError(f"{len(cores)} hosts may have {most:,} workers together", "engine.workers")
    for _ in range(sum(counts) - min(most_workers(plan), limits.WORKERS_ON_ALL_HOSTS)):
        counts[max(reversed(range(len(counts))), key=counts.__getitem__)] -= 1
    return counts


def usable_cores(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Those that this process may run on, or fewer if its container allows less time than they have."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # "max" is no limit
        quota, period = map(int, quota_file.read_text().split())
        cores = min(cores, max(quota // period, 1))
    return cores


def _work_per_arrival(plan: Plan) -> float:
    if not plan.journeys:
        return 1.0
    later = sum(plan.requests[each.steps[0]].weight * (len(each.steps) - 1) for each in plan.journeys)
    requests = 1 + later / sum(request.weight for request in plan.requests)
    return requests * (1 if plan.transport == "aiohttp" else _STEP_COST)


def _rate_per_s(plan: Plan) -> float:
    secure = any(target.origin.scheme == "https" for target in plan.targets)
    rate_per_s = _RATES_PER_S[plan.transport] * (_TLS_SHARE if secure else 1)
    if plan.connection.no_keepalive:
        return min(rate_per_s, _HANDSHAKES_PER_S if secure else _CONNECTS_PER_S)
    return rate_per_s
