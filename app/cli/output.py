"""Printing. Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from typing import Annotated

import msgspec
import typer
from rich.console import Console

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]

# Without markup and emoji codes, a name such as "[red]:x:" stays as it is.
console = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(text: str) -> str:
    """Text from a user, server or file, without control characters that would steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def print_json(value: object) -> None:
    try:
        encoded = msgspec.json.format(msgspec.json.encode(value))
    except UnicodeEncodeError:  # a path that is not UTF-8 can only be written with escapes
        encoded = json.dumps(msgspec.to_builtins(value), indent=2).encode()
    sys.stdout.flush()
    sys.stdout.buffer.write(encoded + b"\n")
    sys.stdout.buffer.flush()


def print_error(message: str) -> None:
    messages.print(f"Error: {plain(message)}", style="red", soft_wrap=True)


def print_note(message: str) -> None:
    messages.print(plain(message), style="dim", soft_wrap=True)
