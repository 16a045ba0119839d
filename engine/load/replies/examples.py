"""One reply of each kind of failure, as text. The parent takes the secrets out."""

import re
from contextlib import suppress

from ...model import limits
from ...model.secrecy.names import is_secret_name
from .reply import Reply
from .reply_body import decoded

# Those that say why a request failed.
_TELLING = (b"content-type", b"location", b"www-authenticate", b"allow", b"retry-after")
_CHARSET = re.compile(rb'charset\s*=\s*"?([\w.:-]{1,40})', re.IGNORECASE)
_MOST_SECRETS = 200
_TEXT_BYTES = 8 * limits.EXAMPLE_BODY_CHARS  # more than is kept, so that a secret at the cut is seen whole


def text_of_body(reply: Reply | None, start: bytes) -> str:
    data = (decoded(reply, start) if reply else start)[:_TEXT_BYTES]
    if reply and (charset := _CHARSET.search(b"".join(reply.header(b"content-type")))):
        with suppress(LookupError, ValueError):
            data = data.decode(charset[1].decode(), "replace").encode(errors="replace")
    return data.decode("utf-8-sig", "replace")


def telling_headers(reply: Reply) -> dict[str, str]:
    found = {name: b", ".join(reply.header(name))[:_TEXT_BYTES] for name in _TELLING}
    return {name.decode(): value.decode(errors="replace") for name, value in found.items() if value}


def secrets_in_headers(reply: Reply) -> list[str]:
    """What the server has just made, such as a session's cookie, and may repeat in the body."""
    values = [line.partition(b";")[0].partition(b"=")[2] for line in reply.cookies_set()]
    values += (
        value
        for name, value in reply.fields()
        if name.lower() != b"set-cookie" and is_secret_name(name.decode(errors="replace"))
    )
    return [value.strip(b'" ').decode(errors="replace") for value in values if len(value) >= 8][
        :_MOST_SECRETS
    ]
