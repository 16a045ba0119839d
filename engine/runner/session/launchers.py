"""Which way a scenario reaches the hosts that send its load."""

from collections.abc import Callable

from ...model.scenario.scenario import Engine
from ..cluster.launcher import ClusterLauncher
from ..hosts.link import HostLauncher
from ..hosts.ssh import SshLauncher


def launcher_for(engine: Engine, stopping: Callable[[], bool]) -> HostLauncher | None:
    """None if this machine sends the load itself."""
    if engine.cluster:
        return ClusterLauncher(engine.cluster, stopping)
    return SshLauncher(engine.ssh, engine.remote_command) if engine.ssh else None
