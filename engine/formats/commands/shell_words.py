"""Splits a pasted command into words as bash or Windows' cmd would, without running anything."""

import re
from dataclasses import dataclass

from ...model.errors import InputError
from ...model.scenario import template

MOST_CHARS = 2**20
_MOST_WORDS = 5000

_IS_CMD = re.compile(r"""(?:[^'"^]++|"[^"]*+"|(?<!\s)\^)*+\^["\s]""")
_VARIABLE = r"\$(?:(?P<name>[A-Za-z_]\w*)|\{(?P<braced>[A-Za-z_]\w*)\})"
_SUBSTITUTION = r"(?P<substitution>\$[({]|`)"
# A one-line field turns a pasted line break into a space, so a lone \ or ` between words continues too.
_BASH = re.compile(
    rf"""(?P<gap>\s++(?:[\\`](?:\s++|\Z)|\#[^\n]*+)*+)
    |(?P<joined>\\\r?\n)
    |'(?P<single>[^']*+)'
    |\$'(?P<ansi>(?:[^'\\]++|\\.)*+)'
    |"(?P<double>(?:[^"\\]++|\\.)*+)"
    |\\(?P<escaped>.)
    |(?P<end>[|;]|&(?=[&\s>]|\Z)|(?<=\s)\d?>|>)
    |{_VARIABLE}|{_SUBSTITUTION}
    |(?P<open>\$?'|")
    |(?P<plain>[^\s'"\\$`|;&>]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE = re.compile(rf'\\\r?\n|\\(?P<escaped>[$`"\\])|{_VARIABLE}|{_SUBSTITUTION}')
_IN_ANSI = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)", re.DOTALL)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_CARETS = re.compile(r'"[^"]*+"|\^\r?\n\r?(.?)|\^(.)', re.DOTALL)
_WINDOWS = re.compile(r'(?P<slashes>\\++)(?P<quote>"?)|(?P<toggle>"{1,2})|(?P<gap>\s++)|[^\\"\s]++')


@dataclass(frozen=True)
class Words:
    """Each `$NAME` has become `{{env NAME}}` and is listed in `variables`. `rest` follows a pipe or the like."""

    words: tuple[str, ...]
    variables: tuple[str, ...] = ()
    rest: str = ""


def split_words(text: str) -> Words:
    if len(text) > MOST_CHARS:
        raise InputError(f"a command may have {MOST_CHARS:,} characters at most; put its body in a file")
    found = _split_cmd(text) if _IS_CMD.match(text) else _split_bash(text)
    if len(found.words) > _MOST_WORDS:
        raise InputError(f"a command may have {_MOST_WORDS:,} words at most")
    return found


def _split_bash(text: str) -> Words:
    words: list[list[str]] = []
    variables: list[str] = []
    rest, between = "", True

    def expanded(match: re.Match[str]) -> str:
        if match["substitution"]:
            raise InputError(f"{match[0]}… needs a shell, which is never run; write its result in its place")
        if name := match["name"] or match["braced"]:
            variables.append(name)
            return f"{{{{env {name}}}}}"
        return match["escaped"] or ""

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
            words[-1].append(_IN_DOUBLE.sub(expanded, match[kind]))
        elif kind == "ansi":
            words[-1].append(_IN_ANSI.sub(_ansi_character, match[kind]))
        else:
            words[-1].append(match[kind] if kind in ("single", "plain") else expanded(match))
    if variables and template.FIELD.search(text):
        raise InputError(f"${variables[0]} cannot be used beside text like {{{{…}}}}; write its value in")
    return Words(tuple(_as_text("".join(word)) for word in words), tuple(dict.fromkeys(variables)), rest)


def _ansi_character(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "uU" and len(code) > 1:
        return chr(min(int(code[1:], 16), 0x10FFFF))
    if code[0] in "01234567" or (code[0] == "x" and len(code) > 1):
        byte = int(code[1:], 16) if code[0] == "x" else int(code, 8) % 256
        return bytes([byte]).decode(errors="surrogateescape")
    return _ANSI_LETTERS.get(code, match[0])


def _as_text(word: str) -> str:
    """Joins the escaped bytes of one character."""
    try:
        return word.encode(errors="surrogateescape").decode()
    except UnicodeError as error:
        raise InputError("the command holds bytes that are not UTF-8 text; put them in a file") from error


def _split_cmd(text: str) -> Words:
    """cmd takes out the carets, and then the program's C runtime reads quotes and backslashes."""
    by_browser = '^"' in text  # browsers double every backslash, not only those before a quote
    text = _CARETS.sub(lambda m: m[0] if m[0][0] == '"' else m[1] or m[2] or "", text)
    words: list[list[str]] = []
    quoted, between = False, True
    for match in _WINDOWS.finditer(text):
        if match["gap"] and not quoted:
            between = True
            continue
        if between:
            words.append([])
        between = False
        if match["slashes"] and (match["quote"] or by_browser):
            pairs, odd = divmod(len(match["slashes"]), 2)
            words[-1].append("\\" * pairs + odd * (match["quote"] or "\\"))
            quoted ^= bool(match["quote"]) and not odd
        elif match["toggle"] == '"':
            quoted = not quoted
        elif match["toggle"]:
            words[-1].append('"' * quoted)
        else:
            words[-1].append(match[0])
    if quoted:
        raise InputError('the command has a " that is never closed; was all of it copied?')
    return Words(tuple(_as_text("".join(word)) for word in words))
