"""What is typed on the Experiment page, and the scenario that it stands for."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from ...engine.model.errors import InputError
from ...engine.model.scenario.checks.validation import validate
from ...engine.model.scenario.scenario import Experiment, Scenario
from ...engine.model.scenario.tables import overridden
from ...engine.model.scenario.variants import variables_of, variants_of

Varied = Literal["rate", "users", "header", "url", "var", "nothing", "file"]
_SETTINGS = ("experiment.repeat", "experiment.cooldown")
NAMED: tuple[Varied, ...] = ("header", "var")


@dataclass(frozen=True, kw_only=True)
class ExperimentPlan:
    """`varied` is "file" for the variants that the scenario lists, and "nothing" for plain repeats."""

    varied: Varied
    name: str = ""  # of the header or variable
    values: str = ""
    trials: str = "1"
    order: str = "shuffled"
    cooldown: str = "1s"
    rank_by: str | None = None

    def applied_to(self, scenario: Scenario) -> Scenario:
        """Raises InputError with the key at fault, or "name"."""
        kept = scenario.experiment if self.varied == "file" else Experiment(vary=self._vary(scenario))
        if self.varied == "file" and not (kept.vary or kept.variants):
            raise InputError("this scenario lists no variants; choose something to vary", "varied")
        settings = {"repeat": self.trials, "order": self.order, "cooldown": self.cooldown}
        planned = overridden(replace(scenario, experiment=kept), {"experiment": settings})
        planned = replace(planned, experiment=replace(planned.experiment, rank_by=self.rank_by))
        if self.varied == "nothing" and planned.experiment.repeat < 2:
            raise InputError("with nothing varied, give two trials or more", "experiment.repeat")
        try:
            validate(planned)
        except InputError as error:
            # The scenario was sound without the experiment, so any other fault lies in the values.
            field = {"experiment": "experiment.repeat"}.get(error.field, error.field)
            raise InputError(error.reason, field if field in _SETTINGS else "experiment.vary") from error
        if len(variants_of(planned)) == 1:
            raise InputError("give two values or more, with commas between them", "experiment.vary")
        return planned

    def _vary(self, scenario: Scenario) -> str:
        if self.varied == "nothing":
            return ""
        key = self.varied
        if key in NAMED:
            if not (name := self.name.strip().removesuffix(":")):
                raise InputError(f"name the {'header' if key == 'header' else 'variable'}", "name")
            if (
                key == "var"
                and name not in variables_of(scenario)
                and not (scenario.server and scenario.server.demo)
            ):
                raise InputError(
                    f"put {{{{var {name}}}}} in the request or the server's command first", "name"
                )
            key = f"{key}.{name}"
        if not (values := self.values.strip().strip(",")):
            raise InputError("list the values, with commas between them", "experiment.vary")
        return f"{key}={values}"
