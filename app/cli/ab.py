"""`loadlens ab`."""

from pathlib import Path

import typer

from ...engine.formats.commands.ab_command import ab_options, from_ab
from ...engine.formats.exports.exporting import write_text
from ...engine.formats.results import ab_results
from ...engine.model.errors import InputError
from .other_tool import PASS_THROUGH, Arguments, Name, Out, exit_with_help_if_asked, run_like
from .output import AsJson

SETTINGS = PASS_THROUGH
_WRITERS = {"-g": ab_results.write_requests, "-e": ab_results.write_percentiles}


def command(
    context: typer.Context,
    arguments: Arguments = None,
    name: Name = "",
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Send what ab would send, and save the run: loadlens ab -n 1000 -c 10 -k URL

    These keep ab's meaning: -n -c -t -s -k -p -u -T -m -i -H -C -A -P -X -B -b -Z -f -E. With -g and -e, files
    are written in ab's formats. Flags that only change what ab prints are accepted.
    """
    exit_with_help_if_asked(context, arguments)
    options = ab_options(arguments or [])
    files = {flag: Path(path) for flag in _WRITERS if (path := options.path(flag))}
    for flag, path in files.items():
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"ab's {flag} cannot write {path}: name a file in a folder that exists")
    run = run_like(from_ab(options), name, out, as_json)
    for flag, path in files.items():
        write_text(run, _WRITERS[flag], path)
