"""Changes the values in a TOML text, and leaves its comments, order and spelling alone."""

from collections.abc import Iterator, MutableMapping, MutableSequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Array, Comment, InlineTable, Item, Null, Table, Whitespace

from .toml_inline import INLINE_KEYS, inline_toml

Data = dict[str, Any]
_ONE_LINE_CHARS = 80  # a longer list gets a line for each item


def edited_toml(text: str, old: Data, new: Data) -> str:
    """`old` is what the text means. Only where `new` differs from it is the text touched.

    So `rate = "2k"` stays as it is while the rate is 2000. Keys match whatever their case and dashes.
    """
    document = tomlkit.parse(text.replace("\r\n", "\n").rstrip("\n") + "\n")
    headings = _lift_headings(document)
    _change_table(document, old, new)
    for table in _tables(document):
        table.trivia.indent = headings.get(id(table), (table, "\n"))[1]
    edited = document.as_string().strip("\n") + "\n"
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _tables(container: Container) -> Iterator[Table]:
    """Those with a header line, from the top down."""
    for _, item in container.body:
        for table in item.body if isinstance(item, AoT) else [item] if isinstance(item, Table) else []:
            if not table.is_super_table():
                yield table
            yield from _tables(table.value)


def _lift_headings(document: Container) -> dict[int, tuple[Table, str]]:
    """Takes out the comment lines right above each header. tomlkit files them under the table before.

    They would part from their table when a key is added above them, or when a neighbour is removed.
    """
    headings = {}
    body = document.body
    above = _before_headers(document)
    # What opens a file is about the whole of it, and must outlast the first table.
    kinds = [Comment, Whitespace] if any(key for key, _ in body[: len(above)]) else []
    for table in _tables(document):
        lines: list[str] = []
        for kind in kinds:
            while above and isinstance(above[-1], kind):
                lines.insert(0, above.pop().as_string())
                body[len(above)] = (None, Null())
        headings[id(table)] = (table, "".join(lines) + table.trivia.indent)
        body, kinds = table.value.body, [Comment, Whitespace]
        above = _before_headers(table.value)
    return headings


def _before_headers(container: Container) -> list[Item]:
    """A dotted key makes a table too, but is one of these lines."""
    lines = takewhile(
        lambda pair: not isinstance(pair[1], Table | AoT) or (pair[0] and pair[0].is_dotted()), container.body
    )
    return [item for _, item in lines]


def _change_table(table: MutableMapping[str, Any], old: Data, new: Data) -> None:
    spelling = {key.strip().lower().replace("-", "_"): key for key in table}
    for key in old | new:
        if _same(old.get(key), new.get(key)):
            continue
        spelled = key if key in table else spelling.get(key, key)
        if spelled in old and spelled != key:  # both are meant, as with variables `N` and `n`
            spelled = key
        emptied = key not in new and key not in INLINE_KEYS and isinstance(old[key], dict)
        if emptied and isinstance(table.get(spelled), Table):
            _change_table(table[spelled], old[key], {})  # its header and comments stay
        elif key not in new:
            table.pop(spelled, None)
        elif key == "json" or (key in INLINE_KEYS and spelled not in table):  # the order of its keys counts
            if isinstance(table.get(spelled), MutableMapping) and not isinstance(table[spelled], InlineTable):
                del table[spelled]
            table[spelled] = tomlkit.value(inline_toml(new[key]))
        elif spelled not in table or not _change(table[spelled], old.get(key), new[key]):
            table[spelled] = _item(new[key], inline=not _takes_headers(table))


def _takes_headers(table: object) -> bool:
    """An inline table does not, nor one that is written as dotted keys."""
    return isinstance(table, Container) or (isinstance(table, Table) and not table.is_super_table())


def _change(item: Any, old: Any, new: Any) -> bool:
    """False if the item has to be replaced whole."""
    if isinstance(item, MutableMapping):
        if isinstance(new, dict):
            _change_table(item, old or {}, new)
            return True
        if isinstance(new, list) and len(new) == len(old or ()) == 1:  # [request] for [[request]]
            return _change(item, old[0], new[0]) if isinstance(new[0], dict) else False
    if isinstance(item, AoT | Array) and isinstance(new, list) and len(item) == len(old or ()):
        _change_list(item, old or [], new)
        return True
    return False


def _change_list(items: MutableSequence[Any], old: list[Any], new: list[Any]) -> None:
    inline = isinstance(items, Array)
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    for tag, old_from, old_to, new_from, new_to in reversed(matcher.get_opcodes()):
        if tag == "equal":
            continue
        pairs = _pairs(old, range(old_from, old_to), new, range(new_from, new_to))
        for before, after in pairs.items():
            if not _change(items[before], old[before], new[after]):
                items[before] = _item(new[after], inline=inline)
        for before in reversed(range(old_from, old_to)):
            if before not in pairs:
                del items[before]
        for after in range(new_from, new_to):
            if after not in pairs.values():
                items.insert(old_from + after - new_from, _item(new[after], inline=inline))


def _pairs(old: list[Any], gone: range, new: list[Any], come: range) -> dict[int, int]:
    """Which old item each new one was edited from: the one with its name or URL, else the one in its place."""

    def identity(item: Any) -> str:
        return str(item.get("name") or item.get("url")) if isinstance(item, dict) else str(item).split(":")[0]

    matcher = SequenceMatcher(None, [identity(old[n]) for n in gone], [identity(new[n]) for n in come], False)
    return {
        before: after
        for _, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        for before, after in zip(gone[old_from:old_to], come[new_from:new_to], strict=False)
    }


def _same(one: Any, other: Any) -> bool:
    return repr(one) == repr(other)  # to Python, true equals 1


def _item(value: Any, *, inline: bool) -> Any:
    value = _with_inline_values(value)
    if inline:
        holder = tomlkit.array()
        holder.append(value)
        return holder.item(0)
    item = tomlkit.item(value)
    return (
        item.multiline(True) if isinstance(item, Array) and len(item.as_string()) > _ONE_LINE_CHARS else item
    )


def _with_inline_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: tomlkit.value(inline_toml(item)) if key in INLINE_KEYS else _with_inline_values(item)
            for key, item in value.items()
        }
    return list(map(_with_inline_values, value)) if isinstance(value, list) else value
