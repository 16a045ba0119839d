"""A profile reads the server's memory, so a scenario from elsewhere needs consent for it, as for a command."""

from ..errors import InputError
from .scenario import Scenario
from .variants import apply_variant, variants_of

WHAT_IT_DOES = (
    "A profile reads the memory of the server's processes. For Node.js it opens the inspector until the run ends: "
    "a loopback port through which any program on this machine can run code in the server."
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
