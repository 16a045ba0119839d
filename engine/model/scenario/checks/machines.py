"""The other machines that a scenario names."""

import re
from collections.abc import Mapping

from ... import limits
from ...errors import InputError
from ..scenario import Engine
from ..syntax.address import Origin

MACHINE_KEYS = ("ssh", "remote_command", "cluster", "watch_on")

# ssh puts both names into the user's ProxyCommand, which a shell reads.
_USER = r"(?:\w[\w.@-]*@)?"
_NAME = r"\w[\w.-]*"
_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*"
_HOST_PORT = rf"(?P<host>{_NAME}|\[{_IPV6}\])(?::(?P<port>[0-9]{{1,5}}))?"
_DESTINATION = re.compile(rf"{_USER}(?:{_NAME}|{_IPV6})|ssh://{_USER}{_HOST_PORT}", re.ASCII)
_SCHEDULER = re.compile(rf"(?:(?P<scheme>tcp|tls)://)?{_HOST_PORT}/?", re.ASCII | re.IGNORECASE)
_DASK_PORT = 8786


def check_machines(engine: Engine) -> None:
    if len(engine.ssh) > limits.HOSTS:
        raise InputError(f"a run may have {limits.HOSTS} hosts at most", "engine.ssh")
    for number, host in enumerate(engine.ssh):
        _check_destination(host, "engine.ssh")
        if host.lower() in map(str.lower, engine.ssh[:number]):
            raise InputError(f"{host} is named twice; to send more from it, raise workers", "engine.ssh")
    if engine.cluster:
        scheduler_of(engine.cluster)
        if engine.ssh:
            raise InputError("give ssh or cluster, not both", "engine.cluster")
    if engine.watch_on:
        _check_destination(engine.watch_on, "engine.watch_on")
        if engine.profile:
            raise InputError(
                "only a server on this machine can be profiled, and watch_on names another", "engine.profile"
            )
    if command := engine.remote_command:
        field = "engine.remote_command"
        if not command.isprintable() or not command.strip() or len(command) > limits.REMOTE_COMMAND_CHARS:
            raise InputError(f"write one line of {limits.REMOTE_COMMAND_CHARS:,} characters at most", field)
        if command.lstrip().startswith("-"):
            raise InputError("a command cannot start with -", field)
        if "{{" in command:
            raise InputError("this takes no {{…}}, as other users of a machine can read its commands", field)
        if not (engine.ssh or engine.watch_on):
            raise InputError("this names Loadlens on a host of ssh or watch_on, and there is none", field)


def refuse_empty_machines(flagged: Mapping[str, object]) -> None:
    """An empty flag is mostly a shell's variable that is not set, and the run would quietly stay on this machine."""
    for key in ("cluster", "watch_on"):
        if flagged.get(key) == "":
            raise InputError(
                "it is empty; name the machine, or leave the flag out", f"--{key.replace('_', '-')}"
            )


def scheduler_of(address: str) -> Origin:
    """A Dask scheduler's address. As in Dask, it is tcp:// and port 8786 unless it says otherwise."""
    match = _SCHEDULER.fullmatch(address.strip())
    if not match or len(address) > limits.NAME_CHARS or not 0 < int(match["port"] or 1) < 65536:
        raise InputError(
            "write the scheduler's address as tls://HOST:PORT or tcp://HOST:PORT", "engine.cluster"
        )
    return Origin(
        (match["scheme"] or "tcp").lower(), match["host"].strip("[]"), int(match["port"] or _DASK_PORT)
    )


def _check_destination(host: str, field: str) -> None:
    if host.lstrip().startswith("-") or "@-" in host:
        raise InputError("a host cannot start with -, which ssh would take for an option", field)
    if re.fullmatch(rf"{_USER}{_NAME}:[0-9]+", host):
        raise InputError(f"to give a port, write ssh://{host[:80]}", field)
    match = _DESTINATION.fullmatch(host) if len(host) <= limits.NAME_CHARS else None
    if not match or not 0 < int(match["port"] or 1) < 65536:
        # The text is left out, as it may hold a password.
        raise InputError("write one host as [USER@]HOST or ssh://[USER@]HOST:PORT", field)
