"""What each demo shows, in sentences that quote its runs. Nothing is claimed that was not measured."""

from collections.abc import Callable, Sequence

import numpy as np

from ..model.run.records import TICK_S
from ..model.run.run import Run
from ..model.scenario.scenario import Value
from ..model.units import NO_DATA, format_bytes, format_ms, format_rate, format_share
from .compare.comparison import compare
from .compare.ranking import variant_groups
from .compare.verdicts import MetricChange, describe_change, format_change
from .findings.examination import Examination
from .findings.stalls import standout_of
from .plots.flames import place_of
from .run.selection import select
from .run.stalls.effects import activity
from .run.stalls.stall import describe_stalls
from .summary import Summary, summarize, summary_from

Trials = list[Run]
UNFINISHED = "The demo did not finish, or some of its runs are not here, so it draws no conclusion."


def explain(name: str, runs: Sequence[Run]) -> list[str]:
    """A few short paragraphs, or one that says why there are none."""
    variants, story = _STORIES[name]
    groups = variant_groups([run for run in runs if run.info.status == "complete"])
    return story(*groups) if len(groups) == variants else [UNFINISHED]


def _setting(trials: Trials, key: str) -> Value:
    scenario = trials[0].info.scenario
    return scenario.vars.get(key, NO_DATA) if scenario else NO_DATA


def _times(larger: float | None, smaller: float | None) -> str:
    if not larger or not smaller:
        return NO_DATA
    return f"{larger / smaller:,.{0 if larger / smaller >= 10 else 1}f}×"


def _rate(summary: Summary) -> str:
    return format_rate(summary.rate.completed)


def _omission(closed_trials: Trials, open_trials: Trials) -> list[str]:
    closed, opened = summarize(closed_trials[0]).response_ms, summarize(open_trials[0]).response_ms
    return [
        f"The closed loop took {closed.count} samples and reports a p90 of {format_ms(closed.p90)}. While it "
        f"waited {format_ms(closed.max)} for one slow reply, it sent nothing else.",
        f"The open loop kept to its schedule, as independent users would. It took {opened.count} samples of "
        f"the same server, with a p90 of {format_ms(opened.p90)}: {_times(opened.p90, closed.p90)} the closed loop's.",
        "The requests that a closed loop never sends are the ones that would have been slow.",
    ]


def _stall(closed_trials: Trials, open_trials: Trials) -> list[str]:
    closed, opened = summarize(closed_trials[0]).response_ms, summarize(open_trials[0]).response_ms
    return [
        f"The server freezes for {_setting(open_trials, 'freeze_ms')} ms in every {_setting(open_trials, 'period_s')} s. "
        f"The closed loop meets each freeze with one request, so its p99 is {format_ms(closed.p99)} and only "
        f"its maximum, {format_ms(closed.max)}, gives the freeze away.",
        f"The open loop counts everyone who arrived meanwhile: p90 is {format_ms(opened.p90)} and p99 is "
        f"{format_ms(opened.p99)}.",
    ]


def _stall_hunt(before_trials: Trials, fixed_trials: Trials) -> list[str]:
    run, examined = before_trials[0], Examination(select(before_trials[0]))
    before, fixed = summary_from(examined), summarize(fixed_trials[0])
    story = f"The shop's median is {format_ms(before.response_ms.p50)} and its p99 {format_ms(before.response_ms.p99)}."
    if not before.stalls:
        return [f"{story} No stall was found, so there is nothing to fix. Let the call block for longer."]
    if found := standout_of(examined):
        cause = (
            f"The profile of just those times shows it in {found.function.name} "
            f"({place_of(found.function, found.line)}) for {min(found.threads, 1):.0%} of them."
        )
    else:
        problem = run.info.profiling and run.info.profiling.problem
        cause = (
            f"{f'There is no profile to show where. {problem}' if problem else 'No function stands out in the profile.'}"
            " In its source, download_prices makes a blocking call."
        )
    doing = activity(examined.selected, examined.stalls)
    waited = " It used no CPU meanwhile, so it was waiting for something." * (doing == "waiting")
    change = compare(before_trials, fixed_trials).metrics["p99"]
    left = f"It paused for {describe_stalls(fixed.stalls)}" if fixed.stalls else "No stall is left"
    return [
        f"{story} It paused for {describe_stalls(before.stalls)}.{waited}",
        cause,
        f"The fixed shop awaits the download in the background. {left}, and p99 is {format_ms(fixed.response_ms.p99)}: "
        f"{describe_change('p99', change.ratio)}, with the verdict “{change.verdict}”.",
    ]


