"""What can be profiled on this machine, and the remedy where it cannot. Nothing here raises a privilege."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from ... import resources
from ..child import user_environment
from .audit import Check
from .system_files import SystemFiles

NO_PY_SPY = "py-spy, which profiles Python, is missing. Run `pip install py-spy` where Loadlens is installed."
PTRACER_VARIABLE = "LOADLENS_PTRACER"
_CAP_SYS_PTRACE = 19
_MACHINE = SystemFiles()
_ALLOW_PTRACE = "sudo sysctl kernel.yama.ptrace_scope=0"
_ALLOW_PERF = "sudo sysctl kernel.perf_event_paranoid=2"


def find_py_spy() -> str | None:
    """The one that was installed with Loadlens, whose folder need not be on PATH."""
    from importlib import metadata

    folders = [sys._MEIPASS] if hasattr(sys, "_MEIPASS") else []  # pyright: ignore[reportAttributeAccessIssue]
    with suppress(metadata.PackageNotFoundError):
        folders += [
            Path(file.locate()).parent for file in metadata.files("py-spy") or () if file.stem == "py-spy"
        ]
    found = shutil.which("py-spy", path=os.pathsep.join(map(str, folders))) or shutil.which("py-spy")
    return found and os.path.realpath(found)


def ptrace_scope(files: SystemFiles = _MACHINE) -> int:
    """Yama's limit on reading other processes, as it applies to this one: 0 is none."""
    scope = files.read("proc/sys/kernel/yama/ptrace_scope") or ""
    rights = re.search(r"^CapEff:\s*(\w+)", files.read("proc/self/status") or "", re.MULTILINE)
    exempt = rights and int(rights[1], 16) >> _CAP_SYS_PTRACE & 1 and scope != "3"
    return int(scope) if scope.isdecimal() and not exempt else 0


def traceable_environment(files: SystemFiles = _MACHINE) -> dict[str, str]:
    """What to add to a server's environment, so that each Python in it lets this process's py-spy read it.

    Under ptrace_scope=1 a process may name one other whose descendants may read it. A fork does not inherit
    that, so it has to be said from inside each process.
    """
    if ptrace_scope(files) != 1:
        return {}
    folders = (str(Path(resources.__file__).parent / "ptracer"), os.environ.get("PYTHONPATH"))
    return {PTRACER_VARIABLE: str(os.getpid()), "PYTHONPATH": os.pathsep.join(filter(None, folders))}


def other_user_problem(process: psutil.Process, label: str) -> str:
    if sys.platform == "win32" or os.geteuid() in (0, process.uids().effective):
        return ""
    return (
        f"{label} belongs to the user {process.username()}, and only that user may profile it. "
        "Start the server as yourself, or run Loadlens as that user."
    )


def ptrace_problem(files: SystemFiles = _MACHINE) -> str:
    """Why py-spy was refused a process of this user's."""
    if sys.platform == "darwin":
        return "macOS lets only root read another process: run the command with sudo."
    if sys.platform == "win32":
        return "Start the server with the same rights as Loadlens, and not as administrator."
    opening = f"run `{_ALLOW_PTRACE}`, which lets your programs read each other until the next boot."
    return {
        0: "The system refused: start a container with `--cap-add SYS_PTRACE`, and the server as your own user, "
        "without setuid or capabilities.",
        1: "This system lets a program read only those that it started. Let Loadlens start the server, with "
        f"`command` under `[server]` in a scenario (and without Python's -I, -E or -S), or {opening}",
        2: f"This system lets only root read another program. To change that, {opening}",
    }.get(ptrace_scope(files)) or (
        "This system lets no program read another. Set kernel.yama.ptrace_scope = 1 in /etc/sysctl.d, and restart it."
    )


def no_perf_problem(files: SystemFiles = _MACHINE) -> str:
    if sys.platform != "linux":
        return "There is no such profiler on this system."
    return f"Install it: `{_perf_install(files)}`."


