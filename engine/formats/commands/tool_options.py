"""What the readers of other tools' command lines share: flags in, a scenario out."""

import getopt
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.address import parse_url
from ...model.scenario.scenario import Scenario
from ...model.scenario.tables import Table, from_data


@dataclass(frozen=True)
class Pasted:
    """A command as a scenario. `notes` say where the two differ. Only curl leaves the load unset."""

    tool: str
    scenario: Scenario
    notes: tuple[str, ...] = ()
    one_line_body: bool = False  # the tool would drop the line breaks of the body file

    @property
    def files(self) -> tuple[str, ...]:
        """Those that a run would read. None has been opened."""
        connection = self.scenario.connection
        named = (self.scenario.requests[0].body_file, connection.cacert, connection.cert, connection.key)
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

    def number(self, flag: str, default: int = 0, units: Mapping[str, int] | None = None) -> int:
        """A whole number above 0, or the default."""
        if flag not in self:
            return default
        scales = {"": 1, **(units or {})}
        match = re.fullmatch(r"=?([0-9]{1,15})([a-z]?)", self.last(flag).strip().lower())
        if not match or match[2] not in scales or not int(match[1]):
            suffixes = f", which may end in {', '.join(units)}" if units else ""
            problem = f"needs a whole number above 0{suffixes}, not {self.last(flag)[:40]!r}"
            raise InputError(f"{self.tool}'s {flag} {problem}")
        return int(match[1]) * scales[match[2]]

    def path(self, flag: str) -> str | None:
        return absolute(self.last(flag)) if self.last(flag) else None

    def url(self, *others: str) -> str:
        urls = [*self.operands, *others]
        if len(urls) != 1:
            count = f"{len(urls)} words that could be URLs; quote what holds spaces" if urls else "no URL"
            raise InputError(f"this {self.tool} command has {count}")
        return urls[0]


def absolute(path: str) -> str:
    return path if path.startswith("{{") else os.path.abspath(os.path.expanduser(path))


def header_name(line: str) -> str:
    return line.partition(":")[0].strip().lower()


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
    """Its text is sent untouched. As in the tools, a typed Authorization header wins."""
    if "{{" not in request["url"]:
        parse_url(request["url"])
    if "authorization" in map(header_name, request["headers"]):
        request = request | {"user": None, "bearer": None}
    return from_data({"request": [request | {"templates": False}], **tables})
