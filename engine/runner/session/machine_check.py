"""Tests the connections to a scenario's machines, as a run would make them. It sends no load."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...model.errors import RunError
from ...model.scenario.checks.machines import check_machines
from ...model.scenario.scenario import Engine
from ..hosts.fleet import Fleet
from ..hosts.link import HostLauncher
from ..hosts.ssh import SshLauncher
from .launchers import launcher_for


class MachineState(NamedTuple):
    """With a `problem`, the rest is not known."""

    name: str
    problem: str
    watches: bool = False
    cores: int = 0
    round_trip_ms: float = 0.0
    private: bool = False


def try_machines(engine: Engine, stopping: Callable[[], bool]) -> list[MachineState]:
    """Raises InputError."""
    check_machines(engine)
    states = []
    if launcher := launcher_for(engine, stopping):
        states += _states(launcher, "Dask" if engine.cluster else "SSH", False, stopping)
    if engine.watch_on and not stopping():
        states += _states(SshLauncher([engine.watch_on], engine.remote_command), "SSH", True, stopping)
    return states


def _states(
    launcher: HostLauncher, way: str, watches: bool, stopping: Callable[[], bool]
) -> Iterator[MachineState]:
    try:
        with Fleet(launcher) as fleet:
            fleet.shake_hands(stopping)
            for name, contact in zip(fleet.names, fleet.contacts, strict=True):
                if contact.problem or not contact.hello:
                    yield MachineState(name, contact.problem or "no relay answered", watches)
                else:
                    trip_ms = contact.clock.round_trip_ns / 1e6
                    yield MachineState(name, "", watches, contact.hello.cores, trip_ms, contact.link.private)
    except RunError as error:
        yield MachineState(way, str(error), watches)
