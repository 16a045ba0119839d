"""What a run keeps of its set-up: counts and names, and never a value."""

from collections.abc import Sequence

from msgspec import Struct


class SetupRecord(Struct, frozen=True, kw_only=True):
    """One step, before the run and during it."""

    name: str
    requests: int = 0
    failed: int = 0
    captures: tuple[str, ...] = ()
    every_s: float | None = None
    max_ms: float | None = None  # of those that worked
    error: str = ""  # of the first that failed


class SetupFigures(Struct, frozen=True):
    requests: int
    failed: int
    steps: tuple[SetupRecord, ...]

    @classmethod
    def of(cls, steps: Sequence[SetupRecord]) -> "SetupFigures | None":
        requests, failed = sum(step.requests for step in steps), sum(step.failed for step in steps)
        return cls(requests, failed, tuple(steps)) if steps else None

    @property
    def text(self) -> str:
        names = ", ".join(dict.fromkeys(name for step in self.steps for name in step.captures))
        counted = f"{self.requests:,} request{'s' * (self.requests != 1)}, counted apart"
        return counted + f"; {self.failed:,} failed" * bool(self.failed) + f"; captured {names}" * bool(names)
