"""The arguments of `loadlens doctor`."""

from .shared import AsJson


def command(as_json: AsJson = False) -> None:
    """Audit what makes results noisy here, time the machine, and measure the engine. Changes nothing."""
    from ..work.doctor import execute

    execute(as_json)
