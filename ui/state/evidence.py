"""Where on the Run page each finding can be seen."""

from typing import NamedTuple


class Exhibit(NamedTuple):
    """`card` is a plot's name or "details", and `view` the name of one of its views or tables."""

    card: str
    view: str
    about: str
    otherwise: str = ""  # the table to show if the run lacks that one


_OVER_TIME = Exhibit("latency", "Lines", "Show latency over time")
_CPU = Exhibit("machine", "CPU", "Show the use of CPU")
_LAG = Exhibit("machine", "Send lag", "Show how late requests left")
_IN_FLIGHT = Exhibit("machine", "In flight", "Show the requests in flight, and the connections")
_TIMINGS = Exhibit("details", "Timings", "Show the time of each phase")
_CAUSES = Exhibit("details", "Error causes", "Show the failures", "Outcomes")
_OUTCOMES = Exhibit("details", "Outcomes", "Show the outcomes and statuses")

# By a finding's code. Those about the set-up and the files have nothing to show.
EVIDENCE: dict[str, Exhibit] = {
    "stalls": Exhibit("latency", "Lines", "Select a typical stall"),
    "step_change": _OVER_TIME,
    "not_warmed_up": _OVER_TIME,
    "trend": Exhibit("latency", "Samples", "Show single requests, and the line through them"),
    "engine_stalled": Exhibit("latency", "Lines", "Show when the engine stood still"),
    "coordinated_omission": Exhibit("throughput", "Requests", "Show how sending fell off"),
    "multimodal": Exhibit("histogram", "", "Show the modes"),
    "few_samples": Exhibit("percentiles", "Response", "Show the tail, dotted where it rests on few requests"),
    "hit_ratio_uncertain": Exhibit("hit_ratio", "", "Show the hit ratio"),
    "engine_saturated": _CPU,
    "cpu_contention": _LAG,
    "host_differs": Exhibit("details", "Hosts", "Show the figures of each host"),
    "watch_lost": _CPU,
    "server_saturated": _IN_FLIGHT,
    "connections_exhausted": _IN_FLIGHT,
    "local_limit": _IN_FLIGHT,
    "slow_connects": _TIMINGS,
    "delayed_ack": _TIMINGS,
    "errors": _CAUSES,
    "redirected": _OUTCOMES,
    "lost_requests": _OUTCOMES,
    "requirement": Exhibit("details", "Requirements", "Show what was required, and measured"),
    "setup_failed": Exhibit("details", "Set-up", "Show the set-up's requests"),
}
