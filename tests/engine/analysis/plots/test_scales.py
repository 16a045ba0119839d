import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadlens.engine.analysis.plots import scales


def texts(scale, low, high, most):
    return [text for _, text in scale.ticks(tuple(scale.place([low, high]).tolist()), most)]


@pytest.mark.parametrize(
    ("scale", "low", "high", "most", "expected"),
    [
        (scales.LATENCY, 0.08, 1500, 5, ["100 µs", "1 ms", "10 ms", "100 ms", "1 s"]),
        (scales.LATENCY, 0.15, 6, 5, ["200 µs", "500 µs", "1 ms", "2 ms", "5 ms"]),
        (scales.LATENCY, 19, 42, 3, ["20 ms", "30 ms", "40 ms"]),
        (scales.RATE, 0, 22_000, 3, ["0/s", "10k/s", "20k/s"]),
        (scales.SECONDS, 0, 3600, 4, ["0 s", "15 min", "30 min", "45 min", "1 h"]),
        (scales.PERCENTILE, 0, 99.99, 8, ["50%", "90%", "99%", "99.9%", "99.99%"]),
        (scales.COUNT, 0, 2, 8, ["0", "1", "2"]),
        (scales.RATIO, 0.09, 12, 3, ["0.1×", "1×", "10×"]),
    ],
)
def test_ticks_read_as_people_write(scale, low, high, most, expected):
    assert texts(scale, low, high, most) == expected


@given(
    st.sampled_from([scales.LATENCY, scales.LATENCY_LINEAR, scales.RATE, scales.BYTES, scales.RATIO]),
    st.floats(1e-3, 1e7),
    st.floats(1, 1e4),
    st.integers(2, 14),
)
def test_any_data_gets_a_range_that_holds_it_and_distinct_ticks(scale, low, spread, most):
    places = scale.place([low, low * spread]).tolist()
    span = scale.fit(*places, 0.1)
    found = [text for _, text in scale.ticks(span, most)]
    assert span[0] <= places[0] <= places[1] < span[1]
    assert 1 <= len(found) == len(set(found)) <= most + 1
    assert not any("e+" in text or "e-" in text for text in found)
