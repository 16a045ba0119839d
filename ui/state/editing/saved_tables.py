"""A draft's tables as window.json keeps them: as typed, and without secrets."""

from collections.abc import Sequence
from copy import deepcopy

import msgspec

from ....engine.model.errors import InputError
from ....engine.model.scenario.tables import Table, from_data
from ..fields import FIELDS
from .field_text import Typed, field_key, text_of
from .typed_secrets import without_typed_secrets


class SavedTable(msgspec.Struct, omit_defaults=True):
    typed: dict[str, str] = {}
    untouched: Table = {}


def saved_tables(tables: Sequence[tuple[str, Table]]) -> list[SavedTable]:
    """Takes each table with its section. All at once, as a secret in one may stand again in another."""
    saved = [SavedTable() for _ in tables]
    values = [
        (into, name, key, value)
        for into, (section, table) in zip(saved, tables, strict=True)
        for name, value in table.items()
        if value is not None and (key := field_key(section, name)) in FIELDS
    ]
    texts = [(key, text_of(value, FIELDS[key])) for _, _, key, value in values]
    for (into, name, _, value), (_, text), safe in zip(
        values, texts, without_typed_secrets(texts), strict=True
    ):
        safe = safe.encode(errors="replace").decode()  # a file's name need not be UTF-8, as JSON must
        if isinstance(value, Typed) or safe != text:
            into.typed[name] = safe
        else:
            into.untouched[name] = value
    return saved


def restored_table(saved: SavedTable, section: str) -> Table:
    """Raises InputError if it is damaged."""
    for name in (*saved.typed, *saved.untouched):
        field = FIELDS.get(key := field_key(section, name))
        if not field or (field.kind == "flag" and name in saved.typed):
            raise InputError("the remembered form has no such field", key)
    from_data({"request": [{"url": ""}]} | _in_place(saved.untouched, section))  # checks their types
    return deepcopy(saved.untouched) | {name: Typed(text) for name, text in saved.typed.items()}


def _in_place(table: Table, section: str) -> Table:
    if section in ("setup", "request", "step"):
        listed = [{"url": ""} | table]
        return {"journey": [{"step": listed}]} if section == "step" else {section: listed}
    return {section: [table] if section == "journey" else table} if section else table
