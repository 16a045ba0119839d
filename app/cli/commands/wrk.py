"""The arguments of `loadlens wrk`."""

import typer

from .shared import (
    PASS_THROUGH,
    Arguments,
    AsJson,
    Cluster,
    Name,
    Out,
    RemoteCommand,
    Ssh,
    WatchOn,
    exit_with_help_if_asked,
)

CONTEXT = PASS_THROUGH


def command(
    context: typer.Context,
    arguments: Arguments = None,
    name: Name = "",
    out: Out = None,
    as_json: AsJson = False,
    ssh: Ssh = None,
    cluster: Cluster = "",
    watch_on: WatchOn = "",
    remote_command: RemoteCommand = "",
) -> None:
    """Send what wrk or wrk2 would send, and save the run: loadlens wrk -t2 -c100 -d30s URL

    These keep their meaning and unit suffixes: -t -c -d -H --timeout, and wrk2's -R, which makes it an open
    loop. --latency is accepted. Lua scripts are not.
    """
    exit_with_help_if_asked(context, arguments)
    from ..work.wrk import execute

    machines = {"ssh": ssh, "cluster": cluster, "watch_on": watch_on, "remote_command": remote_command}
    execute(arguments, name, out, as_json, machines)
