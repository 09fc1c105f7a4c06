"""Everything that a report calls a 95% interval must hold the truth 92% to 98% of the time."""

import numpy as np
import pytest

from reportgen.core.comparisons import compare
from reportgen.core.intervals import error_interval, score_interval, wilson_interval
from reportgen.core.results import Measurement
from reportgen.metrics import Gaussian, fid, kid
from reportgen.metrics.jackknife import fid_jackknife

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


@pytest.mark.parametrize(("n", "width"), [(12, 20), (40, 8), (700, 300)])
def test_the_jackknife_equals_leaving_each_sample_out(n, width):
    rng = np.random.default_rng(2)
    real, samples = rng.normal(size=(2 * width, width)), rng.normal(0.3, 0.8, (n, width))
    found = fid_jackknife(Gaussian.fit(real), samples)
    without = [fid(real, np.delete(samples, row, 0)) for row in range(8)]
    assert found.value == pytest.approx(fid(real, samples))
    assert found.contributions[:8] == pytest.approx(found.value - np.array(without), abs=1e-5)


@pytest.mark.parametrize(("shift", "most"), [(0.4, 0.98), (0, 1)])
def test_fid_from_one_draw_and_the_difference_of_two(shift, most):
    rng = np.random.default_rng(2)
    real = Gaussian.fit(rng.normal(size=(300, WIDTH)))
    draws = [fid_jackknife(real, rng.normal(shift, size=(100, WIDTH))) for _ in range(TRIALS)]
    truth = np.mean([draw.value for draw in draws])
    assert 0.92 <= covers([error_interval(draw.value, draw.standard_error) for draw in draws], truth) <= most
    found = [
        Measurement(
            suite="s", section="s", candidate="c", metric="fid", n=100, value=d.value, standard_error=d.standard_error
        )
        for d in draws
    ]
    assert 0.92 <= np.mean([compare(a, b).too_close for a, b in zip(found, np.roll(found, 1), strict=True)]) <= most


def test_the_mean_over_draws():
    """The truth is the metric's mean over all draws of that size, against the one fixed reference."""
    rng = np.random.default_rng(3)
    real = rng.normal(size=(100, 4))
    values = np.array([fid(real, rng.normal(0.3, size=(80, 4))) for _ in range(5000)])
    groups = values.reshape(-1, 5)
    assert 0.92 <= covers([error_interval(g.mean(), g.std(ddof=1) / 5**0.5, 4) for g in groups], values.mean()) <= 0.98
