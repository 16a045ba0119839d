import pytest

from loadlens.engine.model.errors import InputError
from loadlens.engine.model.scenario.syntax.address import Origin, redirected


@pytest.mark.parametrize(
    ("host", "port", "dialled"),
    [("a", 80, ("127.0.0.2", 81)), ("a", 443, ("::1", 443)), ("b", 80, ("b", 82)), ("b", 443, ("b", 443))],
)
def test_the_first_rule_that_fits_is_used(host, port, dialled):
    rules = "A:80:127.0.0.2:81, a::[::1]:,:80::82"
    assert redirected(Origin("http", host, port), rules) == dialled


def test_a_bad_rule_is_refused_even_behind_one_that_fits():
    with pytest.raises(InputError, match="HOST:PORT"):
        redirected(Origin("http", "a", 80), "127.0.0.1:80,b")
