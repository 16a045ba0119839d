import ast
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from loadlens import ui
from loadlens.engine.analysis.briefings import history_briefing, ranking_briefing, run_briefing
from loadlens.engine.analysis.compare.history import history_of
from loadlens.engine.analysis.compare.ranking import analyze_experiment
from loadlens.engine.analysis.plots.charts.sweeps import SWEEPS, Ranked
from loadlens.engine.analysis.summary import summarize
from loadlens.engine.model.run.records import Outcome
from loadlens.engine.model.run.run import Batch
from loadlens.engine.store.library import Library
from support.synthetic import make_run

REFUSED = {"outcome": Outcome.HTTP_ERROR, "status": 401}


def test_the_window_makes_no_finding():
    files = list(Path(ui.__file__).parent.rglob("*.py"))
    calls = [
        (path.name, node.lineno)
        for path in files
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Finding"
    ]
    assert files and not calls


def test_a_failed_run_is_told_once_and_first():
    run = make_run([5.0] * 50, status="failed", failure="the worker died")
    messages = [finding.message for finding in run_briefing(run.info, summarize(run))]
    assert [index for index, message in enumerate(messages) if "the worker died" in message] == [0]


def test_a_ranking_names_what_it_left_out_and_draws_no_latency_of_failures():
    def trial(rate, columns=None):
        batch = Batch(id="b", name="sweep", varied="rate", value=rate)
        return make_run(
            [1.0 if columns else 5.0] * rate, rate, variant=f"rate={rate}", batch=batch, columns=columns
        )

    refused = trial(20, REFUSED)
    ranking = analyze_experiment(
        [trial(20), refused, trial(40), *(trial(rate, REFUSED) for rate in range(50, 56))]
    ).ranking
    briefing = ranking_briefing(ranking)
    assert (briefing[1].code, briefing[1].severity) == ("failed_trials", "warning")
    assert refused.info.id[:8] in briefing[1].message and len(briefing) == 6
    [*_, dots] = (mark for mark in SWEEPS["latency"].chart(Ranked(ranking)).marks if mark.name == "p50")
    assert list(dots.x[np.isfinite(dots.y)]) == [20, 40]


def test_a_steady_history_says_so_beside_the_run_that_it_left_out(home):
    days = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(12))
    runs = [
        make_run([5.0] * 50, folder=home, started=at, columns=REFUSED if at.day == 4 else None) for at in days
    ]
    left_out, steady = history_briefing(history_of(runs[0].info, Library(home).scan().entries))
    assert runs[3].info.id[:8] in left_out.message and steady.message.endswith("over 11 runs.")
