"""Takes secrets out of whatever is stored, and finds those that a run must ask for."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from ..errors import InputError
from ..secrecy import places
from ..secrecy.names import is_secret_name, is_switch
from ..secrecy.places import Place
from ..secrecy.scrubber import REMOVED, Scrubber
from .effective import all_requests, leading_to
from .keys import OPTIONS, VARS, ScenarioKey, texts_of, with_texts
from .scenario import Defaults, Scenario, Value
from .syntax.form import upload_in
from .syntax.template import FIELD, Placeholder, fields_in, substitute, unescape

ENVIRONMENT_PREFIX = "LOADLENS_SECRET_"

_VARY = OPTIONS["experiment.vary"]
_SHOWN_ONLY = ("name", "tag")  # no template is filled in these
_VARIED_VALUE = re.compile(r'(\s*"[^"]*"\s*|[^,]*),')
_SCHEME = r"\b(?:Bearer|Basic|Token|Digest)\b"
_SCHEME_OR_NAME = re.compile(rf"{_SCHEME}|[\w-]+=(?=\0)|[\s;:\0]", re.IGNORECASE)
_AFTER_SCHEME = re.compile(rf"\s*{_SCHEME} +(\S.*)", re.IGNORECASE)
# Long or mixed enough that it is the secret, and no chance, where it turns up again.
_TELLING = re.compile(r"[^{}]{16,}|(?=.*\d)(?=.*[A-Za-z])[^{}]{8,}")
_MOST_SOUGHT_AGAIN = 1000


class SecretHider:
    """Puts `{{secret NAME}}` in place of secrets. Give each of `passes`, in turn, every value and its key."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.found: dict[str, str] = {}
        self.columns: set[str] = set()  # of data files, that stand in a secret's place
        self.captured: set[str] = set()  # the names of captured values that do
        self.passes: tuple[Callable[[Any, ScenarioKey], Any], ...] = (
            self._in_setting,
            self._in_vars,
            self._again,
        )
        self._taken = {
            field.argument for text in texts for field in fields_in(text) if field.kind == "secret"
        }
        self._names: dict[tuple[str, str], str] = {}
        self._numbers: dict[str, int] = {}
        self._secret_vars: set[str] = set()
        self._telling: dict[str, str] | None = None

    def _in_setting(self, value: Any, key: ScenarioKey) -> Any:
        if key is _VARY:
            return self._in_vary(value)
        if key.option.secret == "command":
            pairs = pairwise(("", *value))
            return tuple(self._hide_at(word, places.in_word(_masked(word), before)) for before, word in pairs)
        if not key.option.secret:
            return value
        return _each(value, lambda text: self._hide_at(text, _places_in(_masked(text), key)))

    def _in_vars(self, value: Any, key: ScenarioKey) -> Any:
        return {name: self._in_var(name, item) for name, item in value.items()} if key is VARS else value

    def _in_var(self, name: str, value: Value) -> Value:
        if not is_switch(str(value)) and (is_secret_name(name) or name in self._secret_vars):
            return self._hide(name, str(value))
        return self._hide_at(value, places.in_word(_masked(value))) if isinstance(value, str) else value

    def _in_vary(self, vary: str) -> str:
        name, equals, listed = vary.partition("=")
        section, _, last = name.strip().rpartition(".")
        setting = last.lower().replace("-", "_")
        key = next((key for key in OPTIONS.values() if key.name == setting and key.option.secret), None)
        if key and (key.option.secret in ("whole", "password") or section.lower() in ("var", "vars")):
            key, self._secret_vars = None, self._secret_vars | {last}

        def hidden(written: str) -> str:
            text = written.strip()
            text = text[1:-1] if re.fullmatch(r'"[^"]*,[^"]*"', text) else text
            new = self._hide_at(text, _places_in(_masked(text), key)) if key else self._in_var(last, text)
            return written if new == text else f'"{new}"' if "," in str(new) else str(new)

        return name + equals + ",".join(map(hidden, split_values(listed)))

    def _again(self, value: Any, key: ScenarioKey) -> Any:
        """A secret is one too where it stands a second time, under no telling name."""
        if self._telling is None:
            cores = ((name, _AFTER_SCHEME.sub(r"\1", text, 1)) for name, text in self.found.items())
            telling = ((text, name) for name, text in cores if _TELLING.fullmatch(text))
            self._telling = dict(islice(telling, _MOST_SOUGHT_AGAIN))
        if key is VARS:
            return {name: self._without_repeats(item, key) for name, item in value.items()}
        if key.option.secret or key is _VARY or key.name in _SHOWN_ONLY:
            return _each(value, lambda text: self._without_repeats(text, key))
        return value

    def _without_repeats(self, text: Any, key: ScenarioKey) -> Any:
        if not isinstance(text, str) or not self._telling:
            return text
        masked = _masked(text)
        if key.option.secret == "url":  # a host must stay known, to be agreed to
            masked = re.sub(r"^(\s*\w+://)?[^/?#]*", lambda host: places.MASK * len(host[0]), masked)
        found = places.joined(
            Place(*match.span(), name)
            for secret, name in self._telling.items()
            if secret in masked
            for match in re.finditer(re.escape(secret), masked)
        )
        return _replaced(text, found, (lambda *_: REMOVED) if key.name in _SHOWN_ONLY else self._hide)

    def _hide_at(self, text: str, found: Sequence[Place]) -> str:
        return _replaced(text, found, self._hide)

    def _hide(self, name: str, value: str) -> str:
        fields = fields_in(value)
        self._secret_vars.update(field.argument for field in fields if field.kind == "var")
        self.columns.update(field.argument for field in fields if field.kind == "data")
        self.captured.update(field.argument for field in fields if field.kind == "captured")
        spelled_out = any(field.kind == "bytes" for field in fields)
        if fields and not spelled_out and not _SCHEME_OR_NAME.sub("", FIELD.sub("\0", value)):
            return value  # nothing but templates
        stem = key = re.sub(r"[^A-Za-z0-9]+", "_", unquote(name)).strip("_").upper() or "SECRET"
        if (stem, value) not in self._names:
            while key in self._taken or self.found.setdefault(key, value) != value:
                self._numbers[stem] = self._numbers.get(stem, 1) + 1
                key = f"{stem}_{self._numbers[stem]}"
            self._names[stem, value] = key
        return f"{{{{secret {self._names[stem, value]}}}}}"


