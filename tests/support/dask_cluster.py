"""A real Dask scheduler and workers on loopback, with TLS keys of their own. Nothing of the user's is read."""

import importlib
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
import trustme

from support.nginx import free_port

_COMMON = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    """The scheduler is at `address`, and without TLS on `plain_port`. All log at the level DEBUG."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self._port, self.plain_port = free_port(), free_port()
        self.address = f"tls://127.0.0.1:{self._port}"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("dask").private_key_and_cert_chain_pem.write_to_path(folder / "key.pem")
        tls = "DASK_DISTRIBUTED__COMM__TLS__"
        self.variables = {"DASK_CONFIG": str(folder / "none"), f"{tls}CA_FILE": str(folder / "ca.pem")}
        self.variables |= {
            f"{tls}{role}__CERT": str(folder / "key.pem") for role in ("SCHEDULER", "WORKER", "CLIENT")
        }
        # Dask's profiler and monitor would take a tenth of a core from other tests.
        calm = {
            "worker": {"profile": {"enabled": False}},
            "admin": {"system-monitor": {"interval": "1h"}, "tick": {"interval": "1s"}},
        }
        (folder / "dask.json").write_text(
            json.dumps({"distributed": calm, "logging": {"distributed": "debug"}})
        )

    @contextmanager
    def trusted(self):
        """This process, and those that it starts, have the keys."""
        import dask.config

        keys = {"ca-file": self.folder / "ca.pem", "client.cert": self.folder / "key.pem"}
        settings = {f"distributed.comm.tls.{name}": str(path) for name, path in keys.items()}
        importlib.import_module("distributed")  # which adds its defaults
        with dask.config.set(settings), pytest.MonkeyPatch.context() as patch:
            for name, value in self.variables.items():
                patch.setenv(name, value)
            yield

    def start_scheduler(self):
        ports = f"{self._port},{self.plain_port}"
        return self._start("scheduler", ["scheduler", "--protocol", "tls,tcp", "--port", ports, *_COMMON])

    def start_worker(self, name, **variables):
        own = [
            "--name",
            name,
            "--no-nanny",
            "--nthreads",
            "1",
            "--local-directory",
            self.folder,
            "--protocol",
            "tls",
        ]
        return self._start(name, ["worker", self.address, *own, *_COMMON], **variables)

    def wait_for(self, *names):
        deadline = time.monotonic() + 60
        while not all("Registered to" in self.log(name) for name in names):
            assert time.monotonic() < deadline, [self.log(name)[-2000:] for name in ("scheduler", *names)]
            time.sleep(0.05)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def _start(self, name, arguments, **variables):
        variables = os.environ | self.variables | {"DASK_CONFIG": str(self.folder / "dask.json")} | variables
        with (self.folder / f"{name}.log").open("w") as log:
            command = [sys.executable, "-P", "-m", f"distributed.cli.dask_{arguments[0]}", *arguments[1:]]
            process = subprocess.Popen(
                command, env=variables, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def dask_cluster(folder, names=("north", "south")):
    with ExitStack() as stack:
        cluster = DaskCluster(folder, stack)
        cluster.scheduler = cluster.start_scheduler()
        cluster.workers = {name: cluster.start_worker(name) for name in names}
        cluster.wait_for(*names)
        yield cluster
