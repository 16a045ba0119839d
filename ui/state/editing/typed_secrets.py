"""Takes the secrets out of the form's text, which may be half typed and make no sense yet."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ....engine.model.scenario.keys import OPTIONS, VARS, ScenarioKey
from ....engine.model.scenario.secrets import SecretHider
from ..fields import FIELDS, URL, Field

Change = Callable[[Any, ScenarioKey], Any]

_COMMAND = OPTIONS["server.command"]
_SETTINGS = {key.name: key for key in OPTIONS.values() if key.option.secret}
_TOML_TOKEN = re.compile(
    r"""(?P<key>[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*="""
    r"""|(?P<quote>\"{3}|'{3})(?P<long>[\s\S]*?)(?:(?P=quote)|\Z)"""
    r"""|"(?P<basic>(?>[^"\\\n]|\\.)*+)"?|'(?P<literal>[^'\n]*)'?"""
    r"""|(?<==)[ \t]*+(?P<bare>[^\s"'\[{][^,}\n]*)"""
)
# NAME:PASSWORD whose @ is yet to come: what follows the colon is no port.
_USER = r"""[^\s/?#:@\[{"']*+:"""
_NO_PORT = r"""(?!\{\{|(?:\d{0,4}|[0-5]\d{4}|6[0-5]\d{3})(?:[/?#\s"',]|\{\{|\Z)|[^\s/?#"']*@)"""
_PASSWORD_IN_ADDRESS = re.compile(rf"((?:\A\s*(?!https?:|\w+:/)|://){_USER}){_NO_PORT}\S+", re.IGNORECASE)
_PASSWORD_IN_TEXT = re.compile(rf"""(https?://{_USER}){_NO_PORT}[^\s"']+""", re.IGNORECASE)
# NAME:DIGITS at an address's end: a host and port, or a user and the start of a password.
_PORT_OR_PASSWORD = re.compile(rf"""(?:\A\s*|://)(?!localhost:|[\d.]+:){_USER}\d+(?![^\s"',])""")
# A value of JSON that lacks its quotes.
_UNQUOTED = re.compile(
    r"""(["']([^"'\n]{1,200})["']\s*+:\s*+)(?![\["'{]|(?:true|false|null|-?[\d.]++)(?![^\s,}\]]))([^,}\n]+)"""
)
# A token pasted where its source belongs.
_NO_SOURCE = re.compile(
    r"""^( *([\w-]+) *= *+)(?!["']?(?:\$|(?:header|cookie|regex) *(?::|$)))(.+)""",
    re.IGNORECASE | re.MULTILINE,
)


def without_typed_secrets(typed: Sequence[tuple[str, str]]) -> list[str]:
    """Takes each field's key and text. A text with no secret in it stays exactly as it is."""
    texts = [_without_open_password(text, FIELDS[key].declared) for key, text in typed]
    for change in SecretHider(texts).passes:
        texts = [_changed(text, FIELDS[key], change) for (key, _), text in zip(typed, texts, strict=True)]
    return texts


def may_end_in_password(text: str) -> bool:
    """Only what is typed next tells `http://shop:8000` from the start of `http://ann:1234@shop`."""
    return bool(_PORT_OR_PASSWORD.search(text))


def _without_open_password(text: str, key: ScenarioKey) -> str:
    is_address = key.option.secret == "url" and not _is_command(text)
    return (_PASSWORD_IN_ADDRESS if is_address else _PASSWORD_IN_TEXT).sub(r"\1{{secret PASSWORD}}", text)


def _is_command(text: str) -> bool:
    return bool(re.match(r"\s*[^\s/:]+\s(.*\s)?-", text, re.DOTALL))


def _changed(text: str, field: Field, change: Change) -> str:
    key, kind = field.declared, field.kind
    if kind == "captures":
        return _NO_SOURCE.sub(lambda line: line[1] + change({line[2]: line[3]}, VARS)[line[2]], text)
    if kind in ("json", "body"):
        text = _UNQUOTED.sub(lambda pair: pair[1] + change({pair[2]: pair[3]}, VARS)[pair[2]], text)
    if kind == "toml":
        return _changed_toml(text, key is not VARS, change)
    # The URL's field also takes a pasted command, or a list.
    if kind == "command" or (key.path == URL.key and _is_command(text)):
        words = _words(text)
        changed = change(words, _COMMAND)
        return text if changed == words else shlex.join(changed)
    if not key.holds_text:
        return text
    if key.path == URL.key:
        return re.sub(r"(?:(?!\shttps?://).)+", lambda address: change(address[0], key), text)
    return "\n".join(change(tuple(text.split("\n")), key)) if key.is_list else change(text, key)


def _words(text: str) -> tuple[str, ...]:
    """As if the quote or escape that is still open were closed."""
    for ending in ("", "'", '"', " ", ' "'):
        with suppress(ValueError):
            return tuple(shlex.split(text + ending))
    return (text,)


def _changed_toml(text: str, has_settings: bool, change: Change) -> str:
    """Each value by the last key before it, so that a line that cannot be read hides no other."""
    name, previous = "", ""

    def changed(token: re.Match[str]) -> str:
        nonlocal name, previous
        if token["key"]:
            name, previous = token["key"].strip("\"'"), ""
            return token[0]
        group = token.lastgroup or 0
        old = token[group].rstrip() if group == "bare" else token[group]
        key = _SETTINGS.get(name.lower().replace("-", "_")) if has_settings else None
        if old in ("true", "false"):
            new = old
        elif not key or (key.option.secret == "password" and ":" not in old):
            new = change({name: old}, VARS)[name]
        else:
            new = change((previous, old), key)[1] if key.is_list else change(old, key)
        previous = old if key is _COMMAND and old.startswith("-") and "=" not in old else ""
        new = f'"{new}"' if group == "bare" and new != old else new
        start = token.start(group) - token.start()
        return token[0][:start] + new + token[0][start + len(old) :]

    return _TOML_TOKEN.sub(changed, text)
