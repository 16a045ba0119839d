"""Two latency distributions with mean 26.6 ms, median 26.0 ms and deviation 3.0 ms, but unlike shapes."""

import numpy as np


def two_humps_ms(rng, size=1000):
    return np.where(rng.random(size) < 0.52, rng.normal(24, 1.2, size), rng.normal(29.4, 1.5, size))


def gamma_twin_ms(rng, size=1000):
    return 21.4 + rng.gamma(3, 1.74, size)
