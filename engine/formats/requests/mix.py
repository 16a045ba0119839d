"""Picked requests as a scenario, with what they share in its defaults and their paths in a data file."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...model import limits
from ...model.errors import InputError
from ...model.scenario.checks.validation import validate
from ...model.scenario.keys import with_texts
from ...model.scenario.scenario import Defaults, Request, Scenario
from ...model.scenario.syntax import template
from ...model.scenario.syntax.address import parse_url
from ...model.scenario.syntax.header import header_name
from ...model.secrecy.names import is_secret_name
from ...store.atomic import replacing
from ...store.scenario_file import scenario_text, write_scenario
from .listing import ListedRequest, RequestSource, split_base

_PATHS_SUFFIX = ".paths.csv"


@dataclass(frozen=True)
class ImportedMix:
    """`paths` are by the name in `{{path NAME}}`. With any, the scenario can run only once it is saved."""

    scenario: Scenario
    paths: Mapping[str, Sequence[str]]
    notes: tuple[str, ...]

    def save(self, out: Path, imported: Path) -> Path | None:
        """Without its secrets. Returns the data file, if there is one."""
        data_file = out.absolute().with_name(out.stem + _PATHS_SUFFIX)
        if any(path.exists() and path.samefile(imported) for path in (out, data_file)):
            raise InputError(f"{out} would take the place of the file to import; name another one")
        scenario = validate(_with_data_file(self.scenario, str(data_file)))
        if len(scenario_text(scenario, out.parent).encode()) > limits.SCENARIO_FILE_BYTES:
            most = limits.SCENARIO_FILE_BYTES // 2**20
            raise InputError(f"these requests come to more than the {most} MiB that a scenario file may have")
        if not self.paths:
            write_scenario(scenario, out)
            return None
        with replacing(data_file) as draft:
            with draft.open("w", encoding="utf-8", newline="") as file:
                rows = csv.writer(file, lineterminator="\n")
                rows.writerow(("path", "group"))
                rows.writerows((path, group) for group, paths in self.paths.items() for path in paths)
            write_scenario(scenario, out)
        return data_file


def mix_of(source: RequestSource, entries: Sequence[ListedRequest], base_url: str = "") -> ImportedMix:
    """Each request is weighted by how often it came."""
    if not 1 <= len(entries) <= limits.REQUEST_KINDS:
        raise InputError(f"a mix has 1 to {limits.REQUEST_KINDS} requests, and {len(entries):,} are picked")
    stays_whole = source.is_recording and not base_url and not any(entry.paths for entry in entries)
    base, starts, notes = (
        _rebased(entries, base_url.strip()) if base_url.strip() else _own_bases(source, entries)
    )
    several_hosts = len({entry.host for entry in entries}) > 1 and source.is_recording
    scale = min(limits.WEIGHT / max(entry.count for entry in entries), 1)
    requests: dict[str, Request] = {}
    paths: dict[str, Sequence[str]] = {}
    for entry, start in zip(entries, starts, strict=True):
        request = entry.request
        name = request.name or f"{request.method} {request.url.partition('?')[0]}"[:80]
        name = _unused(name.replace(" ", f" {entry.host[:80]}", several_hosts), " ({})", requests)
        if entry.paths:
            group = _unused(re.sub(r"[^a-z\d]+", "-", name.lower()).strip("-")[:40], "-{}", paths)
            paths[group], request = entry.paths, replace(request, url=f"/{{{{path {group}}}}}")
        url = (start or base * stays_whole) + request.url
        weight = entry.count if scale == 1 else min(max(round(entry.count * scale), 1), limits.WEIGHT)
        method = sys.intern(request.method)  # msgspec leaves out a default only if it is the very same object
        requests[name] = replace(request, name=name, method=method, url=url, weight=weight)
    scenario = Scenario(name=source.title, requests=tuple(requests.values()))
    return ImportedMix(scenario if stays_whole else _with_defaults(scenario, base), paths, tuple(notes))


def with_secrets(scenario: Scenario, secrets: Mapping[str, str]) -> Scenario:
    """For the form: those that the file held become variables, whose names keep them from being saved."""
    values: dict[str, Any] = {}

    def as_variable(name: str) -> str:
        if name not in secrets:
            return f"{{{{secret {name}}}}}"
        variable = name.lower() + "_secret" * (not is_secret_name(name))
        values[variable] = secrets[name]
        return f"{{{{var {variable}}}}}"

    def in_value(value: Any, key: Any) -> Any:
        if not key.option.secret or not isinstance(value, str | tuple):
            return value
        if isinstance(value, tuple):
            return tuple(in_value(text, key) for text in value)
        return template.substitute(value, "secret", as_variable)

    return replace(with_texts(scenario, in_value), vars=values)


def _own_bases(source: RequestSource, entries: Sequence[ListedRequest]) -> tuple[str, list[str], list[str]]:
    """The base URL, what goes before each request's path besides it, and notes."""
    if unknown := next((entry for entry in entries if not entry.origin), None):
        lack = f"has no value for {unknown.host}" if unknown.host else "does not say where its server is"
        raise InputError(f"{source.name} {lack}; give a base URL such as http://127.0.0.1:8000", "base_url")
    bases = [entry.origin + entry.prefix for entry in entries]
    [(base, _)] = Counter(bases).most_common(1)
    return base, ["" if own == base else own for own in bases], []


