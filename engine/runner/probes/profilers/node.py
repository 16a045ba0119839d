"""Node.js, through the `Profiler` of its inspector. The debugger is never enabled, so nothing can pause the server."""

import asyncio
import re
import time
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import unquote, urlsplit

import msgspec
import psutil

from ....model.run.stacks import StackFrame, TimedStack
from .node_inspector import NodeInspector, attached
from .reports import FIRST_SEGMENT_S, RATE_PER_S, SEGMENT_S, Sampling, StackSegment

# Not quite the rate, or samples would keep step with a load of a round number.
_INTERVAL_US = round(0.99e6 / RATE_PER_S)
_LIBRARY = re.compile(r"[/\\](node_modules|\.yarn)[/\\]|^(node:|internal/|evalmachine\.|wasm:|$)")


class _CallFrame(msgspec.Struct, rename="camel"):
    function_name: str
    url: str
    line_number: int


class _Node(msgspec.Struct, rename="camel"):
    id: int
    call_frame: _CallFrame
    children: list[int] = []


class CpuProfile(msgspec.Struct, rename="camel"):
    """Times are microseconds on the monotonic clock. The first node is the root."""

    nodes: list[_Node]
    start_time: float
    end_time: float
    samples: list[int] = []
    time_deltas: list[float] = []


def record(process: psutil.Process, sampling: Sampling) -> None:
    asyncio.run(_record(process, sampling))


async def _record(process: psutil.Process, sampling: Sampling) -> None:
    """Segments overlap: after `Profiler.stop`, a new start lists all compiled code again, and stalls the server."""
    async with attached(process, lambda: sampling.stopped(0)) as inspector:
        await inspector.call("Profiler.enable")
        await inspector.call("Profiler.setSamplingInterval", interval=_INTERVAL_US)
        await inspector.evaluate("profile('loadlens 0')")
        sampling.began()
        number, from_s, length_s, goes_on = 0, 0.0, FIRST_SEGMENT_S, True
        while goes_on:
            goes_on = await _wait(inspector, sampling, length_s)
            following = f"profile('loadlens {number + 1}'); " * goes_on
            await inspector.evaluate(f"{following}profileEnd('loadlens {number}')")
            while inspector.profiles:
                profile = msgspec.convert(inspector.profiles.pop(0), CpuProfile)
                from_s, to_s = from_s or profile.start_time / 1e6, profile.end_time / 1e6
                sampling.send(StackSegment.of(read_profile(profile), from_s, to_s))
                from_s = to_s
            number, length_s = number + 1, SEGMENT_S


async def _wait(inspector: NodeInspector, sampling: Sampling, length_s: float) -> bool:
    """Whether to go on afterwards. A server that is ending waits for us to let go."""
    until_s = time.monotonic() + length_s
    while not (sampling.stopped(0) or inspector.is_ending):
        if time.monotonic() >= until_s:
            return True
        await inspector.listen(0.05)
    return False


def read_profile(profile: CpuProfile) -> Iterator[TimedStack]:
    """Each sample stands for the time that is nearer to it than to the others."""
    nodes = {node.id: node for node in profile.nodes}
    stacks: dict[int, tuple[StackFrame, ...]] = {}
    waiting = [(node, ()) for node in profile.nodes[:1]]
    while waiting:
        node, frames = waiting.pop()
        stacks[node.id] = frames
        waiting += [(nodes[n], (*frames, _frame(nodes[n].call_frame))) for n in node.children]
    times_us = list(accumulate(profile.time_deltas, initial=profile.start_time))[1:]
    samples = sorted(zip(times_us, profile.samples, strict=True))  # V8 may log them out of order
    start_us = profile.start_time
    for number, (at_us, node_id) in enumerate(samples, 1):
        end_us = (at_us + samples[number][0]) / 2 if number < len(samples) else profile.end_time
        if frames := stacks.get(node_id):
            yield TimedStack(start_us / 1e6, (end_us - start_us) / 1e6, frames, frames[-1].name == "(idle)")
        start_us = end_us


def _frame(call: _CallFrame) -> StackFrame:
    url, line = call.url, max(call.line_number + 1, 0)
    if url.startswith("file:"):
        url = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(url).path))
    elif url.startswith("data:"):  # it holds the source itself
        url = "data:"
    name = call.function_name or (f"(anonymous, line {line})" if line else "(anonymous)")
    return StackFrame(name, url, line, not _LIBRARY.search(url))