def _caching(*groups: Trials) -> list[str]:
    one, many, cold, warm = (summarize(trials[0]) for trials in groups)
    misses = ""
    if cache := cold.cache:
        misses = f" Its {cache.miss_ms.count} misses, and the requests queued behind them, form the tail."
    return [
        f"One thread does all the work. One user gets {_rate(one)} at a mean of {format_ms(one.response_ms.mean)}. "
        f"More users get {_rate(many)} at {format_ms(many.response_ms.mean)}: "
        f"{_times(many.rate.completed, one.rate.completed)} the throughput for "
        f"{_times(many.response_ms.mean, one.response_ms.mean)} the wait.",
        f"A cold cache gives {_rate(cold)}, with a median of {format_ms(cold.response_ms.p50)} but a p99 of "
        f"{format_ms(cold.response_ms.p99)}.{misses}",
        f"Warm, it gives {_rate(warm)}, {_times(warm.rate.completed, many.rate.completed)} the uncached "
        f"throughput, and p99 is {format_ms(warm.response_ms.p99)}.",
    ]


def miss_shares(run: Run) -> list[float | None]:
    """In each third of the run."""
    ticks = run.data.series("ticks")[: round((run.info.end_s or 0) / TICK_S)]
    counts = [(int(third["misses"].sum()), int(third["hits"].sum())) for third in np.array_split(ticks, 3)]
    return [misses / (misses + hits) if misses + hits else None for misses, hits in counts]


def _cache_proxy(*groups: Trials) -> list[str]:
    origin, cached, falling = (summarize(trials[0]) for trials in groups)
    story = [
        f"The origin alone serves {_rate(origin)} with a median of {format_ms(origin.response_ms.p50)}. Behind a "
        f"cache it serves {_rate(cached)} at {format_ms(cached.response_ms.p50)}: "
        f"{_times(cached.rate.completed, origin.rate.completed)} the throughput."
    ]
    if cache := falling.cache:
        _, middle, last = miss_shares(groups[2][0])
        story += [
            f"In the last run, hits take {format_ms(cache.hit_ms.p50)} and misses {format_ms(cache.miss_ms.p50)}. "
            f"The mean, {format_ms(falling.response_ms.mean)}, describes neither.",
            f"Its pages are edited more and more often: {format_share(middle)} of requests missed in the middle "
            f"third, and {format_share(last)} in the last.",
        ]
    return story


def _twins(*groups: Trials) -> list[str]:
    first, second = (summarize(trials[0]) for trials in groups)
    a, b = first.response_ms, second.response_ms

    def peaks(summary: Summary) -> str:
        return " and ".join(format_ms(mode.center_ms) for mode in summary.modes) or "no clear place"

    if len(first.modes) > len(second.modes):
        moral = "Two peaks mean two paths through a server, and only the histogram shows them."
    else:
        moral = "The first has two peaks 5 ms apart, which a short run or a busy machine blurs: try again."
    return [
        f"The means are {format_ms(a.mean)} and {format_ms(b.mean)}, the medians {format_ms(a.p50)} and "
        f"{format_ms(b.p50)}, the deviations {format_ms(a.stdev)} and {format_ms(b.stdev)}.",
        f"The first server's replies gather at {peaks(first)}, and the second's at {peaks(second)}. {moral}",
    ]


def _trend(trials: Trials) -> list[str]:
    summary = summarize(trials[0])
    response, trend = summary.response_ms, summary.trend
    story = [
        f"The histogram has a median of {format_ms(response.p50)} and a p99 of {format_ms(response.p99)}. It knows nothing of time."
    ]
    if not trend:
        return [*story, "The run was too short to fit a line through."]
    return [
        *story,
        f"A line through latency over time starts at {format_ms(trend.intercept_ms)} and has a slope of "
        f"{trend.slope_ms_per_s:.2f} ms per second. The server was set to {_setting(trials, 'slope_ms_per_s')}. "
        f"At that pace, ten minutes would end at {format_ms(trend.intercept_ms + 600 * trend.slope_ms_per_s)}.",
    ]


