"""Splits a command into words as Windows would: cmd takes out carets, and then the program reads quotes.

What browsers write for cmd often does not survive that, so their words are read as they were meant:

    Chrome at first, and Firefox for long   "a""b"%"20 \\\\"      Firefox writes $ as `$, later as \\$
    Firefox after that                      "a""b^%^20 \\\\"
    Chrome after that                       "a^\\^"b^%^20 ^\\^\\"
    both today                              ^"a^\\^"b^%^20 ^\\^\\^"   one Firefox left backslashes single
"""

import re
from dataclasses import dataclass, field

from ...model.errors import InputError
from .variables import variable

_WORD_END = r"(?=\s|\Z)"
_BREAK = r"\^\r?\n\r?\n"
# A caret where a browser puts one, or a character that some browser leaves without.
_CARET = r"""\^(?:\\[][{}]|[^\w\s:=+~'/.,?;*-]|[^\0-\x7f])|(?<=%)\^\w"""
_BARE = r"[^][%@<>|#!^]"
_ALL_ESCAPED = re.compile(rf"(?>{_CARET}|{_BREAK}|{_BARE})*+", re.ASCII)
_SLASH, _QUOTE = r"\^?\\", r'\^?"'
_ORDINARY = rf'{_BREAK}|\^[^"\\]|[^"\\^]++'
_BACKSLASHED = re.compile(
    rf"{_QUOTE}((?>{_SLASH}(?:{_SLASH}|{_QUOTE}|\^?[][{{}}$`])|{_ORDINARY})*+){_QUOTE}{_WORD_END}"
)
_SINGLE_SLASHES = re.compile(rf'\^"((?>\^\\(?:\^"(?!\s+\^?\s*-|\s*\Z))?|{_ORDINARY})*+)\^"{_WORD_END}')
_DOUBLED = re.compile(rf'"((?>[^"]++|""|"%"|"\^[\r\n]++")*+)"{_WORD_END}')

# Whichever comes first decides: a sign of cmd, or of a POSIX shell.
_SIGNS = re.compile(
    r"""(?P<posix>'|\\\r?\n)
    |(?P<cmd>(?<=\s)\^["\s]|"(?>[^"\\`]++|\\.|`(?!\$))*+(?:`\$(?![({])|"(?:"|%"|\^[\r\n])))
    |(?P<quoted>"(?>[^"\\]++|\\.)*+"?)
    |\\.""",
    re.VERBOSE | re.DOTALL,
)
_BROWSER = re.compile(r'\s\^"|"%"|`\$|"\^[\r\n]|(?i:"user-agent: mozilla/)')
_VARIABLE = re.compile(r"%([A-Z_][A-Z0-9_]{2,})%(?![0-9A-Fa-f]{2})")  # not a URL's %C3%A9
_PIECE = re.compile(r'[^\s"^\\&|<>]++|.', re.DOTALL)
_CARETED = re.compile(r"\^(?:\r?\n\r?)?(.?)", re.DOTALL)
_END = re.compile(r"[|<>]|&(?=[&\s]|\Z)")


def is_for_cmd(text: str) -> bool:
    for sign in _SIGNS.finditer(text):
        if sign["posix"] or sign["cmd"]:
            return bool(sign["cmd"])
        starts_word = sign["quoted"] and text[sign.start() - 1].isspace()
        if starts_word and "^" in sign[0] and _careted_word(text, sign.start()):
            return True
    return False


