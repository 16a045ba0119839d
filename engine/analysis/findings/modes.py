"""Several peaks of latency, and what the run knows that tells their requests apart."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...model.run.finding import Finding
from ...model.run.records import Group, Outcome
from ...model.units import format_ms, format_seconds, format_share
from ...stats.modes import Peak, merge_close
from ..run.patterns import cache_parts, notable_peaks
from ..run.selection import WHOLE_SAMPLES_S
from ..run.stalls.effects import felt
from ..run.stalls.search import stalls_of
from .drift import is_held_back, not_warmed_up, step_change, trend
from .engine import cpu_contention, engine_stalled
from .examination import Examination
from .hosts import odd_hosts
from .network import DELAYED_ACK_MS, delayed_ack, slow_connects

_CLEAR = 0.75  # of a mode's requests have the trait, and of those with the trait are in the mode
_CLOSEST_NS = 100_000  # peaks this close matter only if a label tells them apart
_LEAST_SAMPLES = 8
_FEW_SPELLS = 4


class Trait(NamedTuple):
    """What the requests of one mode have in common."""

    name: str
    advice: str


_SAID_ELSEWHERE = Trait("", "")
Counts = Sequence[tuple[Group, int, int]]  # each group's requests in a peak, and in all


def multimodal(run: Examination) -> Iterator[Finding]:
    peaks = notable_peaks(run.patterns.peaks, run.patterns.noise_ms)
    labelled_only = len(peaks) < 2
    if labelled_only:
        peaks = merge_close(run.patterns.peaks, lambda _: _CLOSEST_NS)
    peaks = [peak for peak in peaks if not _comes_of_stalls(run, peak)]
    if len(peaks) < 2 or is_held_back(run):
        return
    main = max(peaks, key=lambda peak: peak.share)
    traits = {peak: _labelled(run, peak) for peak in peaks if peak is not main}
    for peak, trait in traits.items():
        traits[peak] = trait or (_SAID_ELSEWHERE if labelled_only else _timed(run, peak, main))
    shown = [peak for peak in peaks if traits.get(peak) is not _SAID_ELSEWHERE]
    if len(shown) < 2:
        return
    known = [trait for peak in shown if (trait := traits.get(peak))]
    traits[main] = _labelled(run, main, like=known[0]) if known else None
    parts = [
        f"{format_share(peak.share)} near {format_ms(peak.center_ns / 1e6)}"
        + (f" ({trait.name})" if (trait := traits[peak]) else "")
        for peak in shown
    ]
    number = {2: "Two", 3: "Three", 4: "Four"}.get(len(shown), len(shown))
    ending = (
        f"; {known[0].advice}."
        if known
        else ". Nothing that this run recorded tells them apart, and an average describes none of them; if a"
        " reply header names the path taken, split by it (--split-header)."
    )
    # The others have a finding of their own, or lie within the machine's noise of one of these.
    among = f" stand out among {count} peaks" if (count := len(run.patterns.peaks)) > len(shown) else ""
    yield Finding("multimodal", "info", f"{number} modes{among}: {', '.join(parts)}{ending}")


def _samples(run: Examination, peak: Peak) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sampled requests, which of them lie in the peak, and which met a stall."""
    rows = run.selected.samples
    response_ns, due_s = rows["done_ns"] - rows["due_ns"], rows["due_ns"] / 1e9
    inside = (response_ns >= peak.low_ns) & (response_ns < peak.high_ns)
    return rows, inside, felt(stalls_of(run.selected.run), due_s, due_s)


def _comes_of_stalls(run: Examination, peak: Peak) -> bool:
    if not stalls_of(run.selected.run):
        return False
    _, inside, held = _samples(run, peak)
    return bool(inside.any() and held[inside].mean() >= _CLEAR)


def _comes_of_hosts(run: Examination, *peaks: Peak) -> bool:
    odd = {each.name for each in found.odd} if (found := odd_hosts(run)) else ()
    theirs = [part.histogram() for part in run.hosts if part.host.name in odd]
    return any(
        sum(each.count_between(peak.low_ns, peak.high_ns) for each in theirs)
        > _CLEAR * run.selected.histogram().count_between(peak.low_ns, peak.high_ns)
        for peak in peaks
    )


def _labelled(run: Examination, peak: Peak, like: Trait | None = None) -> Trait | None:
    """By what every request is counted under. `like` keeps to the kind of another trait."""
    counts = [
        (tally.group, tally.histogram("response").count_between(peak.low_ns, peak.high_ns), tally.count)
        for tally in run.selected.tallies
        if tally.group.outcome != Outcome.CONNECTION_ERROR
    ]
    trait = _separating(run, counts, like)
    if trait or not stalls_of(run.selected.run):
        return trait
    # A stall spreads requests of every kind over the modes, and so hides what the others have in common.
    rows, inside, held = _samples(run, peak)
    if (inside & ~held).sum() < _LEAST_SAMPLES:
        return None
    trait = _separating(run, _by_group(run, rows[~held], inside[~held]), like)
    if trait and held[inside].mean() > 1 - _CLEAR:
        return trait._replace(name=f"{trait.name}, and requests that met a stall")
    return trait


