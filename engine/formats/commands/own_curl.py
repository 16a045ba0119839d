"""A curl command that its author is about to run, as with `run --curl`."""

import re
from pathlib import Path

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.scenario import Scenario
from ...model.scenario.tables import overridden
from ...store.user_files import read_text
from .pasted import is_command, parse_command


def parse_curl(text: str) -> Scenario:
    """Unlike a paste, this reads a file given with -d, in order to send exactly what curl would."""
    pasted = parse_command(text if is_command(text) else f"curl {text}")
    if pasted.tool != "curl":
        raise InputError(f"this is a command for {pasted.tool}, not for curl")
    request = pasted.scenario.requests[0]
    if pasted.one_line_body and request.templates is False:
        body = read_text(Path(request.body_file), limits.BODY_BYTES, "curl's -d")
        if (joined := re.sub("[\r\n]", "", body)) != body:
            return overridden(pasted.scenario, {"request": {"body": joined}})
    return pasted.scenario
