"""A shell's variables within the words of a command, and those words as a scenario's templates.

A variable is its name between two NULs, which no word of a command can hold.
"""

import os
from collections.abc import Callable

from ...model.errors import InputError
from ...model.scenario.syntax import template

MARK = "\0"


def variable(name: str) -> str:
    return f"{MARK}{name}{MARK}"


def variables_in(word: str) -> list[str]:
    return word.split(MARK)[1::2]


def changed(word: str, text: Callable[[str], str], name: Callable[[str], str] = variable) -> str:
    """With one function applied to its literal text, and another to each variable's name."""
    return "".join((name if index % 2 else text)(piece) for index, piece in enumerate(word.split(MARK)))


def as_template(word: str) -> str:
    return changed(word, template.escape, lambda name: f"{{{{env {name}}}}}")


def as_plain(word: str, flag: str) -> str:
    """For what takes no template, such as a file's name: the variables are filled in now."""

    def value_of(name: str) -> str:
        if name not in os.environ:
            raise InputError(f"{flag} uses the environment variable {name}, which is not set")
        return os.environ[name]

    plain = changed(word, str, value_of)
    if plain != plain.encode(errors="replace").decode():
        raise InputError(f"{flag} holds bytes that are not UTF-8 text")
    return plain
