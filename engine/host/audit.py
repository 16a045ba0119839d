"""What makes results noisy on this machine, and the command that fixes each. Changes nothing."""

import sys
from pathlib import Path
from typing import Literal, NamedTuple

import psutil
from msgspec import Struct

from .system_files import SystemFiles

MAX_WAKE_UP_US = 20
MAX_STEAL_PERCENT = 1.0
MAX_BACKGROUND_PERCENT = 10.0
MIN_DESCRIPTORS = 10_240
MIN_PORTS = 28_000


class Check(Struct, frozen=True, kw_only=True):
    """`reading` is what was found. A warning has `advice`, and `fix` where one command does it."""

    key: str
    title: str
    state: Literal["ok", "warn", "unknown"]
    reading: str
    advice: str = ""
    fix: str = ""


class Activity(NamedTuple):
    """What the machine is doing and allows now; None where the system does not say."""

    busy_percent: float | None
    steal_percent: float | None
    descriptor_limit: int | None


class _Result(NamedTuple):
    good: bool
    reading: str
    advice: str
    fix: str = ""


def audit_machine(root: Path = Path("/"), activity: Activity | None = None) -> list[Check]:
    """Watches the processors for half a second, unless `activity` is given."""
    files = SystemFiles(root)
    activity = activity or _watch_activity()
    return [
        _check("governor", "Frequency governor", _governor(files)),
        _check("turbo", "Turbo", _turbo(files)),
        _check("hyperthreading", "Hyperthreading", _hyperthreading(files)),
        _check("idle_states", "Idle states", _idle_states(files)),
        _check("sockets", "Sockets", _sockets(files)),
        _check("virtualisation", "Virtualisation", _virtualisation(files)),
        _check("steal_time", "Steal time", _steal(activity.steal_percent)),
        _check("battery", "Power", _battery(files)),
        _check("background_load", "Background load", _background(activity.busy_percent)),
        _check("descriptors", "File descriptors", _descriptors(activity.descriptor_limit)),
        _check("ports", "Local ports", _ports(files)),
    ]


def _watch_activity() -> Activity:
    shares = psutil.cpu_times_percent(interval=0.5)
    steal = getattr(shares, "steal", None)
    busy = shares.user + shares.system + getattr(shares, "nice", 0.0)
    # psutil divides by at least one second of processor time, which half a second on one core is not.
    total = sum(shares) - getattr(shares, "guest", 0.0) - getattr(shares, "guest_nice", 0.0)
    if total <= 0:
        return Activity(None, None, _descriptor_limit())
    return Activity(100 * busy / total, None if steal is None else 100 * steal / total, _descriptor_limit())


def _descriptor_limit() -> int | None:
    """The hard limit, since a worker raises its soft limit by itself."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def _check(key: str, title: str, result: _Result | None) -> Check:
    if result is None:
        return Check(key=key, title=title, state="unknown", reading="unknown")
    if result.good:
        return Check(key=key, title=title, state="ok", reading=result.reading)
    return Check(
        key=key, title=title, state="warn", reading=result.reading, advice=result.advice, fix=result.fix
    )


def _governor(files: SystemFiles) -> _Result | None:
    if not (governors := files.governors()):
        return None
    return _Result(
        governors == ["performance"],
        ", ".join(governors),
        "The clock follows the load, so a light run is slower per request than a heavy one.",
        "sudo cpupower frequency-set --governor performance",
    )


def _turbo(files: SystemFiles) -> _Result | None:
    if (turbo := files.turbo()) is None:
        return None
    on, fix = turbo
    advice = "The clock depends on temperature, so a run is affected by the one before it."
    return _Result(not on, "on" if on else "off", advice, fix)


def _hyperthreading(files: SystemFiles) -> _Result | None:
    if (on := files.hyperthreading()) is None:
        return None
    return _Result(
        not on,
        "on" if on else "off",
        "The engine and the server may share a core in one run and not in the next.",
        "echo off | sudo tee /sys/devices/system/cpu/smt/control",
    )


def _idle_states(files: SystemFiles) -> _Result | None:
    if files.idle_polls():
        return _Result(True, "idle=poll", "")
    if (wake_up_us := files.slowest_wake_up_us()) is None:
        return None
    return _Result(
        wake_up_us <= MAX_WAKE_UP_US,
        f"waking takes up to {wake_up_us} µs",
        "A sleeping core adds that to a reply. Booting with idle=poll also prevents it, at a cost in heat.",
        f"sudo cpupower idle-set --disable-by-latency {MAX_WAKE_UP_US}",
    )


def _sockets(files: SystemFiles) -> _Result | None:
    if (sockets := files.sockets()) is None:
        return None
    return _Result(
        sockets == 1,
        str(sockets),
        "Memory on another socket is slower. Keep the engine on one socket, and the server too.",
        "numactl --cpunodebind=0 --membind=0 loadlens",
    )


def _virtualisation(files: SystemFiles) -> _Result | None:
    if (virtual := files.virtual()) is None:
        return None
    return _Result(
        not virtual,
        "virtual machine" if virtual else "bare metal",
        "Other guests share the hardware. Compare repeated trials, not single runs.",
        "loadlens run URL --repeat 5",
    )


def _steal(percent: float | None) -> _Result | None:
    if percent is None:
        return None
    advice = "The host gives these cores to other guests. Use an instance with dedicated cores."
    return _Result(percent <= MAX_STEAL_PERCENT, f"{percent:.1f}%", advice)


def _battery(files: SystemFiles) -> _Result | None:
    if (on_battery := files.on_battery()) is None:
        return None
    advice = "The processor is slowed to save power. Plug the machine in."
    return _Result(not on_battery, "battery" if on_battery else "mains", advice)


def _background(percent: float | None) -> _Result | None:
    if percent is None:
        return None
    return _Result(
        percent <= MAX_BACKGROUND_PERCENT,
        f"{percent:.0f}% of all cores",
        "Other programs take turns with the engine. Find the busiest and close them.",
        "top -o cpu" if sys.platform == "darwin" else "top -o %CPU" if sys.platform == "linux" else "",
    )


def _descriptors(limit: int | None) -> _Result | None:
    if limit is None:
        return None
    return _Result(
        limit >= MIN_DESCRIPTORS,
        "unlimited" if limit == sys.maxsize else f"{limit:,}",
        "Each connection needs one descriptor.",
        "sudo prlimit --pid $$ --nofile=65536:65536",
    )


def _ports(files: SystemFiles) -> _Result | None:
    if (count := files.port_count()) is None:
        return None
    return _Result(
        count >= MIN_PORTS,
        f"{count:,}",
        "Without keep-alive each request holds a port for a minute.",
        'sudo sysctl -w net.ipv4.ip_local_port_range="10240 65535"',
    )