def _by_group(run: Examination, rows: np.ndarray, inside: np.ndarray) -> Counts:
    spans = np.searchsorted([span.start_s * 1e9 for span in run.info.spans[1:]], rows["due_ns"], "right")
    kinds = np.column_stack([spans, *(rows[column] for column in Group._fields[1:])])
    kinds, owners, totals = np.unique(kinds, axis=0, return_inverse=True, return_counts=True)
    return [
        (Group(span, request, Outcome(outcome), status, label), int(within), int(total))
        for (span, request, outcome, status, label), within, total in zip(
            kinds.tolist(), np.bincount(owners.ravel(), inside), totals, strict=True
        )
    ]


def _separating(run: Examination, counts: Counts, like: Trait | None) -> Trait | None:
    for advice, name_of in _labels(run):
        if like and like.advice != advice:
            continue
        inside, total = Counter[str](), Counter[str]()
        for group, within, count in counts:
            name = name_of(group)
            inside[name] += within
            total[name] += count
        names = [name for name, count in inside.most_common() if name and 2 * count > total[name]]
        hits = sum(inside[name] for name in names)
        if 0 < len(names) < len(total) and hits >= _CLEAR * max(inside.total(), sum(total[n] for n in names)):
            more = f" and {len(names) - 3} more" * (len(names) > 3)
            return Trait(", ".join(names[:3]) + more, advice)
    return None


def _labels(run: Examination) -> Sequence[tuple[str, Callable[[Group], str]]]:
    info = run.info
    hits, misses = ({tally.group for tally in part.tallies} for part in cache_parts(run.selected))

    def outcome(group: Group) -> str:
        if group.status and group.outcome != Outcome.CHECK_FAILED:
            return f"status {group.status}"
        return group.outcome.key.replace("_", " ")

    def cache(group: Group) -> str:
        return "cache hits" if group in hits else "cache misses" if group in misses else ""

    def header(group: Group) -> str:
        return f"{info.split_header}: {info.labels[group.label] or 'absent'}" if info.split_header else ""

    return (
        ("read each outcome apart", outcome),
        ("read hits and misses apart", cache),
        ("read each request apart", lambda group: info.request_names[group.request]),
        ("read each value of the header apart", header),
        ("read each stage apart", lambda group: info.spans[group.span].name if info.spans else ""),
    )


def _timed(run: Examination, peak: Peak, main: Peak) -> Trait | None:
    """By where and when the time was spent."""
    slow, fast = sorted((peak, main), key=lambda each: -each.center_ns)
    gap_ns, selected = slow.center_ns - fast.center_ns, run.selected
    if run.found(delayed_ack) and 0.8 * DELAYED_ACK_MS[0] < gap_ns / 1e6 < 1.2 * DELAYED_ACK_MS[1]:
        return _SAID_ELSEWHERE
    slow_count = selected.histogram().count_between(slow.low_ns, slow.high_ns)
    late, waited = (
        selected.histogram(lag).count_between(gap_ns / 2, slow.high_ns) >= _CLEAR * slow_count
        for lag in ("lag_engine", "lag_connection")
    )
    if late and peak is slow:
        if run.found(engine_stalled, cpu_contention):
            return _SAID_ELSEWHERE
        whose = "a host's" if run.info.hosts else "this machine's"
        return Trait("sent late by Loadlens", f"that is {whose} delay, so go by service time")
    if (gap_ns > 0.9e9 and run.found(slow_connects)) or _comes_of_hosts(run, slow, fast):
        return _SAID_ELSEWHERE
    rows, inside, held = _samples(run, peak)
    rows, inside = rows[~held], inside[~held]
    if min(inside.sum(), (~inside).sum()) >= _LEAST_SAMPLES:
        new, changes = rows["connect_ns"] >= 0, int((inside[1:] != inside[:-1]).sum())
        # A slow spell makes an open loop connect anew, so new connections count only if they keep coming.
        if changes > 2 * _FEW_SPELLS and (inside & new).sum() >= _CLEAR * max(inside.sum(), new.sum()):
            return Trait(
                "on a new connection", "keep connections open for longer, or make opening them cheaper"
            )
        # A runs test: requests that are slow by chance would enter and leave the mode far more often.
        if changes <= 0.3 * 2 * inside.sum() * (1 - inside.mean()):
            return _in_stretches(run, rows["due_ns"] / 1e9, inside)
    if waited and peak is slow:
        return Trait("waited for a connection", "go by service time for the server's own part")
    return None


def _in_stretches(run: Examination, due_s: np.ndarray, inside: np.ndarray) -> Trait:
    if run.found(step_change, not_warmed_up, trend):
        return _SAID_ELSEWHERE
    from_s, to_s = np.percentile(due_s[inside], (2, 98))
    if any(
        pause.start_s < to_s and from_s < pause.start_s + 2 * pause.duration_s for pause in run.pauses
    ) and (sum(pause.duration_s for pause in run.pauses) > inside.mean() * run.selected.duration_s / 4):
        return _SAID_ELSEWHERE
    name = "in stretches of time"
    if (
        inside[(due_s >= from_s) & (due_s <= to_s)].mean() > _CLEAR
        and run.selected.duration_s <= WHOLE_SAMPLES_S
    ):
        name = f"in the time from {format_seconds(round(from_s, 1))} to {format_seconds(round(to_s, 1))}"
    return Trait(name, "look at latency over time, and at what else happened then")
