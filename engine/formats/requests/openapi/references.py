"""Follows `$ref` within one description. No other file or address is ever opened."""

from functools import cached_property
from typing import Any
from urllib.parse import unquote

from ....model.errors import InputError
from ..documents import Node, node_of
from ..listing import one_line

_MOST_HOPS = 50


class References:
    def __init__(self, document: Node) -> None:
        self._document = document

    def followed(self, value: Any) -> Node:
        """Keys beside a `$ref` win over those that it leads to."""
        node, beside = node_of(value), {}
        for _ in range(_MOST_HOPS):
            if not isinstance(reference := node.get("$ref"), str):
                return node | beside if beside else node
            beside = {key: item for key, item in node.items() if key != "$ref"} | beside
            node = self.target(reference)
        raise InputError("its references go round in a circle")

    def target(self, reference: str) -> Node:
        shown = one_line(reference)
        if reference in self._named:
            return self._named[reference]
        if not reference.startswith("#"):
            raise InputError(f"it refers to {shown}, and only references inside the file are followed")
        first, *steps = unquote(reference[1:]).split("/")
        found: Any = None if first else self._document
        for step in steps:
            if isinstance(found, list):
                found = found[int(step)] if step[:9].isdecimal() and int(step[:9]) < len(found) else None
            else:
                found = node_of(found).get(step.replace("~1", "/").replace("~0", "~"))
        if found is None:
            raise InputError(f"it refers to {shown}, which the file lacks, perhaps as it is cut short")
        return node_of(found)

    @cached_property
    def _named(self) -> dict[str, Node]:
        """In 3.1 a schema can name itself."""
        schemas = map(node_of, node_of(node_of(self._document.get("components")).get("schemas")).values())
        return {
            mark + schema[key]: schema
            for schema in schemas
            for key, mark in (("$id", ""), ("$anchor", "#"))
            if isinstance(schema.get(key), str)
        }
