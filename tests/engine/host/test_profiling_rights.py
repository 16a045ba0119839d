"""What may be profiled here, the remedies, and the permission that a managed server gives under Yama."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from loadlens.engine.host import profiling_rights as rights
from loadlens.engine.host.system_files import SystemFiles

ROOT_RIGHTS = "000001ffffffffff"


def machine(root, scope=0, capabilities="0", paranoid=2, system="ID=debian"):
    files = {
        "proc/sys/kernel/yama/ptrace_scope": scope,
        "proc/self/status": f"Name:\tx\nCapEff:\t{capabilities}",
    }
    for name, text in (
        files | {"proc/sys/kernel/perf_event_paranoid": paranoid, "etc/os-release": system}
    ).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return SystemFiles(root)


def test_only_scope_1_without_the_capability_changes_a_servers_environment(tmp_path):
    cases = ((0, "0"), (1, "0"), (1, ROOT_RIGHTS), (2, "0"), (3, ROOT_RIGHTS))
    assert [rights.ptrace_scope(machine(tmp_path, *case)) for case in cases] == [0, 1, 0, 2, 3]
    changed = [bool(rights.traceable_environment(machine(tmp_path, *case))) for case in cases]
    assert changed == [False, True, False, False, False]


SERVER = """
import os, subprocess, sys
if sys.argv[1:]:
    if not (child := os.fork()):
        os._exit(0)
    os.waitpid(child, 0)
    subprocess.run([sys.executable, "-c", "pass"])
    import sitecustomize
    print(sitecustomize.whose, any("ptracer" in folder for folder in sys.path))
"""
# It notes each call, as no kernel says who may read a process.
CTYPES = """
import os
c_ulong = int
class CDLL:
    def __init__(self, name): pass
    def prctl(self, *arguments): os.write(1, f"{os.getpid()} {arguments}\\n".encode())
"""


def test_every_python_of_a_server_names_loadlens_as_its_reader(tmp_path, monkeypatch):
    (tmp_path / "ctypes.py").write_text(CTYPES)
    (tmp_path / "sitecustomize.py").write_text("whose = 'the user'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    added = rights.traceable_environment(machine(tmp_path, 1))
    command = ["sh", "-c", '"$@" && true', "sh", sys.executable, "-c", SERVER, "go"]
    done = subprocess.run(command, env=os.environ | added, capture_output=True, text=True)
    *calls, last = done.stdout.splitlines()
    pids, arguments = zip(*(call.split(" ", 1) for call in calls), strict=True)
    assert (len(set(pids)), set(arguments)) == (3, {str((0x59616D61, os.getpid(), 0, 0, 0))})
    assert (last, done.stderr) == ("the user False", "")


def test_a_server_starts_in_silence_whatever_the_kernel_answers(tmp_path):
    added = rights.traceable_environment(machine(tmp_path, 1))
    done = subprocess.run([sys.executable, "-c", "print('up')"], env=os.environ | added, capture_output=True)
    assert (done.stdout, done.stderr) == (b"up\n", b"")


def test_another_users_server_is_named(monkeypatch):
    process = SimpleNamespace(uids=lambda: SimpleNamespace(effective=33), username=lambda: "www-data")
    problems = []
    for user in (0, 33, 1000):
        monkeypatch.setattr(os, "geteuid", lambda user=user: user)
        problems.append(rights.other_user_problem(process, "nginx (7)"))
    assert problems[:2] == ["", ""] and problems[2].startswith("nginx (7) belongs to the user www-data")


@pytest.mark.parametrize(
    ("script", "settings", "python", "fix"),
    [
        ("exit 0", {}, "with py-spy", ""),
        (None, {"scope": 1}, "only servers that Loadlens starts", "sudo apt install linux-perf"),
        (
            None,
            {"scope": 2, "system": 'ID=rocky\nID_LIKE="rhel fedora"'},
            "only as root",
            "sudo dnf install perf",
        ),
        (
            "echo 'WARNING: perf not found for kernel 6.8.0' >&2; exit 2",
            {"scope": 3, "system": "ID=ubuntu\nID_LIKE=debian"},
            "not allowed",
            "sudo apt install linux-tools-$(uname -r)",
        ),
        (
            "echo 'Access to performance monitoring is limited.' >&2; exit 255",
            {"paranoid": 4},
            "with py-spy",
            "sudo sysctl kernel.perf_event_paranoid=2",
        ),
    ],
)
def test_the_doctor_says_what_can_be_profiled(tmp_path, monkeypatch, script, settings, python, fix):
    if script:
        (tmp_path / "perf").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "perf").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))  # so py-spy is found without it
    checks = rights.profiler_checks(machine(tmp_path, **settings))
    assert (checks[0].reading, checks[2].fix, checks[2].state) == (python, fix, "warn" if fix else "ok")
    assert "setcap" not in str(checks)
