"""Splits a pasted command into words as bash or Windows' cmd would, without running anything."""

import re
from dataclasses import dataclass

from ...model.errors import InputError
from .cmd_words import is_for_cmd, split_cmd
from .variables import MARK, variable, variables_in

MOST_CHARS = 2**20
_MOST_WORDS = 5000

_VARIABLE = r"\$(?:(?P<name>[A-Za-z_]\w*)|\{(?P<braced>[A-Za-z_]\w*)\})"
_SUBSTITUTION = r"(?P<substitution>\$[-({\[0-9@*\#?$!]|`)"
# A one-line field turns a pasted line break into a space, so a lone \ or ` between words continues too.
_BASH = re.compile(
    rf"""(?P<gap>\s++(?>[\\`](?:\s++|\Z)|\#[^\n]*+)*+)
    |(?P<joined>\\\r?\n)
    |'(?P<single>[^']*+)'
    |\$'(?P<ansi>(?>[^'\\]++|\\.)*+)'
    |\$?"(?P<double>(?>[^"\\]++|\\.)*+)"
    |\\(?P<escaped>.)
    |(?P<end>[|;]|&(?=[&\s>]|\Z)|(?<=\s)\d?>|>)
    |{_VARIABLE}|{_SUBSTITUTION}
    |(?P<open>\$?'|")
    |(?P<plain>[^\s'"\\$`|;&>]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE = re.compile(rf'\\\r?\n|\\(?P<escaped>[$`"\\])|{_VARIABLE}|{_SUBSTITUTION}')
_IN_ANSI = re.compile(
    r"\\(u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|c[A-Za-z]|.)",
    re.DOTALL,
)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_NO_NUL = "no command can pass a NUL byte to a program; put the body in a file"


@dataclass(frozen=True)
class Words:
    """Bytes that are not UTF-8 are as from `surrogateescape`. `rest` follows a pipe or the like."""

    words: tuple[str, ...]
    rest: str = ""
    for_cmd: bool = False

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for word in self.words for name in variables_in(word)))


def split_words(text: str) -> Words:
    if len(text) > MOST_CHARS:
        raise InputError(f"a command may have {MOST_CHARS:,} characters at most; put its body in a file")
    if MARK in text:
        raise InputError(_NO_NUL)
    for_cmd = is_for_cmd(text)
    words, rest = split_cmd(text, _MOST_WORDS) if for_cmd else _split_bash(text)
    if len(words) > _MOST_WORDS:
        raise InputError(f"a command may have {_MOST_WORDS:,} words at most")
    return Words(tuple(map(_as_text, words)), rest, for_cmd)


def _split_bash(text: str) -> tuple[list[str], str]:
    words: list[list[str]] = []
    rest, between = "", True
    for match in _BASH.finditer(text):
        kind = match.lastgroup
        if kind == "end" or len(words) > _MOST_WORDS:
            rest = text[match.start() :].strip(" \t\r\n;")
            break
        if kind == "open":
            raise InputError(f"the command has a {match[0]} that is never closed; was all of it copied?")
        if kind in ("gap", "joined"):
            between |= kind == "gap"
            continue
        if between:
            words.append([])
        between = False
        if kind == "double":
            words[-1].append(_IN_DOUBLE.sub(_expanded, match[kind]))
        elif kind == "ansi":
            words[-1].append(_IN_ANSI.sub(_ansi_character, match[kind]))
        else:
            words[-1].append(match[kind] if kind in ("single", "plain") else _expanded(match))
    return ["".join(word) for word in words], rest


def _expanded(match: re.Match[str]) -> str:
    if match["substitution"]:
        raise InputError(f"{match[0]}… needs a shell, which is never run; write its result in its place")
    name = match["name"] or match["braced"]
    return variable(name) if name else match["escaped"] or ""


def _ansi_character(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1 and code not in "01234567":
        return _ANSI_LETTERS.get(code, match[0])
    if "\\" in code:  # browsers write an emoji as two halves, which bash itself would garble
        return bytes.fromhex(code[1:5] + code[7:]).decode("utf-16-be")
    if code[0] in "uU":
        data = chr(min(int(code[1:], 16), 0x10FFFF)).encode(errors="surrogatepass")
    elif code[0] == "c":
        data = bytes([ord(code[1]) % 32])
    else:
        data = bytes([int(code[1:], 16) if code[0] == "x" else int(code, 8) % 256])
    if data == b"\0":
        raise InputError(_NO_NUL)
    return data.decode(errors="surrogateescape")


def _as_text(word: str) -> str:
    """Joins the escaped bytes of one character."""
    try:
        return word.encode(errors="surrogateescape").decode(errors="surrogateescape")
    except UnicodeError as error:
        raise InputError("the command holds half of a character; copy it again, for bash") from error
