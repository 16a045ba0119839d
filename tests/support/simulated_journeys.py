"""Journeys against a simulated server, through the real recorder. They are the same on any machine."""

import heapq

import numpy as np

from loadlens.engine.model.run.records import ENDED_JOURNEY, Outcome
from loadlens.engine.model.run.run import JourneyRange, RunInfo
from loadlens.engine.model.scenario.naming import request_names
from loadlens.engine.model.scenario.schedule import Schedule
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.model.scenario.tables import from_data
from support.simulated import recorded, rows_of


def simulate_journeys(steps, load, *, slots=10_000, cap=10_000, fails=lambda step, index: False, **info):
    """The journey `buy`. Each step is its name, its thinking, and its work, which takes the time when it starts."""
    tables = [{"name": name, "url": "http://127.0.0.1:9/", "think": think_s} for name, think_s, _ in steps]
    scenario = from_data(
        {"journey": [{"name": "buy", "step": tables}], "load": load, "require": info.pop("require", [])}
    )
    spans, users = lay_out(scenario.load), scenario.load.concurrency
    schedule = None if users else Schedule(spans, scenario.load.seed)
    arrivals_s = (schedule.due_ns(np.arange(schedule.total)) / 1e9).tolist() if schedule else [0.0] * users
    due = [(due_s, 0, index, due_s) for index, due_s in enumerate(arrivals_s)]
    slots_s, connections_s, made, numbers, ended = [0.0] * slots, [0.0] * cap, [], [], []
    while due:
        due_s, step, index, began_s = heapq.heappop(due)
        sent_s = max(due_s, connections_s[0])
        start_s = max(sent_s, slots_s[0])
        done_s = start_s + steps[step][2](start_s)
        heapq.heapreplace(slots_s, done_s)
        heapq.heapreplace(connections_s, done_s)
        outcome = Outcome.HTTP_ERROR if fails(step, index) else Outcome.OK
        made.append((due_s, sent_s, done_s, outcome, sent_s > due_s))
        numbers.append(step)
        if step + 1 < len(steps) and not outcome:
            heapq.heappush(due, (done_s + steps[step + 1][1], step + 1, index, began_s))
            continue
        if step or not outcome:
            thought_s = sum(think_s for _, think_s, _ in steps[1 : step + 1])
            ended.append((round(began_s * 1e9), round((done_s - began_s - thought_s) * 1e9), 0, outcome))
        if users and done_s < spans[-1].end_s:
            heapq.heappush(due, (done_s, 0, index, done_s))
    rows = rows_of(*zip(*made, strict=True))
    rows["request"], rows["bytes_received"] = numbers, 100
    described = RunInfo(
        **{"name": "run", "transport": "fast", "connection_cap": cap, "local_target": True} | info,
        scenario=scenario,
        loop=scenario.load.loop,
        spans=spans,
        end_s=spans[-1].end_s,
        request_names=request_names(scenario),
        journeys=(JourneyRange("buy", 0, len(steps) - 1),),
    )
    return recorded(described, rows, schedule, (5.0, 5.0, 0.0), np.array(ended, ENDED_JOURNEY))
