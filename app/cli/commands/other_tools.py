"""The arguments of `loadlens ab` and `loadlens wrk`. The tools' own flags pass through unread."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ....engine.model.scenario.keys import OPTIONS
from .shared import AsJson

# With -h as an option of ours, the h in -Hhost:… would be taken for it.
CONTEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
HELP = {
    "ab": """Send what ab would send, and save the run: loadlens ab -n 1000 -c 10 -k URL

    These keep ab's meaning: -n -c -t -s -k -p -u -T -m -i -H -C -A -P -X -B -b -Z -f -E. With -g and -e, files
    are written in ab's formats. Flags that only change what ab prints are accepted.
    """,
    "wrk": """Send what wrk or wrk2 would send, and save the run: loadlens wrk -t2 -c100 -d30s URL

    These keep their meaning and unit suffixes: -t -c -d -H --timeout, and wrk2's -R, which makes it an open
    loop. --latency is accepted. Lua scripts are not.
    """,
}


def _machine_option(name: str) -> Any:
    key = OPTIONS[f"engine.{name}"]
    text = key.option.help + " Repeatable." * key.flag_repeats
    return typer.Option(f"--{key.flag}", metavar=key.option.metavar, help=text, show_default=False)


def command(
    context: typer.Context,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="FLAGS... URL", show_default=False)] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The run's name.")] = "",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save here, not in the library.")] = None,
    as_json: AsJson = False,
    ssh: Annotated[list[str] | None, _machine_option("ssh")] = None,
    cluster: Annotated[str | None, _machine_option("cluster")] = None,
    watch_on: Annotated[str | None, _machine_option("watch_on")] = None,
    remote_command: Annotated[str, _machine_option("remote_command")] = "",
) -> None:
    if arguments == ["-h"]:
        print(context.get_help())
        return
    from ..work.other_tools import execute_ab, execute_wrk

    machines = {"ssh": ssh, "cluster": cluster, "watch_on": watch_on, "remote_command": remote_command}
    execute = execute_ab if context.info_name == "ab" else execute_wrk
    execute(arguments or [], name, out, as_json, machines)
