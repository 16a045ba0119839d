"""Moves the start that whole URLs share into `base_url`, so that one edit sends them all elsewhere."""

import re
from itertools import takewhile

from .field_text import Typed
from .items import Item, ItemTree


def shared_base(tree: ItemTree) -> tuple[str, list[Item]]:
    """The base URL, or the one that there could be, and the items that spell it out."""
    urls = {item: (item.table.get("url") or "").strip() for item in tree if item.is_sent}
    whole = {item: url for item, url in urls.items() if re.match(r"[^/?#]", url)}
    base = (tree.defaults.table.get("base_url") or "").strip().rstrip("/")
    if not base and whole:
        # Less the last part of each path, and all from a query or a request's own template on.
        folders = (re.split(r"[?#]|\{\{(?!var|env|secret)", url)[0].split("/")[:-1] for url in whole.values())
        same = takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))
        base = "/".join(parts[0] for parts in same)
    if not re.search(r"[^/:]$", base):  # nothing, or only a scheme
        return "", []
    return base, [item for item, url in whole.items() if url.startswith(f"{base}/")]


def use_shared_base(tree: ItemTree) -> None:
    base, items = shared_base(tree)
    tree.note("Shortened the URLs", (tree.defaults, "base_url"), *((item, "url") for item in items))
    tree.defaults.table["base_url"] = Typed(base)
    for item in items:
        item.table["url"] = Typed(item.table["url"].strip().removeprefix(base))
