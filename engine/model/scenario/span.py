"""A load laid out on the run's time axis, which starts at 0 with the warm-up."""

from msgspec import Struct

from .. import limits
from ..units import format_count, format_rate
from .scenario import DEFAULT_DURATION_S, DEFAULT_RATE_PER_S, Arrival, Load, Stage


class Span(Struct, frozen=True, kw_only=True):
    """A stage in time. An open loop has rates; a closed loop has users."""

    name: str
    start_s: float
    end_s: float
    from_per_s: float = 0.0
    to_per_s: float = 0.0
    users: int = 0
    arrival: Arrival = "constant"
    warmup: bool = False


def stages_of(load: Load) -> tuple[Stage, ...]:
    if load.stages:
        return load.stages
    if load.steps:
        return tuple(Stage(rate_per_s=rate) for rate in load.steps)
    if load.ramp or load.concurrency is not None:
        return (Stage(ramp=load.ramp, concurrency=load.concurrency),)
    return (Stage(rate_per_s=DEFAULT_RATE_PER_S if load.rate_per_s is None else load.rate_per_s),)


def duration_of(stage: Stage, load: Load) -> float:
    """Infinite when only a count or the user ends the stage."""
    given = stage.duration_s if stage.duration_s is not None else load.duration_s
    if given is not None:
        return given
    counted = load.requests is not None and not (load.steps or load.stages or load.ramp)
    return float("inf") if counted else DEFAULT_DURATION_S


def lay_out(load: Load) -> tuple[Span, ...]:
    """The warm-up, if any, then each stage. An endless stage ends at the longest run allowed."""
    spans: list[Span] = []
    start_s = load.warmup_s
    for stage in stages_of(load):
        from_per_s, to_per_s = stage.ramp or (stage.rate_per_s or 0.0,) * 2
        end_s = min(round(start_s + duration_of(stage, load), 9), limits.RUN_S)
        spans.append(
            Span(
                name=stage.name or describe_stage(stage),
                start_s=start_s,
                end_s=end_s,
                from_per_s=from_per_s,
                to_per_s=to_per_s,
                users=stage.concurrency or 0,
                arrival=stage.arrival or load.arrival,
            )
        )
        start_s = end_s
    if not load.warmup_s:
        return tuple(spans)
    first = spans[0]
    warmup = Span(
        name="warm-up",
        start_s=0.0,
        end_s=load.warmup_s,
        from_per_s=first.from_per_s,
        to_per_s=first.from_per_s,
        users=first.users,
        arrival=first.arrival,
        warmup=True,
    )
    return (warmup, *spans)


def describe_stage(stage: Stage) -> str:
    if stage.concurrency is not None:
        return "1 user" if stage.concurrency == 1 else f"{stage.concurrency:,} users"
    if stage.ramp:
        return f"{format_count(stage.ramp[0])} → {format_rate(stage.ramp[1])}"
    return format_rate(stage.rate_per_s)


def describe_load(load: Load) -> str:
    """`2,000/s`, `10 users, closed loop`, `3 stages`."""
    stages = stages_of(load)
    text = describe_stage(stages[0]) if len(stages) == 1 else f"{len(stages)} stages"
    return text + (", closed loop" if load.loop == "closed" else "")
