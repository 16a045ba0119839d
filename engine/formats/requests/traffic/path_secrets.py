"""Takes secrets out of recorded paths. A data file has no `{{secret NAME}}`, so they are dropped."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ....model.secrecy import places
from ....model.secrecy.names import is_secret_name, is_switch
from ..listing import one_line

_STAND_IN = "secret"
_JWT = re.compile(r"eyJ[\w-]{5,}+\.[\w-]{5,}+\.[\w-]*+")
_RANDOM = re.compile(r"(?=\D*\d)[\w.~%+/=-]{16,}")
# These are secrets only where their value looks like one.
_VAGUE_NAMES = ("key", "code", "sid", "session", "ticket")
_LONG_SEGMENT = re.compile(r"/([^/]++)/(?=([^/]{16,}+))")
_SESSION = re.compile(r";([\w.-]++)=[^;/]*+")
_SUSPECT = re.compile(r"[=@]|eyJ|/[^/]++/[^/]{16}")
_NESTED = re.compile(r"[%=:;]")


class PathSecrets:
    """`names` collects what the secrets stood under."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.names: dict[str, None] = {}
        self._known = [value for value in known if len(value) >= 8 and re.search(r"\d", value)]

    def removed(self, target: str) -> str:
        for value in self._known:
            if value in target:
                target = target.replace(value, self._noted("a value that a header holds too"))
        if not _SUSPECT.search(target):
            return target
        path, mark, query = target.partition("?")
        pairs = [kept for pair in query.split("&") if (kept := self._pair(pair)) is not None]
        return self._path(path) + mark * bool(pairs) + "&".join(pairs)

    def _pair(self, pair: str) -> str | None:
        name, _, value = pair.partition("=")
        if is_switch(value):
            return pair
        if is_secret_name(name) or (name.lower() in _VAGUE_NAMES and _RANDOM.fullmatch(value)):
            self._noted(name)
            return None
        return self._within(pair, nested=bool(_NESTED.search(value)))

    def _path(self, path: str) -> str:
        for parameter in _SESSION.finditer(path) if ";" in path else ():
            if is_secret_name(parameter[1]):
                self._noted(parameter[1])
                path = path.replace(parameter[0], "")
        for before, segment in _LONG_SEGMENT.findall(path):
            if _is_about_secret(before) and _RANDOM.fullmatch(segment):
                path = path.replace(segment, self._noted(before))
        return self._within(path, nested="=" in path or "@" in path)

    def _within(self, text: str, *, nested: bool) -> str:
        if "eyJ" in text:
            text = _JWT.sub(lambda _: self._noted("a JWT"), text)
        for start, end, name in reversed(places.in_text(text)) if nested else ():
            text = text[:start] + self._noted(name) + text[end:]
        return text

    def _noted(self, name: str) -> str:
        if name not in self.names and len(self.names) < 100:
            self.names[one_line(name, 40)] = None
        return _STAND_IN


@lru_cache(maxsize=1024)
def _is_about_secret(segment: str) -> bool:
    return any(map(is_secret_name, re.split("[-_]", segment)))
