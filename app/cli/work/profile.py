"""`loadlens profile`: the functions in which a profiled server spent its time."""

from ....engine.analysis.profile.listing import listing_of
from ....engine.analysis.profile.profile import required_profile
from ....engine.model.units import parse_duration
from ....engine.store.library import Library
from ..terminal.output import print_json, print_note
from ..terminal.show_profile import print_profile


def execute(reference: str, start: str | None, end: str | None, against: str | None, as_json: bool) -> None:
    from_s = None if start is None else parse_duration(start, "--from")
    to_s = None if end is None else parse_duration(end, "--to")
    runs = [Library().find(each) for each in (reference, against) if each is not None]
    profiles = [required_profile(run, from_s, to_s) for run in runs]
    for run in runs:
        if run.info.profiling and run.info.profiling.problem:
            print_note(f"The profile of {run.info.title} is incomplete. {run.info.profiling.problem}")
    if len({profile.profiler for profile in profiles}) > 1:
        print_note("These runs had different profilers, so their times are not like for like.")
    listing = listing_of(*profiles)
    if as_json:
        print_json(listing)
    else:
        print_profile(listing, *(run.info.title for run in runs))
