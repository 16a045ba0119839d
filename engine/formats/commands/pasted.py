"""A pasted curl, ab, wrk, wrk2 or autocannon command, as a scenario. Nothing is sent or run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...model.errors import InputError
from .ab_command import ab_options, from_ab
from .autocannon_command import from_autocannon
from .curl.command import from_curl
from .shell_words import Words, split_words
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
    r"\ufeff?\s*+(?:[^\n'\"]{0,120}?[$#%>❯] ++)??(?>(?:sudo|time|npx) ++)*+(?:(?!\w+://)[\w.~:/\\-]{0,200}[/\\])?"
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
    arguments, notes = words.words[1:], _notes(words, text)
    if words.for_cmd and (mended := tuple(map(_with_crlf, arguments))) != arguments:
        arguments = mended
        notes.append("The form's lines end in CRLF again, as the browser sent them; cmd cannot pass that on.")
    pasted = _READERS[start[1].lower()](arguments)
    return replace(pasted, notes=(*pasted.notes, *notes))


def _notes(words: Words, text: str) -> list[str]:
    notes, joined = [], " ".join(words.words)
    if words.for_cmd and not re.search(r'\s\^["\s]', text):
        notes.append('Its quoting is read as that of Windows\' cmd, where "" within quotes is one quote.')
    if not words.for_cmd and "^&" in joined and not re.search(r"(?<!\^)&", joined):
        notes.append(
            "Each ^ before an & is sent, as curl would send it. Some versions of Firefox add them by mistake."
        )
    if re.search("[\udc80-\udcff]", joined):
        notes.append("Bytes that are not UTF-8 are sent as they are, written as {{bytes …}}.")
    if words.variables:
        notes.append(
            f"{', '.join(words.variables)} will be taken from the environment when the run starts, and encoded for "
            "a URL's path, a form or JSON where it lands in one."
        )
    if words.rest:
        notes.append(
            f"Only the first command is read; all from {words.rest.split()[0][:20]!a} on is left out."
        )
    return notes


def _with_crlf(word: str) -> str:
    is_form = re.match(r"--\S+\ncontent-disposition: form-data", word, re.IGNORECASE)
    return word.replace("\n", "\r\n") if is_form else word
