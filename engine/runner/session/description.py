"""What is known of a run before its first request."""

from collections.abc import Sequence

from ...load.protocol import Address, Plan
from ...model.run.environment import Environment
from ...model.run.hosts import HostRecord
from ...model.run.run import JourneyRange, RunInfo
from ...model.scenario.naming import default_name, request_names
from ...model.scenario.scenario import Scenario
from ...model.scenario.secrets import without_secrets
from ...model.scenario.syntax.address import is_loopback
from ...version import VERSION


def describe_run(
    scenario: Scenario,
    plan: Plan,
    addresses: Sequence[Address],
    environment: Environment,
    hosts: tuple[HostRecord, ...],
    data_notes: Sequence[str],
) -> RunInfo:
    return RunInfo(
        name=default_name(scenario),
        tags=without_secrets(scenario).tags,
        version=VERSION,
        loop=scenario.load.loop,
        scenario=scenario,
        spans=plan.spans,
        request_names=request_names(scenario),
        journeys=tuple(JourneyRange(each.name, each.steps[0], each.steps[-1]) for each in plan.journeys),
        data_notes=tuple(dict.fromkeys(data_notes)),
        split_header=plan.split_header,
        transport=plan.transport,
        workers=plan.workers,
        hosts=hosts,
        connection_cap=plan.connection_cap,
        addresses=tuple(dict.fromkeys(map(str, addresses))),
        local_target=any(not address.port or is_loopback(address.host) for address in addresses),
        environment=environment,
    )
