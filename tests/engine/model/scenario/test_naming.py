from loadlens.engine.model.scenario.naming import request_names
from loadlens.engine.model.scenario.tables import from_data

LONG = "/reports" + "/quarterly" * 9


def names(*paths):
    return request_names(from_data({"request": [{"url": f"127.0.0.1:9{path}"} for path in paths]}))


def test_long_paths_that_start_alike_are_named_by_where_they_differ():
    assert names(f"{LONG}?region=north&year=2020", f"{LONG}?region=south") == (
        f"GET {LONG[:40]}…arterly?region=north&year=2020",
        f"GET {LONG[:40]}…arterly?region=south",
    )


def test_other_paths_are_cut_and_twins_numbered():
    assert names(LONG, "/a", "/a") == (f"GET {LONG[:80]}", "GET /a #2", "GET /a #3")
