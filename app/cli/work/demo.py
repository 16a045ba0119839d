"""`loadlens demo`."""

from ....engine.analysis.compare.ranking import analyze_experiment
from ....engine.analysis.demo_story import UNFINISHED, explain
from ....engine.model.errors import InputError
from ....engine.runner.batches.demos import DEMOS, DemoRunner
from ..terminal.drive import describe_batch, drive
from ..terminal.output import console, messages, print_json
from ..terminal.show_experiment import print_variants
from ..terminal.show_summary import print_summary
from ..terminal.tables import print_facts
from ..terminal.talk import step_through
from .batches import conclude


def execute(name: str | None, settings: dict[str, str], step: bool, as_json: bool) -> None:
    if name is None and step:
        raise InputError("name the demo to step through; `loadlens demo` lists them", "--step")
    if name is None:
        _list(as_json)
        return
    runner = DemoRunner(name, settings, stepped=step)
    if step:
        runs, interrupted = step_through(runner, messages if as_json else console)
    else:
        runs, interrupted = drive(
            runner.execute, runner.stop, lambda: describe_batch(runner.progress(), runner.session)
        )
    result, story = analyze_experiment(runs), explain(runner.demo.name, runs)
    if as_json:
        print_json({"runs": result.runs, "comparisons": result.comparisons, "explanation": story})
    else:
        if step and story != [UNFINISHED]:
            console.print(f"\n{runner.script.lesson}", style="bold")
        elif not step:
            console.print(runner.demo.title, style="bold")
        if result.ranking:
            print_variants(result.ranking, ranked=False)
        elif result.runs:
            print_summary(result.runs[0])
        for paragraph in story:
            console.print(f"\n{paragraph}")
    conclude(runner, interrupted)


def _list(as_json: bool) -> None:
    defaults = {name: {knob.key: knob.default for knob in demo.knobs} for name, demo in DEMOS.items()}
    if as_json:
        print_json(
            [
                {"name": d.name, "title": d.title, "about": d.blurb, "settings": defaults[d.name]}
                # Programs may pick one by its place, so the newest comes last here.
                for d in sorted(DEMOS.values(), key=lambda demo: demo.name == "find-the-stall")
            ]
        )
        return
    print_facts(
        (name, f"{demo.blurb}\n  " + " ".join(f"{key}={value:g}" for key, value in defaults[name].items()))
        for name, demo in DEMOS.items()
    )
    console.print("\nRun one with: loadlens demo NAME [--set KEY=VALUE] [--step]")
