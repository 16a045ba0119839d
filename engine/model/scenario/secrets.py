"""Takes secrets out of whatever is stored, and finds those that a run must ask for."""

import base64
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from ..errors import InputError
from .scenario import Scenario
from .tables import from_data, to_data
from .template import FIELD, substitute, unescape

_SECRET_NAME = re.compile(
    r"(authorization|cookie|pass(word|wd|phrase)?|pwd|secret|token|(api|access|secret|private)[-_]?key"
    r"|(^|[-_.])auth|session[-_]?id|signature|credentials?)$",
    re.IGNORECASE,
)
# Each pattern finds a `name` and its `value`.
_PAIR = re.compile(r"(?<![\w.%-])(?P<name>[\w.%-]{1,60})=(?P<value>[^&#\"\r\n]+)")
_JSON_PAIR = re.compile(r'"(?P<name>[\w.-]{1,60})"\s*:\s*"(?P<value>(?:[^"\\]|\\.)+)"')
_FORM_PART = re.compile(r'; name="(?P<name>[\w.-]{1,60})"\r\n\r\n(?P<value>[^\r\n]+)')
_URL_PASSWORD = re.compile(r"^\s*(?:\w+://)?+[^/?#:]*:(?P<value>[^/?#]+)@")
_HEADER = re.compile(r"^\s*(?P<name>[^:]+?)\s*:\s*(?P<value>\S.*)", re.DOTALL)
_WHOLE = re.compile(r"^(?P<value>.+)", re.DOTALL)
_AFTER_COLON = re.compile(r"^[^:]*:(?P<value>.+)", re.DOTALL)
_VARIED_VALUE = re.compile(r'(\s*"[^"]*"\s*|[^,]*),')
_PLACES: dict[str, tuple[tuple[re.Pattern[str], str], ...]] = {
    "url": ((_URL_PASSWORD, "password"), (_PAIR, "")),
    "proxy": ((_URL_PASSWORD, "proxy_password"),),
    "headers": ((_HEADER, ""), (_PAIR, "")),
    "body": ((_JSON_PAIR, ""), (_FORM_PART, ""), (_PAIR, "")),
    "command": ((_URL_PASSWORD, "password"), (_PAIR, "")),
    "user": ((_AFTER_COLON, "password"),),
    "bearer": ((_WHOLE, "bearer"),),
    "cookie": ((_WHOLE, "cookie"),),
}
_SCHEME_OR_NAME = re.compile(r"\b(Bearer|Basic|Token|Digest)\b|[\w-]+=(?=\0)|[\s;:\0]", re.IGNORECASE)
_BASIC_CREDENTIALS = re.compile(r"\b(Basic +)([A-Za-z0-9+/]{4,}={0,2})", re.IGNORECASE)
_TELLING_CHARS = 16
ENVIRONMENT_PREFIX = "LOADLENS_SECRET_"
REMOVED = "[secret]"


def is_secret_name(name: str) -> bool:
    """Whether a header, parameter or variable of this name is taken to hold a secret."""
    return bool(_SECRET_NAME.search(name))


def split_secrets(scenario: Scenario) -> tuple[Scenario, dict[str, str]]:
    """The scenario with `{{secret NAME}}` in place of each secret, and the values taken out."""
    found: dict[str, str] = {}
    data = to_data(scenario)
    taken = {name for kind, name in _fields(data) if kind == "secret"}
    secret_vars: set[str] = set()

    def hide(name: str, value: str) -> str:
        secret_vars.update(m[2].strip() for m in FIELD.finditer(value) if m[1].lower() == "var" and m[2])
        if FIELD.search(value) and not _SCHEME_OR_NAME.sub("", FIELD.sub("\0", value)):
            return value  # nothing but templates
        stem = key = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_").upper()
        number = 1
        while key in taken or found.setdefault(key, value) != value:
            number += 1
            key = f"{stem}_{number}"
        return f"{{{{secret {key}}}}}"

    def hide_in(text: str, key: str) -> str:
        if key == "vary" and "=" in text:
            name, _, values = text.partition("=")
            setting = name.strip().lower().rpartition(".")[2]
            if is_secret_name(setting) or setting in ("user", "bearer") or name.strip() in secret_vars:
                return f"{name}={','.join(hide(setting, value) for value in split_values(values))}"
            return f"{name}={','.join(hide_in(value, 'url') for value in split_values(values))}"
        for pattern, name in _PLACES.get(key, ()):
            text = pattern.sub(lambda match, name=name: _replaced(match, name, hide), text)
        return text

    def hide_var(text: str, key: str) -> str:
        return hide(key, text) if is_secret_name(key) or key in secret_vars else hide_in(text, "url")

    data = _mapped(data, "", hide_in, lambda text, _: text)
    data = _mapped(data, "", lambda text, _: text, hide_var)
    return (from_data(data) if found else scenario), found


