"""Takes the secrets out of the form's text, which may be half typed and make no sense yet."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ...engine.model.scenario.keys import OPTIONS, VARS, ScenarioKey
from ...engine.model.scenario.secrets import SecretHider
from .fields import FIELDS, URL

Change = Callable[[Any, ScenarioKey], Any]

_COMMAND = OPTIONS["server.command"]
_SETTINGS = {key.name: key for key in OPTIONS.values() if key.option.secret}
_TOML_TOKEN = re.compile(
    r"""(?P<key>[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*="""
    r"""|(?P<quote>\"{3}|'{3})(?P<long>[\s\S]*?)(?:(?P=quote)|\Z)"""
    r"""|"(?P<basic>(?:[^"\\\n]|\\.)*+)"?|'(?P<literal>[^'\n]*)'?"""
    r"""|(?<==)[ \t]*+(?P<bare>[^\s"'\[{][^,}\n]*)"""
)


def without_typed_secrets(typed: Sequence[tuple[str, str]]) -> list[str]:
    """Takes each field's key and text. A text with no secret in it stays exactly as it is."""
    texts = [text for _, text in typed]
    for change in SecretHider(texts).passes:
        texts = [_changed(text, OPTIONS[key], change) for (key, _), text in zip(typed, texts, strict=True)]
    return texts


def _changed(text: str, key: ScenarioKey, change: Change) -> str:
    kind = FIELDS[key.path].kind
    if kind == "toml":
        return _changed_toml(text, key is not VARS, change)
    # The URL's field also takes a pasted command, or a list.
    if kind == "command" or (key.path == URL.key and re.match(r"\s*[^\s/:]+\s(.*\s)?-", text, re.DOTALL)):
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
