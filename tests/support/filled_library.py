"""A library as some weeks of tuning leave it, made of copies of a few recorded runs."""

import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from loadlens.engine.model.run.run import Batch, Headline
from loadlens.engine.model.scenario.scenario import Load, Request, Scenario
from loadlens.engine.store.run.run_file import edit_info
from support.synthetic import make_run

_WORK = (("search?q={{zipf 1 500}}", 500, 9.0), ("orders", 100, 24.0), ("health", 2000, 0.6))
_NOTES = ("pool of 20", "index on orders.user_id", "uvloop", "gzip off", "4 workers", "cache the price list")
_PROBES = ((800, "met"), (1600, "missed"), (1600, "missed"), (1200, "met"), (1250, "missed"), (1200, "met"))


def fill_library(folder, count, now=None, days=20):
    """Mostly single runs, some of them failing or stopped, with sets of trials and capacity searches."""
    dice, now, originals = random.Random(1), now or datetime.now().astimezone(), []
    for path, rate, p50_ms in _WORK:
        requests = (Request(url=f"http://localhost:8000/{path}"),)
        scenario = Scenario(
            requests=requests, load=Load(rate_per_s=rate, duration_s=2), require=("p99<100ms",)
        )
        times = [p50_ms * dice.lognormvariate(0, 0.4) for _ in range(2 * rate)]
        originals.append(make_run(times, rate, folder=folder, scenario=scenario).path)
    made, numbers, commit = 0, [0] * len(_WORK), ""
    while made < count:
        kind = dice.choice((0, 0, 0, 1, 2))
        (path, rate, p50_ms), luck = _WORK[kind], dice.random()
        numbers[kind] += 1
        name = path.partition("?")[0] + f" (rerun {numbers[kind] - 1})" * (numbers[kind] > 1)
        commit = commit if commit and dice.random() < 0.6 else f"{dice.getrandbits(160):040x}"
        day = now.replace(hour=9, minute=0) - timedelta(days=days - days * made // count)
        started = day + timedelta(hours=9 * (days * made % count) / count, minutes=dice.random() * 20)
        p50_ms *= (1.5 - 0.7 * made / count) * dice.lognormvariate(0, 0.08)
        errors = 1.0 if luck < 0.04 else dice.random() / 20 if luck < 0.12 else 0.0
        shared = {
            "name": name,
            "commit": commit,
            "branch": "main",
            "status": "stopped" if luck > 0.96 else "complete",
        }
        shared["note"] = dice.choice(_NOTES) if dice.random() < 0.3 else ""
        batch, parts = Batch(id=f"batch{made}", name=name), [{}]
        if 0.2 < luck < 0.27:
            parts = [{"batch": replace(batch, trial=n, trials=3)} for n in (1, 2, 3)]
        elif 0.3 < luck < 0.33 and kind == 0:
            batch = replace(batch, kind="capacity", varied="rate")
            parts = [
                {"variant": f"{load:,}/s", "batch": replace(batch, value=float(load), probe_end=end)}
                for load, end in _PROBES
            ]
        for number, part in enumerate(parts[: count - made]):
            made, median_ms = made + 1, 0.4 if errors == 1 else p50_ms * dice.lognormvariate(0, 0.02)
            p99_ms = median_ms * dice.uniform(2.2, 3.5)
            headline = Headline(
                requests=2 * rate,
                p50_ms=median_ms,
                p99_ms=p99_ms,
                completed_per_s=rate * (1 - errors),
                error_share=errors,
                unmet=("p99<100ms",) * (p99_ms >= 100),
            )
            run_id, at = f"{dice.getrandbits(128):032x}", started + timedelta(seconds=5 * number)
            copy = Path(shutil.copy(originals[kind], folder / f"{run_id}.llrun"))
            edit_info(copy, id=run_id, started=at, headline=headline, **shared, **part)
    for path in originals:
        path.unlink()
