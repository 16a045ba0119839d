"""`loadlens import` of a file that holds requests."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ....engine.formats.requests.listing import LeftOut, ListedRequest, RequestListing, RequestSource, some_of
from ....engine.formats.requests.mix import mix_of
from ....engine.model import limits
from ....engine.model.errors import InputError
from ....engine.model.scenario.keys import texts_of
from ....engine.model.scenario.secrets import ENVIRONMENT_PREFIX, without_secrets
from ....engine.model.scenario.syntax.template import fields_in
from ..backup import keeping_scenario
from ..terminal.output import print_json, print_note
from ..terminal.tables import print_table

_MOST_LISTED = 50


@dataclass(frozen=True)
class RequestFlags:
    hosts: Sequence[str] = ()
    assets: bool = False
    base_url: str = ""
    writes: bool = False
    group: bool = False
    variables: Sequence[str] = ()
    allow_files: bool = False


def import_requests(
    source: RequestSource, out: Path | None, name: str, flags: RequestFlags, as_json: bool
) -> None:
    given = _variables(flags.variables, source)
    listing = source.listed(given, flags.group)
    entries = _of_hosts(source, listing, flags)
    if not out or out.suffix.lower() != ".toml":
        raise InputError(
            f"{source.name} holds requests, which become a scenario; name its file with --out NAME.toml"
        )
    left_out = list(listing.left_out)
    entries = _taken(source, entries, flags, left_out)
    notes = [*listing.notes, *_notes_on_variables(listing, given)]
    if not entries:
        reasons = " ".join([*_said(left_out, "Left out"), *notes])
        raise InputError(f"{source.name} has no request that can be taken. {reasons}".strip())
    if flags.base_url and len(hosts := list(dict.fromkeys(each.host for each in entries if each.host))) > 1:
        notes.append(f"The requests for {some_of(hosts)} all go to the base URL; --host picks among them.")
    try:
        mix = mix_of(replace(source, title=name or source.title), entries, flags.base_url)
    except InputError as error:
        raise InputError(error.reason, "--base-url" if error.field == "base_url" else error.field) from error
    with keeping_scenario(out):
        data_file = mix.save(out, Path(source.name))
    saved = without_secrets(mix.scenario)
    fields = (field for text, _ in texts_of(saved) for field in fields_in(text))
    secrets = list(dict.fromkeys(field.argument for field in fields if field.kind == "secret"))
    if as_json:
        print_json(
            {
                "file": str(out),
                "requests": [{"name": request.name, "weight": request.weight} for request in saved.requests],
                "data_file": data_file and str(data_file),
                "secrets": secrets,
                "left_out": [each._asdict() for each in (*left_out, *listing.scripts)],
            }
        )
    else:
        print_table(
            ["Request", "weight"], ([r.name, f"{r.weight:,.0f}"] for r in saved.requests[:_MOST_LISTED])
        )
    for note in (
        *_said(left_out, "Left out"),
        *_said(listing.scripts, "Scripts left out"),
        *notes,
        *mix.notes,
    ):
        print_note(note)
    if secrets:
        names = [ENVIRONMENT_PREFIX + secret for secret in secrets]
        print_note(f"No secret is saved. To run it, set {some_of(names, _MOST_LISTED)}.")
    beside = f", and their paths to {out.with_name(data_file.name)}" if data_file else ""
    count = len(saved.requests)
    print_note(
        f"Wrote {count:,} request{'s' * (count > 1)} to {out}{beside}. Look them over, then: loadlens run {out}"
    )


def _variables(written: Sequence[str], source: RequestSource) -> dict[str, str]:
    if written and not source.has_variables:
        raise InputError(
            f"it is for an OpenAPI description or a Postman collection, and {source.name} is neither", "--var"
        )
    pairs = [text.partition("=") for text in written]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise InputError("write it as NAME=VALUE", "--var")
    return {name.strip(): value for name, _, value in pairs}


def _of_hosts(source: RequestSource, listing: RequestListing, flags: RequestFlags) -> list[ListedRequest]:
    """A recording holds other people's servers too, so there the user has to say which is theirs."""
    hosts = [host.lower() for host in flags.hosts]
    known = list(dict.fromkeys(entry.host for entry in listing.entries if entry.host))
    listed = f"its hosts are {', '.join(known[:_MOST_LISTED])}" if known else "it names no host"
    if unknown := [host for host in hosts if host not in map(str.lower, known)]:
        raise InputError(f"{source.name} has no request to {unknown[0]}; {listed}", "host")
    if not hosts and len(known) > 1 and (source.is_recording or not flags.base_url):
        listed = ", ".join(known[:_MOST_LISTED])
        raise InputError(f"{source.name} has requests to several hosts; pick yours with --host: {listed}")
    return [entry for entry in listing.entries if not hosts or entry.host.lower() in hosts]


def _taken(
    source: RequestSource, entries: list[ListedRequest], flags: RequestFlags, left_out: list[LeftOut]
) -> list[ListedRequest]:
    """The most frequent first. The others are added to `left_out`."""
    takes_assets = flags.assets or all(entry.is_asset for entry in entries)
    taken: list[ListedRequest] = []
    for entry in sorted(entries, key=lambda entry: -entry.count):
        if entry.is_asset and not takes_assets:
            reason = "images, styles, scripts and fonts are taken only with --assets"
        elif entry.is_write and not source.is_recording and not flags.writes:
            reason = "methods other than GET and HEAD are taken only with --writes"
        elif entry.files and not flags.allow_files:
            reason = f"it would send {', '.join(entry.files)}; give --allow-files if it may"
        elif len(taken) == limits.REQUEST_KINDS:
            reason = (
                f"a mix holds {limits.REQUEST_KINDS} requests, so only the most frequent or first are taken"
            )
        else:
            taken.append(entry)
            continue
        left_out.append(LeftOut(entry.request.name, reason))
    return taken


def _notes_on_variables(listing: RequestListing, given: Mapping[str, str]) -> list[str]:
    lacking = [f"--var {name}=…" for name, value in listing.variables.items() if value is None]
    unused = [name for name in given if name not in listing.variables]
    return [
        *[f"Give what the file lacks with {some_of(lacking)}."] * bool(lacking),
        *[f"The file has no use for --var {some_of(unused)}."] * bool(unused),
    ]


def _said(left_out: Sequence[LeftOut], heading: str) -> list[str]:
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for name, reason in left_out:
        by_reason[reason].append(name)
    lines = [f"{heading}: {some_of(names)} ({reason})." for reason, names in by_reason.items()]
    more = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + [f"There are {more:,} more reasons; --json lists all."] * (more > 0)
