"""Finds where secrets stand in a URL, header, body or command, by the names beside them.

The text is never parsed, as templates and half-typed values make it malformed. Taking too much is safe: what
is taken out is put back exactly. Templates are to be masked first.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from .decodings import decodings
from .names import is_secret_name, is_switch, stems_in

MASK = "\ue000"  # for each character of a template


class Place(NamedTuple):
    start: int
    end: int
    name: str


_NAME_PART = r"[\w.\[\]-]|%5[BDbd]"
_NAME_END = re.compile(rf"(?:{_NAME_PART}){{0,100}}")
_NAME_START_REVERSED = re.compile(r"(?:[BDbd]5%|[\w.\[\]-]){0,100}")
# Each pattern's last group that took part is the value. A string may lack its closing quote.
_STRING = r"""(?:\"\"\"([\s\S]*?)\"\"\"|"((?>[^"\\]|\\.)*+)"?|'((?>[^'\\]|\\.)*+)'?)"""
_SCALAR = rf"(?:{_STRING}|([-\d{MASK}][\w.+{MASK}-]*+))"
_FORM_PART = re.compile(r'"(?:;.{0,500}+)?(?>\r?\n[\w-]+:.{0,500}+){0,9}+\r?\n\r?\n((?>(?!\r?\n--)[\s\S])*+)')
_ATTRIBUTE = re.compile(r"""=(?:"([^"<]*)"|'([^'<]*)')(?=\s|/?>)""")
_ASSIGNED = re.compile(rf"""(?::\s*[\w!]+\s*=\s*|[ \t]+=[ \t]*|=[ \t]+){_STRING}""")
_PAIR = re.compile(r"=([^&\r\n]+)")
_QUOTED_PAIR = re.compile(rf"""=(?:{_STRING}|(?!\\")((?>[^&"\\\r\n]|\\.)++))""")
_MEMBER = re.compile(rf"""["']?\s*:\s*(?:{_SCALAR}|(?=[\[{{]))""")
_IN_CONTAINER = re.compile(rf"[\[\]{{}}]|[A-Za-z_$]\w*+(?:\s*:)?|{_SCALAR}(?:\s*:)?")
_LINE = re.compile(r""":[ \t]+([^\s"'\[{$\\][^\r\n]*)""")
_VALUE_BESIDE = re.compile(rf"""["']\s*,?\s*["']?value["']?\s*[:=]\s*{_SCALAR}""", re.IGNORECASE)
_TAG_END = re.compile(r"(?:\s[^<>]{0,1000})?(?<!/)>")
_TAG = r"<(?!!\[CDATA\[)[^<>]*>"
_CONTENT = r"((?><!\[CDATA\[[\s\S]*?(?:\]\]>|\Z)|[^<])++)"
_IN_ELEMENT = re.compile(f"{_TAG}|{_CONTENT}")
_NEXT_ELEMENT = re.compile(rf"</\w+>\s*+(?:<\w+>\s*+)+{_CONTENT}")
_OWN_CONTENT = re.compile(rf"""["'](?:\s[^<>]{{0,1000}})?(?<!/)>{_CONTENT}""")
_VALUE_ATTRIBUTE = re.compile(r"""[^<>]{0,1000}?\svalue=(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
# What comes before a name.
_OPENS_TAG = re.compile(r"<(?:[\w.-]+:)?\Z")
_NAMES_NEXT = re.compile(r"<(?:name|key)>\Z", re.IGNORECASE)
_NAMES_THIS = re.compile(r"""\b(?:name|key|id)["']?\s*[:=]\s*["']\Z""", re.IGNORECASE)
_STARTS_LINE = re.compile(r"(?:\A|\n)[ \t-]*\Z")

_UNNAMED = (
    (re.compile(r"""://[^/?#:\s"']*+:([^/?#\s"<]+)@"""), "password"),
    (re.compile(rf"Bearer +([\w.~+/={MASK}-]{{16,}})"), "bearer"),
)
_URL_USER = re.compile(r"\s*(?>\w+://)?+([^/?#]+)@")
_HEADER = re.compile(r"\s*([^:=\s]+)\s*[:=\s]\s*(\S.*)", re.DOTALL)
_USER_FLAGS = ("-u", "-U", "--user", "--proxy-user")


def in_credentials(text: str, name: str = "password") -> list[Place]:
    """Of NAME:PASSWORD. A name that has no password is the secret itself, as with many API keys."""
    user, colon, password = text.partition(":")
    if password:
        return [Place(len(user + colon), len(text), name)]
    return [Place(0, len(user), name)] if user else []


def in_url(text: str, password_name: str = "password") -> list[Place]:
    user = _URL_USER.match(text)
    own = _moved(in_credentials(user[1], password_name), user.start(1)) if user else []
    return joined([*own, *in_text(text)])


def in_header(line: str) -> list[Place]:
    """Also of one that lacks its colon."""
    match = _HEADER.match(line)
    return [Place(*match.span(2), match[1])] if match and is_secret_name(match[1]) else list(in_text(line))


def in_field(line: str) -> list[Place]:
    """Of a form's NAME=TEXT, where the text is not yet encoded and so runs to the end."""
    name, equals, text = line.partition("=")
    if is_secret_name(name) and not is_switch(text):
        return [Place(len(name + equals), len(line), name)]
    return _moved(in_text(text), len(name + equals))


def in_word(word: str, previous: str = "") -> list[Place]:
    """Of a command's argument, or a variable: it may be a URL, a header, a body or the value of a flag."""
    if previous in _USER_FLAGS and ":" in word:
        return in_credentials(word)
    if word and not word.startswith("-") and re.fullmatch(r"--?(?!no-|disable-)[\w.-]+", previous):
        if is_secret_name(previous):
            return [Place(0, len(word), previous)]
        if previous == "-b" and "=" in word:
            return [Place(0, len(word), "cookie")]
    user = _URL_USER.match(word)
    return in_url(word) if user and re.fullmatch(r"[^\s\"{<]*:[^\s\"]+", user[1]) else list(in_text(word))


@lru_cache(maxsize=16)  # a large body is looked at several times for one run
def in_text(text: str) -> tuple[Place, ...]:
    """In a query, a form, JSON, XML, GraphQL or YAML, also where one is encoded within another."""
    if not any(stems_in(text)) and not (re.search("@|%40", text) and re.search(r":\\?/|%3A%2F", text)):
        return ()
    places: list[Place] = []
    settled: set[int] = set()  # a name counts where it needs the least decoding; more would garble its value
    for decoding in decodings(text):
        for at, found in _named(decoding.text):
            if (at := decoding.original(at)) not in settled:
                settled.add(at)
                places += (Place(decoding.original(a), decoding.original(b), name) for a, b, name in found)
    return tuple(place for place in joined(places) if not is_switch(text[place.start : place.end]))


def joined(places: Iterable[Place]) -> list[Place]:
    """In order, with those that overlap as one."""
    result: list[Place] = []
    for place in sorted(places, key=lambda place: place.start):
        if result and place.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(place.end, result[-1].end))
        elif place.start < place.end:
            result.append(place)
    return result


def _moved(places: Iterable[Place], by: int) -> list[Place]:
    return [Place(start + by, end + by, name) for start, end, name in places]


def _named(text: str) -> Iterator[tuple[int, list[Place]]]:
    """Where each secret's name is, and its values."""
    for pattern, name in _UNNAMED:
        yield from ((match.start(), [_value(match, name)]) for match in pattern.finditer(text))
    structured = text.lstrip().startswith(("{", "[", "<", "query", "mutation"))
    position = 0
    for at, stem_end in stems_in(text):
        if at < position:
            continue
        left = _NAME_START_REVERSED.match(text[max(at - 300, 0) : at][::-1])
        right = _NAME_END.match(text, stem_end)
        assert left and right
        start, position = at - left.end(), right.end()
        if is_secret_name(text[start:position]):
            found, end = _values(text, start, position, structured)
            if found:
                yield at, found
            position = end


def _values(text: str, start: int, end: int, structured: bool) -> tuple[list[Place], int]:
    """Those of the name that stands here, and how far the text was read for them."""
    name, before = text[start:end], text[max(start - 60, 0) : start]
    patterns = (_ASSIGNED, _QUOTED_PAIR if structured else _PAIR, _MEMBER)
    if _OPENS_TAG.search(before):
        if tag := _TAG_END.match(text, end):
            return _in_element(text, tag.end(), name)
        patterns = (_VALUE_ATTRIBUTE,)
    elif _NAMES_NEXT.search(before):
        patterns = (_NEXT_ELEMENT,)
    elif _NAMES_THIS.search(before):
        patterns = (_FORM_PART, _VALUE_BESIDE, _VALUE_ATTRIBUTE, _OWN_CONTENT)
    elif _STARTS_LINE.search(before) and not structured:
        patterns = (_LINE, *patterns)
    elif before[-1:].isspace():
        patterns = (_ATTRIBUTE, *patterns)
    match = next(filter(None, (pattern.match(text, end) for pattern in patterns)), None)
    if not match:
        return [], end
    return ([_value(match, name)], match.end()) if match.lastindex else _in_container(text, match.end(), name)


def _value(match: re.Match[str], name: str) -> Place:
    return Place(*match.span(match.lastindex or 0), name)


def _in_container(text: str, start: int, name: str) -> tuple[list[Place], int]:
    """Every string and number of the list or object that opens here."""
    found, depth, key = [], 0, ""
    for token in _IN_CONTAINER.finditer(text, start):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if not depth:
            return found, token.end()
        if token[0].endswith(":") and (not token.lastindex or token.end(token.lastindex) < token.end()):
            key = token[0].strip("\"': \t\r\n")
        elif token.lastindex:
            found.append(_value(token, key if is_secret_name(key) else name))
    return found, len(text)


def _in_element(text: str, start: int, name: str) -> tuple[list[Place], int]:
    """Every text of the element whose content starts here."""
    found, depth, inner = [], 1, name
    for token in _IN_ELEMENT.finditer(text, start):
        if content := token[1]:
            spaces = len(content) - len(content.lstrip())
            found.append(Place(token.start() + spaces, token.start() + len(content.rstrip()), inner))
        elif token[0].startswith("</"):
            if not (depth := depth - 1):
                return found, token.end()
        elif not token[0].startswith(("<!", "<?")) and not token[0].endswith("/>"):
            tag = re.split(r"[\s>]", token[0][1:])[0].rpartition(":")[2]
            depth, inner = depth + 1, tag if is_secret_name(tag) else name
    return found, len(text)