def split_values(listed: str) -> list[str]:
    """The values of `vary` as written: cut at commas, except within a value in double quotes."""
    return _VARIED_VALUE.findall(listed + ",")


def without_secrets(scenario: Scenario) -> Scenario:
    return split_secrets(scenario)[0]


def missing_secrets(scenario: Scenario, given: Mapping[str, str] | None = None) -> list[str]:
    """Names of `{{secret NAME}}` and `{{env NAME}}` fields that neither `given` nor the environment has."""
    fields = _fields(to_data(scenario))
    return list(dict.fromkeys(name for kind, name in fields if _lookup(kind, name, given or {}) is None))


def secret_value(kind: str, name: str, given: Mapping[str, str], field: str) -> str:
    """The value of an `env` or `secret` field."""
    value = _lookup(kind, name, given)
    if value is not None:
        return value
    if kind == "env":
        raise InputError(f"the environment variable {name} is not set", field)
    raise InputError(f"the secret {name} was not saved; set {ENVIRONMENT_PREFIX}{name} to give it", field)


def fill_secrets(text: str, given: Mapping[str, str], field: str) -> str:
    """The final text of a setting that takes no other fields than these."""
    typed = substitute(text, "secret", lambda name: secret_value("secret", name, given, field))
    return unescape(typed, lambda name: secret_value("env", name, given, field))


def secret_values(scenario: Scenario, given: Mapping[str, str] | None = None) -> list[str]:
    """Every secret that a run of this scenario handles, for `scrub`."""
    fields = _fields(to_data(scenario))
    values = [*split_secrets(scenario)[1].values(), *(_lookup(*field, given or {}) for field in fields)]
    whole = [form for value in values if value for form in (value, unescape(value))]
    pieces = [piece for value in whole for piece in re.findall(r"[^\s;=]{8,}", value)]
    # A server sees a value as it was encoded for its place in the request.
    encodings = (partial(quote, safe="", errors="replace"), unquote, lambda value: json.dumps(value)[1:-1])
    return list(dict.fromkeys([*whole, *pieces, *(encode(value) for value in whole for encode in encodings)]))


def scrub(text: str, secrets: Iterable[str]) -> str:
    """Removes secrets from text that a server sent or printed."""
    for secret in sorted(secrets, key=len, reverse=True):
        # A very short secret would also match inside ordinary words and numbers.
        pattern = re.escape(secret) if len(secret) >= 4 else rf"(?<![\w.]){re.escape(secret)}(?![\w.])"
        if len(secret) > _TELLING_CHARS:  # examples and labels are cut short, perhaps within a long token
            pattern += rf"|{re.escape(secret[:_TELLING_CHARS])}[\w.~+/=%-]*"
        text = re.sub(pattern, REMOVED, text)
    return _BASIC_CREDENTIALS.sub(_without_credentials, text)


def _without_credentials(match: re.Match[str]) -> str:
    """Base64 that starts NAME: is a password, however it was put together; "Basic authentication" is not."""
    decoded = base64.b64decode(match[2][: len(match[2]) // 4 * 4])
    return match[1] + REMOVED if re.match(rb"[^\x00-\x1f]*:", decoded) else match[0]


def _lookup(kind: str, name: str, given: Mapping[str, str]) -> str | None:
    return given.get(name, os.environ.get(name if kind == "env" else ENVIRONMENT_PREFIX + name))


def _replaced(match: re.Match[str], name: str, hide: Callable[[str, str], str]) -> str:
    if not name and not is_secret_name(match["name"]):
        return match[0]
    start, end = (edge - match.start() for edge in match.span("value"))
    return match[0][:start] + hide(name or match["name"], match["value"]) + match[0][end:]


def _mapped(value: Any, key: str, change: Callable[[str, str], str], var: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        if key == "headers":
            return [change(f"{name}: {text}", key) for name, text in value.items()]
        inner = var if key == "vars" else change
        return {name: _mapped(item, name.lower(), inner, var) for name, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, key, change, var) for item in value]
    return change(value, key) if isinstance(value, str) else value


def _fields(value: Any, kinds: tuple[str, ...] = ("env", "secret")) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield from (
            (m[1].lower(), m[2].strip()) for m in FIELD.finditer(value) if m[1].lower() in kinds and m[2]
        )
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "vars":
                yield from _fields(list(item.values()), kinds)
            elif key not in ("name", "tag"):  # these are only shown
                yield from _fields(item, ("secret",) if value.get("templates") is False else kinds)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, kinds)