def hidden_by(hider: SecretHider, scenario: Scenario) -> Scenario:
    for change in hider.passes:
        scenario = with_texts(scenario, change)
    return scenario


def split_secrets(scenario: Scenario) -> tuple[Scenario, dict[str, str]]:
    """The scenario with `{{secret NAME}}` in place of each secret, and the values taken out."""
    hider = SecretHider(text for text, _ in texts_of(scenario))
    return hidden_by(hider, scenario), hider.found


def captured_secrets(scenario: Scenario) -> set[str]:
    """The names of the captured values that are sent in a secret's place, as `access` is in a `bearer`."""
    hider = SecretHider(())
    hidden_by(hider, scenario)
    return hider.captured


def split_values(listed: str) -> list[str]:
    """The values of `vary` as written: cut at commas, except within a value in double quotes."""
    return _VARIED_VALUE.findall(listed + ",")


def without_secrets(scenario: Scenario) -> Scenario:
    return split_secrets(scenario)[0]


def missing_secrets(scenario: Scenario, given: Mapping[str, str] | None = None, place: str = "") -> list[str]:
    """Names of `{{secret NAME}}` and `{{env NAME}}` fields that neither `given` nor the environment has.

    With a `place`, only those that it takes to send that once.
    """
    fields = (field for field, _ in _fields(scenario, place))
    return list(dict.fromkeys(f.argument for f in fields if _lookup(f.kind, f.argument, given or {}) is None))


