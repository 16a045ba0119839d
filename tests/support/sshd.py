"""A real sshd on loopback with keys of its own, and an `ssh` that knows it. Nothing of the user's is read."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from support.nginx import free_port

SSHD = shutil.which("sshd", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
LOADLENS = str(Path(sys.executable).with_name("loadlens"))
HOSTS = ("alpha", "beta", "gamma")

# Python reads this at its start, so the relay and its workers all get the same wrong clocks.
_SKEW = """
import time
for name, ns in (("perf_counter_ns", 86_400 * 10**9), ("time_ns", {offset_ns})):
    setattr(time, name, lambda real=getattr(time, name), ns=ns: real() + ns)
from loadlens.engine.load.loops.pacer import FdTimer  # the kernel's timers keep the true clock
FdTimer.set = lambda self, at_ns, real=FdTimer.set: real(self, at_ns - 86_400 * 10**9)
"""


@dataclass
class Sshd:
    """The names in HOSTS lead here. So do `stranger`, whose host key is unknown, and `locked`, which has no key."""

    port: int
    folder: Path
    pid: int

    @property
    def path(self):
        """A PATH whose `ssh` has the configuration for this server."""
        return f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def before(self, host, script=""):
        """Shell lines that this host runs before each command, as a login script would."""
        (self.folder / f"{host}.sh").write_text(script)

    def skew(self, host, offset_s):
        """Puts the host's wall clock ahead by this much, and its counter by a day."""
        self.customize(host, _SKEW.format(offset_ns=round(offset_s * 1e9)))

    def customize(self, host, code):
        """Python that each process on this host runs first."""
        (site := self.folder / f"{host}-site").mkdir(exist_ok=True)
        (site / "sitecustomize.py").write_text(code)
        self.before(host, f"export PYTHONPATH={shlex.quote(str(site))}\n")

    def processes(self, host):
        """The relay and workers that run on this host now."""
        found = []
        for process in psutil.Process(self.pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.environ().get("LL_HOST") == host and "python" in process.exe():
                    found.append(process)
        return sorted(found, key=lambda process: "--relay" not in process.cmdline())

    def reset(self):
        for host in HOSTS:
            self.before(host)


@contextmanager
def sshd(address="127.0.0.1", inside=(), ssh_inside=()):
    """Each host has `loadlens` on its path. The last two are commands that enter a network namespace."""
    assert SSHD, "openssh-server is not installed"
    port, real_ssh = free_port(), shutil.which("ssh", path=os.defpath) or shutil.which("ssh")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # an empty folder, which sshd insists on when it is root
    with tempfile.TemporaryDirectory(prefix="ll") as name:
        folder = Path(name)
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known_hosts").write_text(f"known {(folder / 'host_key.pub').read_text()}")
        (folder / "bin").mkdir()
        (folder / "bin/ssh").write_text(
            f'#!/bin/sh\nexec {shlex.join([*ssh_inside, real_ssh])} -F {name}/config "$@"\n'
        )
        (folder / "bin/ssh").chmod(0o755)
        (folder / "bin/loadlens").symlink_to(LOADLENS)
        (folder / "login").write_text(
            f'PATH={name}/bin:$PATH; . {name}/"$LL_HOST".sh; eval "exec $SSH_ORIGINAL_COMMAND"\n'
        )
        (folder / "config").write_text(
            "".join(f"Host {host}\n SetEnv LL_HOST={host}\n" for host in HOSTS)
            + f"Host stranger\n HostKeyAlias unknown\nHost locked\n PubkeyAuthentication no\n"
            f"Host *\n HostName {address}\n Port {port}\n User {getpass.getuser()}\n HostKeyAlias known\n"
            f" IdentityFile {name}/key\n IdentitiesOnly yes\n IdentityAgent none\n"
            f" UserKnownHostsFile {name}/known_hosts\n GlobalKnownHostsFile /dev/null\n"
            " KexAlgorithms curve25519-sha256\n"  # the default takes a tenth of a second
        )
        (folder / "sshd_config").write_text(
            f"ListenAddress {address}:{port}\nHostKey {name}/host_key\nPidFile {name}/pid\n"
            f"AuthorizedKeysFile {name}/key.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nAcceptEnv LL_HOST\n"
            f"SetEnv HOME={name} OPENBLAS_NUM_THREADS=1\nForceCommand exec /bin/sh {name}/login\n"
        )
        process = subprocess.Popen([*inside, SSHD, "-D", "-f", f"{name}/sshd_config", "-E", f"{name}/log"])
        try:
            deadline = time.monotonic() + 20
            while not (folder / "pid").exists():  # written once it listens
                assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.01)
            server = Sshd(port, folder, process.pid)
            server.reset()
            yield server
        finally:
            process.kill()
            process.wait()