def _rebased(entries: Sequence[ListedRequest], base_url: str) -> tuple[str, list[str], list[str]]:
    """Only a base URL that has a path, even a bare /, replaces the path of the file's own."""
    origin, path = split_base(base_url)
    parse_url(template.FIELD.sub("1", base_url), "base_url")
    if re.search("[?#]", path):
        raise InputError("a path comes after it, so it cannot have a query or a #", "base_url")
    prefixes = [entry.prefix for entry in entries]
    [(prefix, _)] = Counter(prefixes).most_common(1)
    nothing = [""] * len(entries)
    if not path and len(set(prefixes)) > 1:
        return origin, prefixes, []
    if not path:
        kept = f"The file has its paths under {prefix}, which is kept. To drop it, end the base URL with a /."
        return origin + prefix, nothing, [kept] * bool(prefix)
    path = path.rstrip("/")
    targets = (target for entry in entries for target in entry.paths or [entry.request.url])
    if path and all(re.match(rf"{re.escape(path)}([/?]|$)", target) for target in targets):
        return origin, nothing, [f"Every path starts with {path} already, so it is not added again."]
    replaced = f"The file has its paths under {prefix}, which the base URL replaces."
    return origin + path, nothing, [replaced] * (prefix not in ("", path))


def _unused(name: str, numbered: str, taken: Mapping[str, object]) -> str:
    numbers = (name + numbered.format(number) * (number > 1) for number in range(1, len(taken) + 2))
    return next(each for each in numbers if each not in taken)


def _with_defaults(scenario: Scenario, base_url: str) -> Scenario:
    requests, defaults = scenario.requests, Defaults(base_url=base_url)
    if len(requests) == 1:
        return replace(scenario, defaults=defaults)

    def is_shared(line: str) -> bool:
        name = header_name(line)
        return all([own for own in each.headers if header_name(own) == name] == [line] for each in requests)

    headers = tuple(filter(is_shared, requests[0].headers))
    requests = [
        replace(r, headers=tuple(line for line in r.headers if line not in headers)) for r in requests
    ]
    defaults = replace(defaults, headers=headers)
    if all(each.cookie == requests[0].cookie for each in requests):
        defaults, requests = (
            replace(defaults, cookie=requests[0].cookie),
            [replace(r, cookie=()) for r in requests],
        )
    [((user, bearer), count)] = Counter((each.user, each.bearer) for each in requests).most_common(1)
    if (user or bearer) and 2 * count > len(requests):
        defaults = replace(defaults, user=user, bearer=bearer)
        requests = [_under_login(each, user, bearer) for each in requests]
    return replace(scenario, defaults=defaults, requests=tuple(requests))


def _under_login(request: Request, user: str, bearer: str) -> Request:
    """One that needs none says so, and is not sent the others' credentials."""
    if (request.user, request.bearer) == (user, bearer):
        return replace(request, user="", bearer="")
    has_own = request.user or request.bearer or "authorization" in map(header_name, request.headers)
    return request if has_own else replace(request, explicit=("user" if user else "bearer",))


def _with_data_file(scenario: Scenario, path: str) -> Scenario:
    uses = any(field.kind == "path" for each in scenario.requests for field in template.fields_in(each.url))
    return replace(scenario, defaults=replace(scenario.defaults, data_file=path)) if uses else scenario
