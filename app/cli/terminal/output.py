"""Printing. Results go to standard output, and everything else to standard error."""

import sys

from rich.console import Console

from ....engine.model.json_text import json_bytes
from ....engine.model.plain_text import plain

# Without markup and emoji codes, a name such as "[red]:x:" stays as it is.
console = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_bytes(value) + b"\n")
    sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    """For a file or another program: unwrapped, and in UTF-8 whatever the terminal's encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(plain(text).encode())
    sys.stdout.buffer.flush()


def print_error(message: str) -> None:
    messages.print(f"Error: {plain(message)}", style="red", soft_wrap=True)


def print_note(message: str) -> None:
    messages.print(plain(message), style="dim", soft_wrap=True)
