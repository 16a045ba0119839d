"""The fields that turn the current scenario into an experiment, or into a capacity search."""

from typing import NamedTuple

from msgspec.structs import replace

from ....engine.model.errors import InputError
from ....engine.model.figure_names import ALL_FIGURES
from ....engine.model.run.capacity_range import By
from ....engine.model.scenario.scenario import Experiment, Scenario
from ....engine.model.scenario.syntax.requirement import parse_requirement, split_requirements
from ....engine.model.units import parse_duration, parse_quantity
from ...state.experiment_plan import NAMED, ExperimentPlan, Varied
from ...widgets.controls import choice_box
from .field_strip import FieldStrip, text_field


class _Choice(NamedTuple):
    label: str
    values: str = ""
    name: str = ""


_VARIED: dict[Varied, _Choice] = {
    "rate": _Choice("Rate", "100, 200, 400, 800"),
    "users": _Choice("Users", "1, 2, 4, 8, 16"),
    "header": _Choice("A header", 'identity, gzip, "gzip, br"', "Accept-Encoding"),
    "url": _Choice("The URL", "localhost:8000/old, localhost:8000/new"),
    "var": _Choice("A variable", "1, 2, 4", "threads"),
    "nothing": _Choice("Nothing"),
    "file": _Choice("As in the file"),
}


class ExperimentForm(FieldStrip):
    def __init__(self) -> None:
        super().__init__()
        add = self.add
        self.varied = add(
            "varied",
            "Vary",
            choice_box((key, choice.label) for key, choice in _VARIED.items()),
            14,
            "What differs between the runs. A variable is a {{var NAME}} in the request or in the server's "
            "command, or a setting of a built-in server. With nothing varied, the trials show the noise.",
        )
        self.name = add("name", "Name", text_field(), 15)
        self.values = add(
            "experiment.vary",
            "Values",
            text_field(),
            26,
            "With commas between them. Put a value that holds a comma in double quotes.",
        )
        self.trials = add(
            "experiment.repeat",
            "Trials",
            text_field("3"),
            6,
            "Runs of each value. Three or more tell a change from noise.",
        )
        self.order = add(
            "experiment.order",
            "Order",
            choice_box((("shuffled", "Shuffled"), ("fixed", "As listed"))),
            12,
            "Shuffled, drift in the machine cannot favour one value.",
        )
        self.cooldown = add(
            "experiment.cooldown", "Cool-down", text_field("1s"), 8, "The pause between runs."
        )
        self.rank_by = add(
            "experiment.rank_by",
            "Rank by",
            choice_box(((None, "Automatic"), *((name, name) for name in ALL_FIGURES))),
            13,
            "Automatic is throughput for a closed loop or a varied rate, and otherwise p50.",
        )
        self.varied.currentIndexChanged.connect(self._adapt)
        self._adapt()

    def applied_to(self, scenario: Scenario) -> Scenario:
        return ExperimentPlan(
            varied=self.varied.currentData(),
            name=self.name.text(),
            values=self.values.text(),
            trials=self.trials.text(),
            order=self.order.currentData(),
            cooldown=self.cooldown.text(),
            rank_by=self.rank_by.currentData(),
        ).applied_to(scenario)

    def _adapt(self) -> None:
        varied = self.varied.currentData()
        choice = _VARIED[varied]
        self.offer("name", varied in NAMED)
        self.name.setPlaceholderText(choice.name)
        self.values.setPlaceholderText(choice.values)
        self.values.setEnabled(bool(choice.values))
        self.point_at(None)


class CapacityForm(FieldStrip):
    def __init__(self) -> None:
        super().__init__()
        add = self.add
        self.require = add(
            "require",
            "Requirements",
            text_field("p95<100ms, errors<1%", "p95<1s, errors<1%"),
            30,
            "Upper limits that must all hold, with commas between them. search:p99<50ms is of one request.",
        )
        self.search_by = add(
            "by",
            "Search by",
            choice_box((("rate", "Rate"), ("concurrency", "Users"))),
            12,
            "The search starts from the rate or the users in the set-up, doubles, and then narrows down.",
        )
        self.most = add("max", "Up to", text_field(example="no limit"), 12, "No probe goes above this load.")
        self.duration = add(
            "load.duration", "Each probe", text_field("5s"), 12, "How long each load is held."
        )

    @property
    def by(self) -> By:
        return self.search_by.currentData()

    def highest(self) -> int | None:
        return int(parse_quantity(text, "max")) if (text := self.most.text().strip()) else None

    def applied_to(self, scenario: Scenario) -> Scenario:
        """The search chooses its own runs, so any variants and stages are left out."""
        texts = split_requirements(self.require.text())
        duration_s = parse_duration(self.duration.text(), "load.duration")
        if not duration_s:
            raise InputError("a probe needs some time, like 5s", "load.duration")
        return replace(
            scenario,
            require=tuple(parse_requirement(text).expression for text in texts),
            load=replace(scenario.load, duration_s=duration_s, requests=None, stages=()),
            experiment=Experiment(cooldown_s=scenario.experiment.cooldown_s),
        )
