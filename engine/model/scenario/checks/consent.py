"""What a scenario from elsewhere needs consent for, as for a command: running code on other machines, and a profile."""

from collections.abc import Collection

from msgspec.structs import replace

from ...errors import InputError
from ...plain_text import spelled_out
from ..scenario import Engine, Scenario
from ..variants import apply_variant, variants_of
from .machines import MACHINE_KEYS

WHAT_IT_DOES = (
    "A profile reads the memory of the server's processes. For Node.js it opens the inspector until the run ends: "
    "a loopback port through which any program on this machine can run code in the server."
)


def machines_of(scenario: Scenario, typed: Collection[str] = ()) -> list[str]:
    """What any of its runs would do on other machines, a line each, for the user to accept.

    `typed` are keys that the user has just given, in place of the scenario's own.
    """
    unset = {key: getattr(Engine(), key) for key in MACHINE_KEYS if key in typed}
    scenario = replace(scenario, engine=replace(scenario.engine, **unset))
    lines = []
    for variant in variants_of(scenario) or (None,):
        engine = apply_variant(scenario, variant).engine
        lines += [f"send load from {host}, over SSH" for host in engine.ssh]
        lines += [f"send load from the Dask cluster at {engine.cluster}"] if engine.cluster else []
        lines += [f"watch the server on {engine.watch_on}, over SSH"] if engine.watch_on else []
        lines += [f"run over SSH: {engine.remote_command}"] if engine.remote_command else []
    # A line break or an escape code could hide part of a line from its reader.
    return list(map(spelled_out, dict.fromkeys(lines)))


def refuse_machines(scenario: Scenario, typed: Collection[str], consent: str) -> None:
    """`consent` is how the user would give it."""
    if lines := machines_of(scenario, typed):
        listed = "".join(f"\n  {line}" for line in lines)
        raise InputError(
            f"this scenario runs Loadlens on other machines. To let it, {consent}:{listed}", "engine"
        )


def asks_for_profile(scenario: Scenario) -> bool:
    return any(
        apply_variant(scenario, variant).engine.profile for variant in variants_of(scenario) or (None,)
    )


def refuse_profile(scenario: Scenario, consent: str) -> None:
    """`consent` is how the user would give it."""
    if asks_for_profile(scenario):
        raise InputError(
            f"this scenario profiles the server. {WHAT_IT_DOES} To let it, {consent}", "engine.profile"
        )
