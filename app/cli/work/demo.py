"""`loadlens demo`."""

from ....engine.analysis.compare.ranking import analyze_experiment
from ....engine.analysis.demo_story import explain
from ....engine.runner.batches.demos import DEMOS, DemoRunner
from ..terminal.drive import drive
from ..terminal.output import console, print_json
from ..terminal.show_experiment import print_variants
from ..terminal.show_summary import print_facts, print_summary
from .batches import conclude, describe_batch, read_pairs


def execute(name: str | None, settings: list[str] | None, as_json: bool) -> None:
    if name is None:
        _list(as_json)
        return
    runner = DemoRunner(name, read_pairs(settings))
    runs, interrupted = drive(
        runner.execute, runner.stop, lambda: describe_batch(runner.progress(), runner.session)
    )
    result, story = analyze_experiment(runs), explain(runner.demo.name, runs)
    if as_json:
        print_json({"runs": result.runs, "comparisons": result.comparisons, "explanation": story})
    else:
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
                for d in DEMOS.values()
            ]
        )
        return
    print_facts(
        (name, f"{demo.blurb}\n  " + " ".join(f"{key}={value:g}" for key, value in defaults[name].items()))
        for name, demo in DEMOS.items()
    )
    console.print("\nRun one with: loadlens demo NAME [--set KEY=VALUE]")
