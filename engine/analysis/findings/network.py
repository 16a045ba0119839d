"""Delays that TCP adds, known by their fixed lengths."""

import math
from collections.abc import Iterator

import numpy as np

from ...model.run.finding import Finding
from ...model.units import format_ms, format_share
from ...stats.histogram import Histogram
from ..run.stalls.extent import SYN_AGAIN_FROM_S
from ..run.streams import streaming_requests
from .examination import Examination

DELAYED_ACK_MS = (38.0, 50.0)  # Linux waits 40 ms, and then for its next timer tick
_SYN_AGAIN_S = np.array([1, 2, 3, 4, 5, 7, 11, 15, 19, 31])  # by doubling, or since Linux 6.5 first evenly
_MOST_SMALL_REPLY_BYTES = 256_000


def slow_connects(run: Examination) -> Iterator[Finding]:
    connects = run.selected.histogram("connect")
    seconds = connects.values_ns / 1e9
    slow = seconds > SYN_AGAIN_FROM_S
    if not slow.any():
        return
    usual_s = 0.0 if slow.all() else float(np.median(seconds[~slow]))
    over_s = seconds[slow, None] - _SYN_AGAIN_S
    on_time = ((over_s > -0.05) & (over_s < 0.1 + 0.04 * _SYN_AGAIN_S + usual_s)).any(axis=1)
    count = int(connects.counts[slow][on_time].sum())
    # Neither the end of a broad distribution, nor a pause of ours, which stretches a connect too.
    if count < 0.7 * _between(connects, 500, math.inf) or any(pause.duration_s > 0.8 for pause in run.pauses):
        return
    shortest, longest = (round(each) for each in seconds[slow][on_time][[0, -1]])
    lengths = f"about {shortest} s" if shortest == longest else f"whole seconds, from {shortest} to {longest}"
    loss = "" if run.info.local_target else ", unless the network loses packets"
    yield Finding(
        "slow_connects",
        "warning" if count >= 0.001 * run.selected.count() else "info",
        f"{count:,} of {connects.count:,} connects took {lengths}, which is TCP sending a dropped SYN again."
        f" That points to a full listen backlog{loss}; raise the server's backlog, or keep connections alive.",
    )


def delayed_ack(run: Examination) -> Iterator[Finding]:
    streams = streaming_requests(run.selected.run)  # they pause by design
    selected, (low_ms, high_ms) = (
        run.selected.where(lambda group: group.request not in streams),
        DELAYED_ACK_MS,
    )
    transfer = selected.histogram("transfer")
    count = _between(transfer, low_ms, high_ms)
    # A peak, not a stretch of a broad distribution.
    beside = _between(transfer, low_ms / 2, low_ms) + _between(transfer, high_ms, 2 * high_ms)
    if count < max(10, 0.02 * transfer.count, 4 * beside):
        return
    # A round trip or a large body takes its time for other reasons.
    received = sum(tally.bytes_received for tally in selected.tallies)
    far = (selected.histogram("connect").min or 0) > low_ms / 4 * 1e6
    if far or received > _MOST_SMALL_REPLY_BYTES * transfer.count:
        return
    center_ms = (
        transfer.percentile(100 * (_between(transfer, 0, low_ms) + count / 2) / transfer.count) or 0
    ) / 1e6
    yield Finding(
        "delayed_ack",
        "warning",
        f"{format_share(count / transfer.count)} of replies paused for about {format_ms(center_ms)} between their"
        " first and last byte. That is typical of Nagle's algorithm waiting for a delayed ACK; have the server"
        " set TCP_NODELAY, or write head and body at once.",
    )


def _between(histogram: Histogram, low_ms: float, high_ms: float) -> int:
    return histogram.count_between(low_ms * 1e6, high_ms * 1e6)
