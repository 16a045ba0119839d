"""The part of a run that each of its hosts sent."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from msgspec import Struct

from ...model.run.hosts import HOST_METRICS, HostRecord, host_histogram
from ...model.run.records import Tally
from ...model.run.run import RunInfo
from ...model.units import NO_DATA, format_ms
from .selection import Selected, select


class HostFigures(Struct, frozen=True):
    """Percent of one core, averaged over its workers. The clock's figures are those of the whole run."""

    name: str
    workers: int
    scheduled: int
    cpu_percent: float | None
    busy_percent: float | None
    clock_offset_ms: float
    clock_error_ms: float


@dataclass(frozen=True, kw_only=True)
class HostSelection(Selected):
    """Only its counts, its `HOST_METRICS` and its workers' readings are the host's own."""

    host: HostRecord

    def gauges(self, name: Literal["workers", "server"]) -> np.ndarray:
        rows = super().gauges(name)
        if name != "workers":
            return rows
        first = self.host.first_worker
        return rows[(rows["worker"] >= first) & (rows["worker"] < first + self.host.workers)]


def host_parts(selected: Selected) -> list[HostSelection]:
    """None if this machine sent the load itself."""
    run = selected.run
    if not (hosts := run.info.hosts):
        return []
    names = [host_histogram(number, metric) for number in range(len(hosts)) for metric in HOST_METRICS]
    tallies = select(run, selected.selection, names).tallies
    return [
        HostSelection(
            run,
            selected.selection,
            selected.start_s,
            selected.end_s,
            [own for tally in tallies if (own := _of_host(tally, number)).count],
            host=host,
        )
        for number, host in enumerate(hosts)
    ]


def host_figures(part: HostSelection) -> HostFigures:
    host = part.host
    clock_ms = round(host.clock_offset_ms, 3), round(host.clock_error_ms, 3)
    return HostFigures(host.name, host.workers, part.count(), *worker_use(part), *clock_ms)


def worker_use(selected: Selected) -> tuple[float | None, float | None]:
    """The workers' mean CPU and busy time, in percent."""
    rows = selected.worker_readings
    if not len(rows):
        return None, None
    return round(float(np.mean(rows["cpu_percent"])), 1), round(float(np.mean(rows["busy_percent"])), 1)


def host_of_worker(info: RunInfo, worker: int) -> HostRecord | None:
    return next((host for host in info.hosts if 0 <= worker - host.first_worker < host.workers), None)


def describe_use(host: HostFigures) -> tuple[str, str]:
    """Its CPU and busy time."""
    if host.cpu_percent is None or host.busy_percent is None:
        return NO_DATA, NO_DATA
    return f"{host.cpu_percent:.0f}%", f"{host.busy_percent:.0f}%"


def describe_clock(offset_ms: float, error_ms: float) -> str:
    return f"{'−' if offset_ms < 0 else '+'}{format_ms(abs(offset_ms))} ± {format_ms(error_ms)}"


def _of_host(tally: Tally, number: int) -> Tally:
    histograms = {str(metric): tally.histogram(host_histogram(number, metric)) for metric in HOST_METRICS}
    return replace(tally, count=histograms["response"].count, histograms=histograms)
