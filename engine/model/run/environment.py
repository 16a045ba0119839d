"""The machine on which a run was made."""

from msgspec import Struct


class Environment(Struct, frozen=True, kw_only=True):
    """`facts` maps a stable key to display text; what could not be read is absent.

    `canaries` maps a key that ends in its unit, such as `empty_loop_ns`, to a timing of the machine.
    """

    host: str = ""
    facts: dict[str, str] = {}
    canaries: dict[str, float] = {}
