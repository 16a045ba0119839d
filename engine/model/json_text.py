"""Results as the JSON that scripts read."""

import json
import re

import msgspec


def json_bytes(value: object) -> bytes:
    try:
        return escaping_controls(msgspec.json.format(msgspec.json.encode(value)))
    except UnicodeEncodeError:  # a path that is not UTF-8 can only be written with escapes
        return escaping_controls(json.dumps(msgspec.to_builtins(value), indent=2).encode())


def escaping_controls(encoded: bytes) -> bytes:
    """JSON lets DEL and U+0080 to U+009F stand as they are, and a terminal would obey them."""
    return re.sub(rb"\x7f|\xc2[\x80-\x9f]", lambda found: b"\\u%04x" % found[0][-1], encoded)
