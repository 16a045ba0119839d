"""A JSON or YAML document as plain values, each as its author wrote it."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec
import yaml

from ...model.errors import InputError

Node = dict[str, Any]

MOST_DEPTH = 200
_MOST_ALIASED_CHARS = 64 * 2**20
_CHARS_PER_VALUE = 8
# JSON's numbers. YAML 1.1 would also change dates, `no`, 012, 1_000 and 12:30; OpenAPI prescribes YAML 1.2.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_MERGE = object()


class Numeral:
    """A number with its spelling: version 1.10 is not 1.1, and 12e45 may be an id."""

    def __init__(self, text: str) -> None:
        self.text = text


_ENCODER = msgspec.json.Encoder(enc_hook=lambda numeral: msgspec.Raw(numeral.text.encode()))


def parse_document(text: str, name: str) -> Any:
    try:
        if text.lstrip().startswith("{"):
            return msgspec.json.Decoder(float_hook=Numeral).decode(text)
        return _from_yaml(text, name)
    except RecursionError as error:
        raise _too_deep(name) from error
    except msgspec.MsgspecError as error:
        if "truncated" in str(error):
            raise InputError(f"{name} is cut short: its JSON does not end") from error
        at = re.search(r"\(byte (\d+)\)", str(error))
        line = text.encode()[: int(at[1])].count(b"\n") + 1 if at else 0
        raise InputError(f"{name} is not valid JSON{f' on line {line:,}' * bool(at)}: {error}") from error
    except yaml.MarkedYAMLError as error:
        if "depth" in str(error.problem):
            raise _too_deep(name) from error
        mark = error.problem_mark
        line = mark.line + 1 if mark else 1
        if stray := _stray(text, line):
            raise InputError(f"{name} is not valid JSON or YAML: line {line:,} {stray}") from error
        fault = "is cut short or not" if line > text.rstrip().count("\n") else "is not"
        raise InputError(f"{name} {fault} valid YAML: {error.problem}, on line {line:,}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {str(error).splitlines()[0]}") from error


def node_of(value: Any) -> Node:
    """Real files bend their schemas, so a part of the wrong type counts as absent."""
    return value if isinstance(value, dict) else {}


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json_of(value)


def json_of(value: Any, *, spaced: bool = False) -> str:
    data = _ENCODER.encode(value)
    return (msgspec.json.format(data, indent=0) if spaced else data).decode()


def numeral_of(text: str) -> int | Numeral | None:
    if _WHOLE.fullmatch(text):
        return int(text)
    return Numeral(text) if _NUMBER.fullmatch(text) else None


def _stray(text: str, line: int) -> str:
    """What looks right and is not, as in text that was copied from a page."""
    lines = text.split("\n", line)[:line]
    if lines[0].startswith(("```", "//")):
        return "cannot be read below the Markdown fence or comment at the top; remove that"
    if lines[-1].lstrip(" ").startswith("\t"):
        return "is indented with a tab; use spaces"
    return "or the one before it has a no-break space" * ("\xa0" in "".join(lines[-2:]))


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {MOST_DEPTH} levels deep")


@dataclass
class _Open:
    """A list or mapping that is being read. Its items alternate between keys and values in a mapping."""

    is_mapping: bool
    anchor: str | None
    size_before: int
    items: list[Any]

    def closed(self) -> Any:
        if not self.is_mapping:
            return self.items
        mapping: Node = {}
        for key, value in zip(self.items[::2], self.items[1::2], strict=True):
            if key is not _MERGE:
                mapping[text_of(key)] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                for name, item in node_of(merged).items():
                    mapping.setdefault(name, item)
        return mapping


def _from_yaml(text: str, name: str) -> Any:
    """From the parser's events: PyYAML's own loaders recurse, and know only YAML 1.1's types."""
    stack = [_Open(False, None, 0, [])]
    anchors: dict[str | None, tuple[Any, int]] = {}
    size = aliased = 0  # as if every alias were written out
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        top = stack[-1]
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, is_key=top.is_mapping and not len(top.items) % 2)
            own = len(event.value) + _CHARS_PER_VALUE
            size += own
            anchors[event.anchor] = (event.value if value is _MERGE else value), own
            top.items.append(value)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(stack) > MOST_DEPTH:
                raise _too_deep(name)
            stack.append(_Open(isinstance(event, yaml.MappingStartEvent), event.anchor, size, []))
            size += _CHARS_PER_VALUE
        elif isinstance(event, yaml.CollectionEndEvent):
            value = stack.pop().closed()
            anchors[top.anchor] = value, size - top.size_before
            stack[-1].items.append(value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                where = "stands within its own anchor; write a $ref"
                fault = where if any(each.anchor == event.anchor for each in stack) else "has no anchor"
                raise InputError(f"the YAML alias *{str(event.anchor)[:40]} in {name} {fault}")
            value, own = anchors[event.anchor]
            size, aliased = size + own, aliased + own
            if aliased > _MOST_ALIASED_CHARS:
                raise InputError(
                    f"the YAML aliases in {name} expand to more than {_MOST_ALIASED_CHARS // 2**20} MiB"
                )
            top.items.append(value)
    documents = [each for each in stack[0].items if each is not None]
    if len(documents) > 1:
        raise InputError(f"{name} holds {len(documents)} YAML documents; import one at a time")
    return documents[0] if documents else None


def _scalar(event: yaml.ScalarEvent, *, is_key: bool) -> Any:
    text = event.value
    if event.tag in ("!", "tag:yaml.org,2002:str") or (event.style and not event.tag):
        return text
    if is_key:
        return _MERGE if text == "<<" else text
    if text in _WORDS:
        return _WORDS[text]
    return text if (number := numeral_of(text)) is None else number
