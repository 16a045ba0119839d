"""What is declared about a scenario's key, beside its name, type and default."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

Syntax = Literal[
    "plain",  # as its type suggests: a line, a quantity, a choice or a switch; lines; numbers between commas
    "duration",
    "file",  # relative in a scenario file, and absolute in memory
    "folder",
    "exact",  # one line, whose spaces count
    "body",  # any text
    "json",  # any text, or in a file also a table or list, which stands for its JSON
    "form",  # lines, or in a file also a table; the paths of its uploads are like those of "file"
    "capitals",
    "headers",  # lines, or in a file also a table
    "words",  # between commas in the form
    "command",
    "toml",
]
Secret = Literal[
    "whole",
    "password",  # NAME:PASSWORD
    "url",  # its password, and parameters with a secret's name
    "header",
    "field",  # of a form
    "text",  # values with a secret's name, in a form, JSON, XML or GraphQL
    "command",
]


@dataclass(frozen=True)
class Option:
    """The file's reader, the flag, the form's field, the range check and secrecy all follow from this."""

    label: str
    help: str  # for the flag and the form alike
    _: KW_ONLY
    syntax: Syntax = "plain"
    limit: tuple[float, float] | None = None  # the least and the most, of a number or of each in a list
    unit: str = ""  # follows a number in messages
    secret: Secret | None = None  # the part that is never stored
    templates: bool = False  # it takes every template, filled for each request

    flag: str | None = ""  # the key with dashes, unless named. `no-KEY` sets false; None is no flag.
    short: str = ""
    metavar: str = ""  # unless the type says enough
    repeats: bool = False  # the flag, for numbers; for a list of texts it always does

    fold: str | None = ""  # of the form: that of its table, unless named. None is outside the folds.
    example: str = ""  # shown while the field is empty: the default, or a sample
    choices: tuple[tuple[str | bool | None, str], ...] = ()  # the form's words for values