@dataclass
class _Program:
    """Reads quotes and backslashes as the C runtime does."""

    words: list[list[str]] = field(default_factory=list)
    between: bool = True
    quoted: bool = False
    slashes: int = 0
    just_closed: bool = False

    def feed(self, piece: str) -> None:
        if piece == "\\":
            self.slashes += 1
            self._add("")
            return
        slashes, self.slashes = self.slashes, 0
        reopens, self.just_closed = self.just_closed and not slashes, False
        if slashes:
            self._add("\\" * (slashes // 2 if piece == '"' else slashes))
        if piece == '"' and not slashes % 2:
            self._add('"' * reopens)  # "" within quotes
            self.just_closed, self.quoted = self.quoted, not self.quoted
        elif piece.isspace() and not self.quoted:
            self.between = True
        elif piece:
            self._add(piece)

    def _add(self, text: str) -> None:
        if self.between:
            self.words.append([])
        self.between = False
        self.words[-1].append(text)


def split_cmd(text: str, most_words: int) -> tuple[list[str], str]:
    """The words, and what follows a pipe or the like. It stops one word past the limit."""
    by_browser = bool(_BROWSER.search(text))
    with_carets = '"%"' not in text  # browsers escape a % in one way or the other
    program, quoted, at = _Program(), False, 0
    while at < len(text) and len(program.words) <= most_words:
        if program.between and not quoted and (word := _browsers_word(text, at, by_browser, with_carets)):
            program.words.append([word[0]])
            at = word[1]
            continue
        if not quoted and not program.quoted and _END.match(text, at):
            if not program.between and program.words[-1] == ["2"]:  # 2>nul
                program.words.pop()
            break
        escaped = None if quoted else _CARETED.match(text, at)
        match = escaped or _PIECE.match(text, at)
        assert match
        quoted ^= match[0] == '"'
        program.feed(escaped[1] if escaped else _VARIABLE.sub(lambda found: variable(found[1]), match[0]))
        at = match.end()
    program.feed("")
    if program.quoted:
        raise InputError('the command has a " that is never closed; was all of it copied?')
    return ["".join(word) for word in program.words], text[at:].strip()


def _browsers_word(text: str, at: int, by_browser: bool, with_carets: bool) -> tuple[str, int] | None:
    """The word that starts here, and its end, if a browser wrote it."""
    if text.startswith('^"', at):
        if match := _BACKSLASHED.match(text, at):
            return _single(_without_carets(match[1]), r'[\\"$`]'), match.end()
        if match := _SINGLE_SLASHES.match(text, at):
            return _single(_without_carets(match[1]), '"'), match.end()
    elif with_carets and (found := _careted_word(text, at)):
        return found
    elif by_browser and (match := _DOUBLED.match(text, at)) and not re.search('%(?<!"%)|%(?!")', match[1]):
        slashes_doubled = not re.search(r"\\(?![][{}$`])", match[1].replace("\\\\", ""))
        if slashes_doubled:
            return _single(_undoubled(match[1]), r"[\\$`]"), match.end()
    return None


def _careted_word(text: str, at: int) -> tuple[str, int] | None:
    """cmd would leave carets within quotes, and a person would not escape so much."""
    for form in (_BACKSLASHED, _DOUBLED):
        match = form.match(text, at)
        inner = re.sub(r'"\^[\r\n]+"', "", match[1]) if match else ""
        if match and "^" in inner and _ALL_ESCAPED.fullmatch(inner):
            if form is _DOUBLED:
                return _single(_without_carets(_undoubled(match[1])), r"[\\$`]"), match.end()
            return _single(_without_carets(match[1]), r'[\\"$`]'), match.end()
    return None


def _undoubled(inner: str) -> str:
    def meant(match: re.Match[str]) -> str:
        if match["breaks"]:
            return "\n" * max(match["breaks"].count("\n") // 2, 1)
        return {'""': '"', '"%"': "%", "`$": "$"}.get(match[0], match[0])

    return re.sub(r'""|"%"|`\$|\\[\\`]|"\^(?P<breaks>[\r\n]+)"', meant, inner)


def _without_carets(inner: str) -> str:
    return _CARETED.sub(r"\1", inner)


def _single(inner: str, escaped: str) -> str:
    """Without the backslash before each character of this class."""
    return re.sub(rf"\\({escaped})", r"\1", inner)
