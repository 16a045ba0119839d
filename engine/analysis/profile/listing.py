"""A profile as `loadlens profile` prints it."""

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from .difference import FunctionChange, PerRequest, ProfileDifference
from .profile import FunctionTime, Profile


class ListedFunction(Struct, frozen=True, kw_only=True):
    """The `baseline_` figures are there only against another run. `baseline_share` is its `self_share`."""

    name: str
    file: str | None
    line: int | None
    user_code: bool
    self_share: float
    total_share: float
    self_ms_per_request: float | None
    total_ms_per_request: float | None
    baseline_share: float | UnsetType = UNSET
    baseline_total_share: float | UnsetType = UNSET
    baseline_self_ms_per_request: float | UnsetType | None = UNSET
    baseline_total_ms_per_request: float | UnsetType | None = UNSET


class ProfileListing(Struct, frozen=True, kw_only=True):
    """`idle_share` is of all samples, and None where the profiler sees no waits."""

    profiler: str
    window_s: tuple[float, float]
    samples: int
    idle_share: float | None
    functions: list[ListedFunction]
    baseline_samples: int | UnsetType = UNSET


def listing_of(profile: Profile, baseline: Profile | None = None) -> ProfileListing:
    """Largest first: by the time in the function itself, and then by that in the baseline."""
    if baseline:
        changes = {each.function: each for each in ProfileDifference(profile, baseline).functions}
        present = [changes.pop(each.function) for each in profile.functions]
        functions = [_compared(each, profile, baseline) for each in (*present, *changes.values())]
        functions.sort(
            key=lambda each: (-each.self_share, -(each.baseline_share or 0) * (not each.self_share))
        )
    else:
        functions = [_listed(each, each, profile) for each in profile.functions]
    seen_s = profile.busy_s + profile.idle_s
    return ProfileListing(
        profiler=profile.profiler,
        window_s=(profile.windows_s[0][0], profile.windows_s[-1][1]),
        samples=profile.samples,
        idle_share=round(profile.idle_s / seen_s, 6) if seen_s and profile.sees_waits else None,
        functions=functions,
        baseline_samples=baseline.samples if baseline else UNSET,
    )


def _listed(
    named: FunctionTime | FunctionChange, time: FunctionTime | None, profile: Profile
) -> ListedFunction:
    name, file, own = named.function
    self_ms, total_ms = (
        round(1000 * each / profile.requests, 6) if profile.requests >= 1 else None
        for each in ((time.self_s, time.total_s) if time else PerRequest())
    )
    return ListedFunction(
        name=name,
        file=file or None,
        line=named.line or None,
        user_code=own,
        self_share=round(time.self_share, 6) if time else 0.0,
        total_share=round(time.total_share, 6) if time else 0.0,
        self_ms_per_request=self_ms,
        total_ms_per_request=total_ms,
    )


def _compared(change: FunctionChange, profile: Profile, baseline: Profile) -> ListedFunction:
    before = _listed(change, change.baseline_time, baseline)
    return replace(
        _listed(change, change.time, profile),
        baseline_share=before.self_share,
        baseline_total_share=before.total_share,
        baseline_self_ms_per_request=before.self_ms_per_request,
        baseline_total_ms_per_request=before.total_ms_per_request,
    )
