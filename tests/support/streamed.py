"""Made-up runs of streams, through the real binning and recorder."""

import numpy as np

from loadlens.engine.load.protocol import EVENTS, LEAST_EXPLAINED, MOST_EXPLAINED, TIMING, Details
from loadlens.engine.model.run.records import UNKNOWN, Outcome
from loadlens.engine.model.run.run import Run, RunInfo
from loadlens.engine.model.scenario.scenario import Load
from loadlens.engine.model.scenario.span import lay_out
from loadlens.engine.runner.collecting.reply_details import ReplyDetails
from loadlens.engine.store.run.recorder import Recorder
from loadlens.engine.store.run.run_writer import RunWriter
from support.simulated import rows_of


def streamed(events_s, *, duration_s=10, warmup_s=0, rate=20, timing_ms=None, **info):
    """`events_s` gives, for a due time, when its events come after it; with none, it times out in 30 s.

    Every reply has the Server-Timing entries `timing_ms`.
    """
    spans = lay_out(Load(duration_s=duration_s, warmup_s=warmup_s, rate_per_s=rate))
    fixed = {"name": "streams", "loop": "open", "transport": "fast", "end_s": spans[-1].end_s}
    recorder = Recorder(RunWriter(None, RunInfo(**fixed | info, spans=spans)))
    due_s, done_s, outcomes, events, timings = np.arange(spans[-1].end_s * rate) / rate, [], [], [], []
    for row, due in enumerate(due_s.tolist()):
        times_ns = [round((due + after) * 1e9) for after in events_s(due)]
        events += [
            EVENTS.pack(round(due * 1e9), at_ns, before_ns, 1, 0)
            for at_ns, before_ns in zip(times_ns, [UNKNOWN, *times_ns], strict=False)
        ]
        done_s.append(times_ns[-1] / 1e9 if times_ns else due + 30)
        outcomes.append(Outcome.OK if times_ns else Outcome.TIMEOUT)
        if timing_ms and times_ns:
            each = list(timing_ms.values())
            entries = [*enumerate(each), (LEAST_EXPLAINED, max(each)), (MOST_EXPLAINED, sum(each))]
            timings += [TIMING.pack(round(ms * 1e6), row, 1, name) for name, ms in entries]
    rows = rows_of(due_s, due_s, done_s, outcomes, False)
    details = ReplyDetails(recorder, 0, str)
    details.take(0, Details(b"".join(events), b"".join(timings), list(timing_ms or ())), 0, 0)
    details.match(rows)
    details.record()
    recorder.add(rows)
    recorder.count_sent(rows["sent_ns"])
    recorder.write_all()
    recorder.file.finish(status="complete")
    return Run(recorder.file)


def tokens(first_s=0.15, gap_s=0.02, count=5):
    return lambda due_s: [first_s + gap_s * n for n in range(count)]
