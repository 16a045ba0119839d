"""`loadlens doctor`."""

from contextlib import nullcontext

from rich.text import Text

from ....engine.host.audit import Check, audit_machine
from ....engine.host.canaries import CANARIES, full_canaries
from ....engine.host.environment import machine_facts
from ....engine.host.profiling_rights import profiler_checks
from ....engine.host.system_files import SystemFiles
from ....engine.runner.batches.ceiling import measure_ceiling
from ....engine.store.library import home_folder
from ..terminal.output import console, messages, print_json
from ..terminal.tables import print_facts

_STYLES = {"ok": "green", "warn": "yellow", "unknown": "dim"}


def execute(as_json: bool) -> None:
    with messages.status("Examining this machine…") if messages.is_terminal else nullcontext():
        facts, checks = machine_facts(SystemFiles()), audit_machine()
        canaries = full_canaries(home_folder() if home_folder().is_dir() else None)
        ceiling, profilers = measure_ceiling(), profiler_checks()
    if as_json:
        print_json(
            {
                "facts": facts,
                "checks": checks,
                "canaries": canaries,
                "ceiling": ceiling,
                "profilers": profilers,
            }
        )
        return
    console.print("Machine", style="bold")
    print_facts((key, facts.get(key, "unknown")) for key in ("system", "cpu", "cores", "memory", "python"))
    console.print("\nSources of noise", style="bold")
    print_facts((Text(check.state, _STYLES[check.state]), _describe(check)) for check in checks)
    console.print("\nProfilers", style="bold")
    print_facts((Text(check.state, _STYLES[check.state]), _describe(check)) for check in profilers)
    console.print("\nCanaries", style="bold")
    print_facts(
        (canary.label, f"{canaries[key]:,.1f} {canary.unit}" if key in canaries else "unknown")
        for key, canary in CANARIES.items()
    )
    console.print("\nEngine", style="bold")
    console.print(ceiling.sentence)


def _describe(check: Check) -> str:
    heading = check.title if check.state == "unknown" else f"{check.title}: {check.reading}"
    return "\n".join(filter(None, (heading, check.advice, check.fix and f"$ {check.fix}")))
