"""What every reader gives: requests to pick from, and what it had to leave out."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from ...model.errors import InputError
from ...model.scenario.scenario import Request

_MOST_ENTRIES = 50_000
_MOST_CHARS = 64 * 2**20


class TooMuch(InputError):
    """Of the whole file, where any other InputError costs only one request."""


@dataclass(frozen=True)
class ListedRequest:
    """`count` alike requests. The request's texts are templates, and its URL is a path and query.

    With `paths`, each is sent in turn in place of that URL, which then only shows their shape.
    """

    request: Request
    origin: str = ""  # scheme and host, if the file says
    prefix: str = ""  # the path of the file's own base URL
    host: str = ""  # as in a Host header, or the variable that stands for it
    count: int = 1
    status: int = 0  # 0: unknown
    is_asset: bool = False  # a HAR file's images, styles, scripts and fonts
    paths: Sequence[str] = ()
    files: tuple[str, ...] = ()  # of this machine, that it would send

    @property
    def is_write(self) -> bool:
        return self.request.method not in ("GET", "HEAD")


class LeftOut(NamedTuple):
    name: str
    reason: str


@dataclass
class RequestListing:
    entries: list[ListedRequest] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    scripts: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Those that can be given, with the file's value; None where it has none and needs one.
    variables: dict[str, str | None] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)  # the known values of its {{secret NAME}}
    _chars: int = 0

    @contextmanager
    def leaving_out(self, name: str) -> Iterator[None]:
        """Notes why a request cannot be taken, and goes on."""
        try:
            yield
        except TooMuch:
            raise
        except InputError as error:
            self.left_out.append(LeftOut(one_line(name), error.reason))
        if len(self.entries) + len(self.left_out) > _MOST_ENTRIES:
            raise TooMuch(f"the file has more than the limit of {_MOST_ENTRIES:,} requests")

    def add(self, entry: ListedRequest) -> None:
        """References and variables let a small file stand for a great deal."""
        self._chars += len(msgspec.msgpack.encode(entry.request))
        if self._chars > _MOST_CHARS:
            raise TooMuch(f"the file's requests come to more than the limit of {_MOST_CHARS // 2**20} MiB")
        self.entries.append(entry)


@dataclass(frozen=True)
class RequestSource:
    """A file that has been read. `listed` takes the user's variables, and whether to group paths by their ids."""

    name: str
    listed: Callable[[Mapping[str, str], bool], RequestListing]
    title: str = ""
    # A browser's recording or a list: its writes were chosen by its author, and its hosts may be anyone's.
    is_recording: bool = False
    has_variables: bool = False


def split_base(url: str) -> tuple[str, str]:
    """All before the path, and the rest."""
    origin = re.match(r"(?:[^/?#]*://)?[^/?#]*", url)
    assert origin
    return origin[0], url[origin.end() :]


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)


def one_line(text: str, most: int = 80) -> str:
    """For a name or a message."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * most]).split())[:most]
