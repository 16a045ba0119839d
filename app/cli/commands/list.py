"""The arguments of `loadlens list`."""

from .shared import AsJson


def command(as_json: AsJson = False) -> None:
    """List the runs in the library, newest first."""
    from ..work.list import execute

    execute(as_json)
