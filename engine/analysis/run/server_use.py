"""What the watched processes used, and what that comes to for each request."""

import numpy as np
from msgspec import Struct

from ...model.run.records import FORWARDER_SERIES, PROCESS_SERIES, SERVER, TICK_S
from ...model.run.run import Run
from ...model.units import format_bytes, format_ms
from .selection import Selected

_LONGEST_READING_S = 10.0
_LEAST_COARSE_CPU_S = 0.1  # 1.0.0 counted CPU time in steps of 10 ms


class ProcessUse(Struct, frozen=True):
    """A process with its children. CPU is the mean, in percent of one core, and memory the most."""

    name: str
    cpu_percent: float
    cpu_ms_per_request: float | None
    memory_bytes: int


class ServerUse(Struct, frozen=True):
    """The sums of `processes`, among which is no forwarder."""

    cpu_percent: float
    cpu_ms_per_request: float | None
    processes: tuple[ProcessUse, ...]


def other_processes(run: Run) -> list[tuple[str, str]]:
    """The title and the series of each that was watched beside the server, forwarders included."""
    return [
        (series.removeprefix(prefix), series)
        for prefix in (PROCESS_SERIES, FORWARDER_SERIES)
        for series in run.data.names("series", prefix)
    ]


def server_use(selected: Selected) -> ServerUse | None:
    """None unless a reading lies wholly in this time. CPU cannot be told apart by request, so picking some gives none."""
    data, info = selected.run.data, selected.run.info
    time_s = max(selected.start_s - _LONGEST_READING_S, 0.0), selected.end_s + TICK_S
    readings = [(info.server_name or "server", data.series("server", *time_s))]
    readings += [
        (series.removeprefix(PROCESS_SERIES), data.named_series(series, SERVER, *time_s))
        for series in data.names("series", PROCESS_SERIES)
    ]
    processes = tuple(use for name, rows in readings if (use := _use(name, rows, selected)))
    if not processes:
        return None
    each_ms = [use.cpu_ms_per_request for use in processes if use.cpu_ms_per_request is not None]
    return ServerUse(
        round(sum(use.cpu_percent for use in processes), 1),
        round(sum(each_ms), 6) if len(each_ms) == len(processes) and any(each_ms) else None,
        processes,
    )


def describe_processes(use: ServerUse | None) -> list[str]:
    """A line for each, and one for their sum."""

    def cpu(of: ServerUse | ProcessUse) -> str:
        each = (
            "" if of.cpu_ms_per_request is None else f", {format_ms(of.cpu_ms_per_request)} of CPU a request"
        )
        return f"CPU {of.cpu_percent:.0f}%{each}"

    if not use:
        return []
    lines = [f"{each.name}: {cpu(each)}, {format_bytes(each.memory_bytes)}" for each in use.processes]
    return lines + [f"together: {cpu(use)}"] * (len(lines) > 1)


def _use(name: str, rows: np.ndarray, selected: Selected) -> ProcessUse | None:
    """Each reading covers the time since the one before, and is set against the replies that ended in that time."""
    exact = selected.run.info.clock is not None
    ends_s = rows["at_s"]
    starts_s = np.concatenate(([0.0 if exact else -np.inf], ends_s[:-1]))[: len(rows)]
    inside = (starts_s > selected.start_s - TICK_S / 2) & (ends_s < selected.end_s + TICK_S / 2)
    if not inside.any():
        return None
    rows, starts_s, ends_s = rows[inside], starts_s[inside], ends_s[inside]
    cpu_s = float((rows["cpu_percent"] / 100 * (ends_s - starts_s)).sum())
    taken_s = float(ends_s[-1] - starts_s[0])
    if not (taken_s > 0 and np.isfinite([cpu_s, rows["memory_bytes"].max()]).all()):
        return None
    ticks = selected.run.data.series("ticks")
    ended = np.concatenate(([0], (ticks["ok"] + ticks["failed"]).cumsum()))
    first, last = np.interp([starts_s[0], ends_s[-1]], np.arange(len(ended)) * TICK_S, ended)
    known = (
        last - first >= 1
        and not selected.selection.narrows_requests
        and (exact or cpu_s >= _LEAST_COARSE_CPU_S)
    )
    each_ms = round(1000 * cpu_s / float(last - first), 6) if known else None
    return ProcessUse(name, round(100 * cpu_s / taken_s, 1), each_ms, int(rows["memory_bytes"].max()))