def perf_problem(said: str, files: SystemFiles = _MACHINE) -> str:
    """From what perf printed when it failed."""
    if "perf not found for kernel" in said:  # Ubuntu's `perf` is a script that looks for this kernel's
        return no_perf_problem(files)
    if not re.search("paranoid|permission|not permitted|access to performance", said, re.IGNORECASE):
        return f"It said: {' '.join(said.split())[:300].rstrip('.') or 'nothing'}."
    if (level := _paranoia(files)) > 2:
        return f"kernel.perf_event_paranoid is {level}. Run `{_ALLOW_PERF}`, which lets you profile your own programs."
    return (
        "The system refused: start a container with `--cap-add PERFMON`, and the server as your own user, "
        "without setuid or capabilities."
    )


def profiler_checks(files: SystemFiles = _MACHINE) -> list[Check]:
    """For `loadlens doctor`."""
    node = Check(key="node", title="Node.js", state="ok", reading="through its inspector")
    if sys.platform == "win32":
        advice = "Start the server with `node --inspect=127.0.0.1:0`."
        node = Check(key="node", title=node.title, state="warn", reading="if it has --inspect", advice=advice)
    return [_python_check(files), node, _native_check(files)]


def _python_check(files: SystemFiles) -> Check:
    reading, advice, fix = "with py-spy", "", ""
    if not find_py_spy():
        reading, advice, fix = "py-spy is missing", "Install it where Loadlens is.", "pip install py-spy"
    elif sys.platform == "darwin" and os.geteuid():
        reading, advice = "only as root", ptrace_problem(files)
    elif (scope := ptrace_scope(files)) in (1, 2):
        reading = "only servers that Loadlens starts" if scope == 1 else "only as root"
        advice, fix = "This lets your programs read each other, until the next boot.", _ALLOW_PTRACE
    elif scope:
        reading, advice = "not allowed", ptrace_problem(files)
    state = "warn" if advice else "ok"
    return Check(key="py-spy", title="Python", state=state, reading=reading, advice=advice, fix=fix)


def _native_check(files: SystemFiles) -> Check:
    reading, advice, fix = "with perf", "", ""
    if sys.platform != "linux":
        reading, advice = "only on Linux", "Go, Rust and C servers need Linux perf."
    elif (said := _try_perf()) is None or "perf not found for kernel" in said:
        reading, advice, fix = "perf is missing", "Go, Rust and C servers need it.", _perf_install(files)
    elif said:
        reading, advice = "perf may not record", perf_problem(said, files)
        fix = _ALLOW_PERF if _ALLOW_PERF in advice else ""
    state = "warn" if advice else "ok"
    return Check(key="perf", title="Native code", state=state, reading=reading, advice=advice, fix=fix)


def _try_perf() -> str | None:
    """What it says if it cannot count the time of a command of its own; None if there is no perf."""
    try:
        tried = subprocess.run(
            ["perf", "stat", "-e", "cpu-clock", "true"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=user_environment() | {"LC_ALL": "C"},
            timeout=10,
        )
    except OSError:
        return None
    except subprocess.TimeoutExpired:
        return "nothing for 10 s"
    return tried.stderr.decode(errors="replace") or "nothing" if tried.returncode else ""


def _paranoia(files: SystemFiles) -> int:
    level = files.read("proc/sys/kernel/perf_event_paranoid") or ""
    return int(level) if level.isdecimal() else 0


def _perf_install(files: SystemFiles) -> str:
    family = " ".join(re.findall(r"^ID(?:_LIKE)?=(.*)", files.read("etc/os-release") or "", re.MULTILINE))
    commands = {
        "ubuntu": "sudo apt install linux-tools-$(uname -r)",
        "fedora": "sudo dnf install perf",
        "arch": "sudo pacman -S perf",
        "suse": "sudo zypper install perf",
        "alpine": "sudo apk add perf",
    }
    return next(
        (command for name, command in commands.items() if name in family), "sudo apt install linux-perf"
    )
