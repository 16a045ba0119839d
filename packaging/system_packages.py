"""What pip cannot install on Linux: how to tell that it is there, and its package on Debian and Ubuntu."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Need(NamedTuple):
    name: str
    package: str
    is_met: Callable[[], object]


def library(name: str, package: str) -> Need:
    def loads() -> bool:
        try:
            ctypes.CDLL(name)
        except OSError:
            return False
        return True

    return Need(name, package, loads)


def program(name: str, package: str) -> Need:
    return Need(name, package, lambda: shutil.which(name) or shutil.which(name, path="/usr/sbin"))


def has_font() -> bool:
    if shutil.which("fc-list"):
        return bool(subprocess.run(["fc-list", ":scalable=true"], capture_output=True).stdout)
    return any(Path("/usr/share/fonts").rglob("*.[ot]tf"))


def has_shared_python() -> bool:
    name = sysconfig.get_config_var("INSTSONAME")
    return Path(sysconfig.get_config_var("LIBDIR"), name).exists() or bool(library(name, "").is_met())


_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"

VENV = Need("Python's ensurepip", f"{_PYTHON}-venv", lambda: importlib.util.find_spec("ensurepip"))
WINDOW = [
    library("libEGL.so.1", "libegl1"),
    library("libGL.so.1", "libgl1"),
    library("libglib-2.0.so.0", "libglib2.0-0"),
    library("libdbus-1.so.3", "libdbus-1-3"),
    library("libfontconfig.so.1", "libfontconfig1"),
    library("libxkbcommon.so.0", "libxkbcommon0"),
    library("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
    library("libX11-xcb.so.1", "libx11-xcb1"),
    library("libxcb-cursor.so.0", "libxcb-cursor0"),
    library("libxcb-icccm.so.4", "libxcb-icccm4"),
    library("libxcb-image.so.0", "libxcb-image0"),
    library("libxcb-keysyms.so.1", "libxcb-keysyms1"),
    library("libxcb-randr.so.0", "libxcb-randr0"),
    library("libxcb-render-util.so.0", "libxcb-render-util0"),
    library("libxcb-shape.so.0", "libxcb-shape0"),
    library("libxcb-xkb.so.1", "libxcb-xkb1"),
    Need("a font", "fonts-dejavu-core", has_font),
]
_VIRTUAL_SCREEN = [program("Xvfb", "xvfb"), program("xauth", "xauth"), program("xdotool", "xdotool")]
TESTS = [
    *_VIRTUAL_SCREEN,
    program("nginx", "nginx"),
    program("wrk", "wrk"),
    program("ab", "apache2-utils"),
    program("apache2", "apache2-bin"),
    program("nghttpd", "nghttp2-server"),
    program("curl", "curl"),
    program("git", "git"),
    program("ssh", "openssh-client"),
    program("sshd", "openssh-server"),
    program("ip", "iproute2"),
    program("node", "nodejs"),
]
BUNDLE = [
    *_VIRTUAL_SCREEN,
    program("objdump", "binutils"),
    Need("Python's shared library", f"lib{_PYTHON}", has_shared_python),
]


def ensure(needs: list[Need]) -> None:
    """Installs what is missing if this user may, and otherwise exits with what to do."""
    missing = [need for need in needs if not need.is_met()] if sys.platform == "linux" else []
    if not missing:
        return
    if not shutil.which("apt-get"):
        names = "".join(f"    {need.name} (on Debian: {need.package})\n" for need in missing)
        sys.exit(f"Install these with your package manager, then start again:\n\n{names}")
    packages = [need.package for need in missing]
    is_root = os.geteuid() == 0
    apt = ["apt-get"] if is_root else ["sudo", "apt-get"]
    update, install = [*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *packages]
    advice = f"Run this, then start again:\n\n    {shlex.join(update)} && {shlex.join(install)}\n"
    if not (is_root or may_sudo(packages)):
        sys.exit(f"Loadlens needs some system packages. {advice}")
    print(f"Installing system packages: {' '.join(packages)}", file=sys.stderr)
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    # One unreachable source fails the update, and need not stop the install.
    subprocess.run([*update, "-qq"], env=environment, stdout=sys.stderr)
    if subprocess.run([*install, "-qq"], env=environment, stdout=sys.stderr).returncode:
        sys.exit(f"The system packages could not be installed. {advice}")


def may_sudo(packages: list[str]) -> bool:
    """At a terminal the user decides. Elsewhere sudo has to work without a password."""
    if not shutil.which("sudo"):
        return False
    if sys.stdin.isatty() and sys.stderr.isatty():
        print(f"Install {' '.join(packages)} with sudo? [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0
