"""A curl command that its author is about to run, as with `run --curl`."""

from collections.abc import Callable
from pathlib import Path

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.scenario import Scenario
from ...model.scenario.syntax import template
from ...model.scenario.tables import overridden
from ...store.user_files import read_bytes
from .curl.command import LINE_BREAKS_KEPT
from .pasted import is_command, parse_command


def parse_curl(text: str, on_note: Callable[[str], None] = lambda note: None) -> Scenario:
    """Unlike a paste, this reads a file given with -d, in order to send exactly what curl would."""
    pasted = parse_command(text if is_command(text) else f"curl {text}")
    if pasted.tool != "curl":
        raise InputError(f"this is a command for {pasted.tool}, not for curl")
    request = pasted.scenario.requests[0]
    for note in pasted.notes:
        if note != LINE_BREAKS_KEPT:
            on_note(note)
    if LINE_BREAKS_KEPT in pasted.notes:
        body = read_bytes(Path(request.body_file), limits.BODY_BYTES, "curl's -d")
        if (joined := body.translate(None, b"\r\n")) != body:
            text = template.escape(joined.decode(errors="surrogateescape"))
            return overridden(pasted.scenario, {"request": {"body": text, "body_file": ""}})
    return pasted.scenario