def secret_value(kind: str, name: str, given: Mapping[str, str], field: str) -> str:
    """The value of an `env` or `secret` field."""
    value = _lookup(kind, name, given)
    if value is not None:
        if re.search("[\ud800-\udfff]", value):
            raise InputError(f"the value of {name} holds bytes that are not UTF-8 text", field)
        return value
    if kind == "env":
        raise InputError(f"the environment variable {name} is not set", field)
    raise InputError(f"the secret {name} was not saved; set {ENVIRONMENT_PREFIX}{name} to give it", field)


def fill_secrets(text: str, given: Mapping[str, str], field: str) -> str:
    """The final text of a setting that takes no other fields than these."""
    typed = substitute(text, "secret", lambda name: secret_value("secret", name, given, field))
    return unescape(typed, lambda name: secret_value("env", name, given, field))


def secret_values(scenario: Scenario, given: Mapping[str, str] | None = None) -> list[str]:
    """Every secret that is typed in this scenario or given for it, whole and in its parts, for `scrub`."""
    values = list(split_secrets(scenario)[1].values())
    for field, key in _fields(scenario):
        value = _lookup(field.kind, field.argument, given or {}) or ""
        inside = places.in_credentials(value) if key.option.secret == "password" else places.in_word(value)
        values += (value, *(value[start:end] for start, end, _ in inside))
    return list(dict.fromkeys(part for value in values for part in parts_of_secret(value)))


def parts_of_secret(value: str) -> Iterator[str]:
    """A server may repeat a token without its scheme, one cookie's value, or one line of a key."""
    text = re.sub(r"\A<!\[CDATA\[(.*)\]\]>\Z", r"\1", unescape(value), flags=re.DOTALL)
    yield from filter(None, (value, text, text.strip(), _AFTER_SCHEME.sub(r"\1", text, 1)))
    for literal in FIELD.sub("\n", text).splitlines():
        yield from re.findall(r"[^\s;=]{8,}", literal)
        yield from re.findall(r'(?:^|; *)[^\s;=]+="?([^;"]{6,})', literal)


def scrub(text: str, secrets: Iterable[str]) -> str:
    """For one text. For many, keep a `Scrubber`."""
    return Scrubber(secrets)(text)


def _lookup(kind: str, name: str, given: Mapping[str, str]) -> str | None:
    return given.get(name, os.environ.get(name if kind == "env" else ENVIRONMENT_PREFIX + name))


def _masked(text: str) -> str:
    return FIELD.sub(lambda match: places.MASK * len(match[0]), text)


def _places_in(text: str, key: ScenarioKey) -> Sequence[Place]:
    match key.option.secret:
        case "whole":
            return [Place(0, len(text), key.name)] if text else []
        case "password":
            return places.in_credentials(text)
        case "url":
            return places.in_url(
                text, "password" if key.name in ("url", "base_url") else f"{key.name}_password"
            )
        case "header":
            return places.in_header(text)
        case "field":
            return [] if upload_in(text) else places.in_field(text)
        case _:
            return places.in_text(text)


def _each(value: Any, change: Callable[[str], str]) -> Any:
    return change(value) if isinstance(value, str) else tuple(map(change, value))


def _replaced(text: str, found: Sequence[Place], stand_in: Callable[[str, str], str]) -> str:
    pieces, position = [], 0
    for start, end, name in found:
        pieces += (text[position:start], stand_in(name, text[start:end]))
        position = end
    return "".join((*pieces, text[position:]))


def _fields(scenario: Scenario, place: str = "") -> Iterator[tuple[Placeholder, ScenarioKey]]:
    """The `env` and `secret` fields that a run fills."""
    sent = leading_to(scenario, place) if place else all_requests(scenario)
    tables = [(each.request, each.request.templates is not False) for each in sent]
    rest = replace(scenario, defaults=Defaults(), setup=(), requests=(), journeys=())
    for table, templated in (*tables, (rest, True)):
        for text, key in texts_of(table):
            for field in fields_in(text) if key.name not in _SHOWN_ONLY else ():
                if field.argument and (field.kind == "secret" or (field.kind == "env" and templated)):
                    yield field, key
