"""The names under which a run stores what was read of its streams and Server-Timing headers."""

import numpy as np

# Histograms. Their group has the request's span and number; its outcome is not known while a stream goes on.
STREAM = "stream:"
FIRST_EVENT = "stream:first_event"  # by due time
NO_EVENT = "stream:no_event"  # by due time: the age of each stream that we ended before its first event
GAP = "stream:gap"  # by the time of the later event

# A series: `events` came within one tick, the last of them at `at_s`.
EVENT_COUNTS = "stream:events"
EVENT_COUNT = np.dtype([("at_s", "<f8"), ("span", "<u2"), ("request", "<u2"), ("events", "<u4")])

# Histograms, in the request's own group. A sampled reply counts as often as it stands for.
SERVER_TIMING = "server_timing:"  # and the entry's name
TIMED_RESPONSE = "unexplained:response"  # the response time of the replies that had entries
LEAST_UNEXPLAINED = "unexplained:least"  # these two leave out replies with an entry longer than that
MOST_UNEXPLAINED = "unexplained:most"
