import pytest

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.scenario import Experiment, Request, Scenario
from loadlens.engine.model.scenario.variants import apply_variant, variants_of
from loadlens.ui.state.experiment_plan import ExperimentPlan

PLAIN = Scenario(requests=(Request(url="http://127.0.0.1:9/?n={{var n}}"),), vars={"n": 1})


def singles(given=PLAIN, **typed):
    scenario = ExperimentPlan(**typed).applied_to(given)
    return {variant.name: apply_variant(scenario, variant) for variant in variants_of(scenario)}


def test_each_thing_can_be_varied_with_values_as_people_type_them():
    assert [s.load.rate_per_s for s in singles(varied="rate", values=" 100, 2k,").values()] == [100, 2000]
    assert [s.load.concurrency for s in singles(varied="users", values="1,8").values()] == [1, 8]
    assert [s.vars["n"] for s in singles(varied="var", name="n", values="2, big").values()] == [2, "big"]
    urls = singles(varied="url", values="http://127.0.0.1:9/a?x=1, http://127.0.0.1:9/b").values()
    assert [s.requests[0].url for s in urls] == ["http://127.0.0.1:9/a?x=1", "http://127.0.0.1:9/b"]


def test_quotes_keep_a_comma_in_its_value_and_otherwise_belong_to_it():
    found = singles(varied="header", name="X-Kind:", values='gzip, "gzip, br", "etag"').values()
    assert [s.requests[0].headers for s in found] == [
        ("X-Kind: gzip",),
        ("X-Kind: gzip, br",),
        ('X-Kind: "etag"',),
    ]


def test_no_part_of_a_quoted_secret_is_in_a_variants_name():
    found = singles(varied="header", name="Authorization", values='"Digest a=hunter, b=swordfish", other')
    assert len(found) == 2 and not any(word in "".join(found) for word in ("hunter", "swordfish", "other"))


def test_the_scenarios_own_variants_are_kept_only_when_asked_for():
    listed = Scenario(requests=PLAIN.requests, vars=PLAIN.vars, experiment=Experiment(vary="n=3,4"))
    assert list(singles(listed, varied="file")) == ["n=3", "n=4"]
    assert list(singles(listed, varied="rate", values="5,6")) == ["rate=5", "rate=6"]


def test_the_settings_reach_the_scenario():
    plan = ExperimentPlan(varied="nothing", trials="4", order="fixed", cooldown="500 ms", rank_by="p99")
    assert plan.applied_to(PLAIN).experiment == Experiment(
        repeat=4, order="fixed", cooldown_s=0.5, rank_by="p99"
    )


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"varied": "rate"}, "experiment.vary"),
        ({"varied": "rate", "values": "1,,2"}, "experiment.vary"),
        ({"varied": "rate", "values": "1,fast"}, "experiment.vary"),
        ({"varied": "rate", "values": "1,1"}, "experiment.vary"),
        ({"varied": "rate", "values": "5"}, "experiment.vary"),
        ({"varied": "users", "values": "0,1"}, "experiment.vary"),
        ({"varied": "header", "values": "a,b"}, "name"),
        ({"varied": "var", "name": "threads", "values": "1,2"}, "name"),
        ({"varied": "file"}, "varied"),
        ({"varied": "nothing"}, "experiment.repeat"),
        ({"varied": "rate", "values": "1,2", "trials": "many"}, "experiment.repeat"),
        ({"varied": "rate", "values": "1,2", "trials": "900"}, "experiment.repeat"),
        ({"varied": "rate", "values": "1,2", "cooldown": "soon"}, "experiment.cooldown"),
    ],
)
def test_a_bad_value_names_its_own_field(typed, field):
    with pytest.raises(InputError) as caught:
        ExperimentPlan(**typed).applied_to(PLAIN)
    assert caught.value.field == field
