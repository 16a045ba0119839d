"""The arguments of `loadlens ab`."""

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
    """Send what ab would send, and save the run: loadlens ab -n 1000 -c 10 -k URL

    These keep ab's meaning: -n -c -t -s -k -p -u -T -m -i -H -C -A -P -X -B -b -Z -f -E. With -g and -e, files
    are written in ab's formats. Flags that only change what ab prints are accepted.
    """
    exit_with_help_if_asked(context, arguments)
    from ..work.ab import execute

    machines = {"ssh": ssh, "cluster": cluster, "watch_on": watch_on, "remote_command": remote_command}
    execute(arguments, name, out, as_json, machines)
