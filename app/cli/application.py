"""Finds the command, and turns its errors into messages and exit codes."""

import difflib
import importlib
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ...engine.model.errors import InputError, RunError
from ...engine.version import VERSION
from .exit_codes import BAD_INPUT, INTERRUPTED, RUN_FAILED

# Each names a module in commands/ with a function `command`. That may also have a CONTEXT for typer and, if it serves
# several commands, the HELP of each. Only the one that is used is imported, which keeps `--help` quick.
COMMANDS = {
    "run": ("run", "Send load to a URL, or run a scenario file, and save the result."),
    "report": ("report", "Show a run's figures and findings."),
    "compare": ("compare", "Compare runs with the first one."),
    "profile": ("profile", "Show which functions a profiled server spent its time in."),
    "list": ("list", "List the runs in the library."),
    "history": ("history", "Show one scenario's runs over time."),
    "capacity": ("capacity", "Find the highest load that meets a requirement."),
    "demo": ("demo", "List the demos, or run one."),
    "serve": ("serve", "Start a demo's server alone."),
    "doctor": ("doctor", "Audit this machine and measure the engine's ceiling."),
    "import": ("import_results", "Turn another tool's results into a run."),
    "export": ("export", "Write a run's data or scenario to a file."),
    "ab": ("other_tools", "Run an ab command line."),
    "wrk": ("other_tools", "Run a wrk or wrk2 command line."),
}
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
_PLAIN: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}
_HELP = """Benchmark HTTP servers with open-loop load.

With no command, Loadlens opens its window: empty, with a scenario file, or with runs overlaid."""


def dispatch(arguments: list[str]) -> int:
    """Runs a command line and returns its exit code."""
    completing = "_LOADLENS_COMPLETE" in os.environ
    first = _command_being_completed() if completing else arguments[0] if arguments else ""
    try:
        if not (completing or first in COMMANDS or first.startswith("-")):
            return _open_window(arguments)
        _application(first)(arguments, prog_name="loadlens")
    except SystemExit as done:
        return int(done.code or 0)
    except (InputError, RunError) as error:
        from .terminal.output import print_error

        print_error(str(error))
        return BAD_INPUT if isinstance(error, InputError) else RUN_FAILED
    except OSError as error:  # even asking whether a path exists fails, if it is too long or forbidden
        if not error.filename:
            raise
        from .terminal.output import print_error

        print_error(f"{error.filename} cannot be used: {error.strerror}")
        return RUN_FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _command_being_completed() -> str:
    """Bash passes the line so far in one variable, and the other shells in another."""
    words = (os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()
    return words[1] if len(words) > 1 else ""


def _open_window(arguments: list[str]) -> int:
    for argument in arguments:
        if not os.path.exists(argument):
            nearest = difflib.get_close_matches(argument, COMMANDS, 1)
            advice = f"did you mean {nearest[0]}?" if nearest else "see loadlens --help"
            if "://" in argument:
                raise InputError("to send load to a URL, use: loadlens run URL")
            raise InputError(f"{argument!r} is neither a command nor a file; {advice}")
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise RunError("there is no display for the window; the commands in loadlens --help work without one")
    from ...ui.application import run_window

    return run_window([Path(argument) for argument in arguments])


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"loadlens {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _application(loaded: str) -> typer.Typer:
    application = typer.Typer(
        help=_HELP,
        callback=_root,
        subcommand_metavar="[FILE...] | COMMAND [ARGS]...",
        context_settings=_CONTEXT,
        **_PLAIN,
    )
    for name, (_, summary) in COMMANDS.items():
        if name == loaded:
            _register(application, name)
        else:
            application.command(name, short_help=summary)(lambda: None)
    return application


def _register(application: typer.Typer, name: str) -> None:
    module_name, summary = COMMANDS[name]
    module = importlib.import_module(f".commands.{module_name}", __package__)
    context = _CONTEXT | getattr(module, "CONTEXT", {})
    text = getattr(module, "HELP", {}).get(name)
    application.command(name, help=text, short_help=summary, context_settings=context)(module.command)