def _blocking(*groups: Trials) -> list[str]:
    summaries = [summarize(trials[0]) for trials in groups]

    def sweep(three: list[Summary]) -> str:
        p95 = three[2].response_ms.p95
        outcome = "meets" if p95 is not None and p95 < 1000 else "breaks"
        rates = f"1, 10 and 100 users get {_rate(three[0])}, {_rate(three[1])} and {_rate(three[2])}"
        return f"{rates}. With 100, p95 is {format_ms(p95)}, which {outcome} a limit of 1 s."

    return [
        f"Each request waits {_setting(groups[0], 'wait_ms')} ms and holds one of {_setting(groups[0], 'threads')} "
        f"threads meanwhile. {sweep(summaries[:3])}",
        f"Awaited, the same wait holds no thread. {sweep(summaries[3:])}",
    ]


def _compression(*groups: Trials) -> list[str]:
    plain, gzip, brotli, zstd, cached = (summarize(trials[0]) for trials in groups)

    def cost(summary: Summary) -> str:
        return f"{_rate(summary)} at {format_bytes(summary.bytes.per_reply)}"

    return [
        f"Uncompressed, the server sends {cost(plain)} a reply. Compressing each reply at level "
        f"{_setting(groups[0], 'level')}, gzip gives {cost(gzip)}, Brotli {cost(brotli)} and zstd {cost(zstd)}.",
        f"Compressed once and cached, Brotli gives {cost(cached)}: "
        f"{_times(cached.rate.completed, brotli.rate.completed)} the throughput for the same bytes.",
    ]


def peak_per_s(run: Run) -> float | None:
    """The most `ok` replies in any one second."""
    ok = run.data.series("ticks")["ok"]
    return float(np.convolve(ok, np.ones(round(1 / TICK_S))).max()) if len(ok) else None


def _engine_limit(slow: Trials, fast: Trials) -> list[str]:
    def outcome(run: Run) -> str:
        limit = {
            None: "and nothing gave out",
            "engine": "where Loadlens reports that its own engine was the limit",
            "server": "where the server was the limit",
            "connections": "where our connections were all waiting for the server",
            "machine": "where this machine ran out of descriptors or ports",
        }[summarize(run).limited_by]
        return f"peaks at {format_rate(peak_per_s(run))}, {limit}."

    return [
        f"On the aiohttp transport the ramp {outcome(slow[0])}",
        f"On the fast transport, against the same server, it {outcome(fast[0])} That is "
        f"{_times(peak_per_s(fast[0]), peak_per_s(slow[0]))} as far.",
        "A tool that does not watch itself would report the first figure as the server's.",
    ]


def _noise(before: Trials, unchanged: Trials, slower: Trials) -> list[str]:
    chance, real = compare(before, unchanged), compare(before, slower)

    def verdict(change: MetricChange) -> str:
        interval = f"{format_change(change.low)} to {format_change(change.high)}"
        return f"p50 is {describe_change('p50', change.ratio)} ({interval}), and the verdict is “{change.verdict}”."

    story = [
        f"Against more trials of the unchanged server, {verdict(chance.metrics['p50'])}",
        f"With the server made {_setting(slower, 'slowdown_percent')}% slower, {verdict(real.metrics['p50'])}",
    ]
    spreads = chance.noise[0].metrics
    if len(before) > 1 and "p50" in spreads and "p99" in spreads:
        noise = f"{format_share(spreads['p50'].noise)} in p50 and {format_share(spreads['p99'].noise)} in p99"
        story.insert(0, f"With nothing changed, {len(before)} trials ranged over {noise}.")
    return story


_STORIES: dict[str, tuple[int, Callable[..., list[str]]]] = {
    "find-the-stall": (2, _stall_hunt),
    "coordinated-omission": (2, _omission),
    "stall": (2, _stall),
    "caching": (4, _caching),
    "cache-proxy": (3, _cache_proxy),
    "same-statistics": (2, _twins),
    "hidden-trend": (1, _trend),
    "blocking-vs-async": (6, _blocking),
    "compression": (5, _compression),
    "engine-limit": (2, _engine_limit),
    "noise": (3, _noise),
}
