"""Results as the JSON that scripts read."""

import json

import msgspec


def json_bytes(value: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(value))
    except UnicodeEncodeError:  # a path that is not UTF-8 can only be written with escapes
        return json.dumps(msgspec.to_builtins(value), indent=2).encode()
