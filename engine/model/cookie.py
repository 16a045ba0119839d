"""A cookie as a client keeps it (RFC 6265, section 5.3)."""

from msgspec import Struct


class Cookie(Struct, frozen=True, gc=False):
    name: bytes
    value: bytes
    domain: str
    host_only: bool
    path: bytes
    secure: bool
    expires_at: float  # Unix time; infinite for one that lasts the session
