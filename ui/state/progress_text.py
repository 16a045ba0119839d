"""A job's progress in a few words."""

from typing import TYPE_CHECKING

from ...engine.model.units import format_seconds

if TYPE_CHECKING:
    from ...engine.runner.session.progress import RunProgress


def describe_progress(progress: "RunProgress", warmup_s: float) -> str:
    """Counts the measured time, as the form does."""
    if progress.phase == "reading":
        return "Reading data…"
    if progress.phase == "starting":
        return "Starting…"
    if progress.phase == "done":
        return "Saving…"
    if progress.phase == "draining":
        thinking = f", {progress.thinking:,} thinking" if progress.thinking else ""
        return f"Draining: {progress.pending:,} pending{thinking}"
    if progress.phase == "warm-up":
        return f"Warm-up {int(progress.elapsed_s)} / {format_seconds(warmup_s)}"
    elapsed = format_seconds(int(progress.elapsed_s - warmup_s))
    if progress.total_s is None:
        return elapsed
    total_s = progress.total_s - warmup_s
    return f"{elapsed.removesuffix(' s') if total_s < 100 else elapsed} / {format_seconds(total_s)}"
