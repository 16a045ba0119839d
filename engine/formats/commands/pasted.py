"""A pasted curl, ab, wrk, wrk2 or autocannon command, as a scenario. Nothing is sent or run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from msgspec import structs

from ...model.errors import InputError
from .ab_command import ab_options, from_ab
from .autocannon_command import from_autocannon
from .curl_command import from_curl
from .shell_words import split_words
from .tool_options import Pasted
from .wrk_command import from_wrk

_READERS: dict[str, Callable[[Sequence[str]], Pasted]] = {
    "curl": from_curl,
    "ab": lambda arguments: from_ab(ab_options(arguments)),
    "wrk": from_wrk,
    "wrk2": from_wrk,
    "autocannon": from_autocannon,
}
# A prompt, a launcher and a folder may stand before the tool's name.
_START = re.compile(
    r"\ufeff?\s*+(?:[^\n'\"]{0,120}?[$#%>❯] ++)??(?:(?:sudo|time|npx) ++)*+(?:(?!\w+://)[\w.~:/\\-]{0,200}[/\\])?"
    rf"({'|'.join(_READERS)})(?:\.exe)?(?=\s)",
    re.IGNORECASE,
)


def is_command(text: str) -> bool:
    return bool(_START.match(text))


def parse_command(text: str) -> Pasted:
    """Files that the command names are listed in the result, and not opened."""
    if not (start := _START.match(text)):
        raise InputError(f"this does not start with one of {', '.join(_READERS)}")
    words = split_words(text[start.start(1) :])
    pasted = _READERS[start[1].lower()](words.words[1:])
    scenario, notes = pasted.scenario, list(pasted.notes)
    if words.variables:
        request = scenario.requests[0]
        request = structs.replace(request, templates=None)  # a body from a file stays untouched
        scenario = structs.replace(scenario, requests=(request,))
        notes.append(f"{', '.join(words.variables)} will be taken from the environment when the run starts.")
    if words.rest:
        notes.append(f"Only the first command is read; all from {words.rest.split()[0][:20]} on is left out.")
    return replace(pasted, scenario=scenario, notes=tuple(notes))
