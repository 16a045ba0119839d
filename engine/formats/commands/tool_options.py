"""What the readers of other tools' command lines share: flags in, a scenario out."""

import getopt
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.scenario import Scenario
from ...model.scenario.syntax.address import parse_url
from ...model.scenario.syntax.form import upload_in
from ...model.scenario.tables import Table, from_data
from .variables import MARK, as_plain, as_template, variables_in

_TEMPLATED = ("url", "headers", "body", "form", "user", "bearer", "cookie", "expect_body", "proxy")


@dataclass(frozen=True)
class Pasted:
    """A command as a scenario. `notes` say where the two differ. Only curl leaves the load unset."""

    tool: str
    scenario: Scenario
    notes: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        """Those that a run would read. None has been opened."""
        request, connection = self.scenario.requests[0], self.scenario.connection
        uploads = (upload.file for upload in map(upload_in, request.form) if upload)
        named = (request.body_file, *uploads, connection.cacert, connection.cert, connection.key)
        return tuple(dict.fromkeys(filter(None, named)))


class Options:
    """Flags by their first spelling. `known` lists them as `--header,-H=`, where = marks one with a value."""

    def __init__(
        self, tool: str, arguments: Sequence[str], known: str, refused: Mapping[str, str] | None = None
    ) -> None:
        self.tool = tool
        names, short, long = {}, "", []
        for entry in known.split():
            spellings, valued = entry.rstrip("=").split(","), entry.endswith("=")
            for spelling in spellings:
                names[spelling] = spellings[0]
                if spelling.startswith("--"):
                    long.append(spelling[2:] + "=" * valued)
                else:
                    short += spelling[1] + ":" * valued
        try:
            pairs, self.operands = getopt.gnu_getopt(list(arguments), short, long)
        except getopt.GetoptError as error:
            flag = ("--" if len(error.opt) > 1 else "-") + error.opt[:40]
            if flag in names:
                raise InputError(f"{tool}: {error.msg}") from error
            reason = next((why for flags, why in (refused or {}).items() if flag in flags.split()), "")
            raise InputError(f"{tool}'s {flag} is not supported{reason and ': ' + reason}") from error
        self.pairs = [(names[flag], value) for flag, value in pairs]

    def __contains__(self, flag: str) -> bool:
        return bool(self.all(flag))

    def all(self, flag: str) -> list[str]:
        return [value for name, value in self.pairs if name == flag]

    def last(self, flag: str, default: str = "") -> str:
        return [default, *self.all(flag)][-1]

    def last_of(self, *flags: str) -> str:
        """Which of these flags came last, if any."""
        return ["", *(name for name, _ in self.pairs if name in flags)][-1]

    def plain(self, flag: str, default: str = "") -> str:
        """The last value, for a setting that takes no templates."""
        return as_plain(self.last(flag, default), flag)

    def number(self, flag: str, default: int = 0, units: Mapping[str, int] | None = None) -> int:
        """A whole number above 0, or the default."""
        if flag not in self:
            return default
        scales = {"": 1, **(units or {})}
        match = re.fullmatch(r"=?([0-9]{1,15})([a-z]?)", self.plain(flag).strip().lower())
        if not match or match[2] not in scales or not int(match[1]):
            suffixes = f", which may end in {', '.join(units)}" if units else ""
            problem = f"needs a whole number above 0{suffixes}, not {self.plain(flag)[:40]!r}"
            raise InputError(f"{self.tool}'s {flag} {problem}")
        return int(match[1]) * scales[match[2]]

    def path(self, flag: str) -> str | None:
        return absolute(self.last(flag), flag) if self.last(flag) else None

    def url(self, *others: str) -> str:
        urls = [*self.operands, *others]
        if len(urls) != 1:
            count = f"{len(urls)} words that could be URLs; quote what holds spaces" if urls else "no URL"
            raise InputError(f"this {self.tool} command has {count}")
        return urls[0]


def absolute(path: str, flag: str) -> str:
    return os.path.abspath(os.path.expanduser(as_plain(path, flag)))


def header_name(line: str) -> str:
    return re.split("[:;]", line, maxsplit=1)[0].strip().lower()


def with_defaults(headers: Sequence[str], defaults: Iterable[str]) -> list[str]:
    """The tool's own headers, unless they were typed, and then the typed ones."""
    typed = {header_name(line) for line in headers}
    return [*(line for line in defaults if header_name(line) not in typed), *headers]


def workers_for(threads: int, notes: list[str]) -> int:
    """A worker is a process, and more of them than cores would only disturb the timing."""
    workers = min(threads, os.cpu_count() or 1, limits.WORKERS)
    if workers < threads:
        notes.append(f"{threads} threads become {workers} workers, one for each core; the load is the same.")
    return workers


def unverified(url: str) -> bool:
    """ab, wrk and autocannon never check a certificate."""
    return url.strip().lower().startswith("https:")


def scenario_of(request: Table, **tables: Table) -> Scenario:
    """Its text is escaped, so that it is sent untouched. As in the tools, a typed Authorization header wins."""
    if MARK not in request["url"]:
        parse_url(request["url"])
    if (body := request.get("body", "").strip()).count(MARK) == 2 and body[0] == body[-1] == MARK:
        raise InputError(
            f"the variable {variables_in(body)[0]} cannot be a whole body, as it would be encoded as one value; "
            "write the body in, or send it from a file"
        )
    if "authorization" in map(header_name, request["headers"]):
        request = request | {"user": None, "bearer": None}
    user = request.get("user")
    request = _templated(request)
    if user and ":" not in user and MARK not in user:  # curl would ask for it
        request["user"] += ":{{secret PASSWORD}}"
    return from_data({"request": [request], **{name: _templated(table) for name, table in tables.items()}})


def without_dot_segments(url: str) -> str:
    """RFC 3986, 5.2.4. urljoin would also merge slashes."""
    match = re.match(r"(?:\w+://)?[^/?#]*([^?#]*)", url)
    assert match
    kept: list[str] = []
    segments = match[1].split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1:] in (["."], [".."]):
        kept.append("")
    return url[: match.start(1)] + "".join(f"/{segment}" for segment in kept) + url[match.end(1) :]


def without_login(url: str, tool: str, notes: list[str]) -> str:
    """ab and wrk read a URL's name and password, and send neither."""
    bare = re.sub(r"^(\w+://)[^/?#]*@", r"\1", url)
    if bare != url:
        notes.append(f"As in {tool}, the name and password in the URL are not sent.")
    return bare


def _templated(table: Table) -> Table:
    escaped = {
        key: list(map(as_template, value)) if isinstance(value, list) else as_template(value)
        for key, value in table.items()
        if key in _TEMPLATED and value
    }
    return table | escaped
