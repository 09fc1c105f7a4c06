"""Everything that a report calls a 95% interval must hold the truth 92% to 98% of the time."""

import numpy as np
import pytest
from reportgen.suites.images.comparisons import welch_difference

from reportgen.core.intervals import error_interval, score_interval, wilson_interval
from reportgen.metrics import fid, kid
from reportgen.metrics.kernels import kid_difference
from reportgen.metrics.pairs import pair_up

WIDTH, TRIALS = 16, 1000


def covers(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def mean_kernel(a, b):
    """E (x·y/d + 1)³ for independent x ~ N(a·1, I) and y ~ N(b·1, I), from the moments of one product."""
    m1, m2, m3 = a * b, (a * a + 1) * (b * b + 1), (a**3 + 3 * a) * (b**3 + 3 * b)
    mean, variance, third = m1 + 1, (m2 - m1**2) / WIDTH, (m3 - 3 * m1 * m2 + 2 * m1**3) / WIDTH**2
    return mean**3 + 3 * mean * variance + third


def true_kid(shift):
    return mean_kernel(0, 0) + mean_kernel(shift, shift) - 2 * mean_kernel(0, shift)


@pytest.mark.parametrize(("share", "n"), [(0.5, 24), (0.1, 100), (0.01, 2000), (0.75, 300), (0.97, 200)])
def test_wilson(share, n):
    counts = np.random.default_rng(0).binomial(n, share, 4000)
    assert 0.92 <= covers([wilson_interval(count, n) for count in counts], share) <= 0.98


@pytest.mark.parametrize("shift", [0, 0.05, 0.1, 0.5])
def test_kid(shift):
    rng = np.random.default_rng(1)
    estimates = (kid(rng.normal(size=(150, WIDTH)), rng.normal(shift, size=(100, WIDTH))) for _ in range(TRIALS))
    assert 0.92 <= covers([score_interval(*found) for found in estimates], true_kid(shift)) <= 0.98


@pytest.mark.parametrize("shifts", [(0, 0), (0.3, 0.3), (0.2, 0.4)])
def test_kid_difference(shifts):
    rng = np.random.default_rng(2)

    def interval():
        real = rng.normal(size=(120, WIDTH))
        return error_interval(*kid_difference(*(pair_up(real, rng.normal(s, size=(100, WIDTH))) for s in shifts))[:2])

    assert 0.92 <= covers([interval() for _ in range(TRIALS)], true_kid(shifts[0]) - true_kid(shifts[1])) <= 0.98


def test_the_mean_over_draws_and_the_difference_of_two():
    """The truth is the metric's mean over all draws of that size, against the one fixed reference."""
    rng = np.random.default_rng(3)
    real = rng.normal(size=(100, 4))
    values = np.array([fid(real, rng.normal(0.3, size=(80, 4))) for _ in range(5000)])
    groups = values.reshape(-1, 5)
    assert 0.92 <= covers([error_interval(g.mean(), g.std(ddof=1) / 5**0.5, 4) for g in groups], values.mean()) <= 0.98
    assert (
        0.92 <= covers([welch_difference(a, b + 1)[1:] for a, b in zip(groups, groups[::-1], strict=True)], -1) <= 0.98
    )
