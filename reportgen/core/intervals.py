"""Confidence intervals. A test simulates the coverage of each."""

import math
from statistics import NormalDist

from reportgen.core.results import About, Measurement


def wilson_interval(count: float, total: float, level: float = 0.95) -> tuple[float, float]:
    """The score interval for a share of independent samples (Wilson, 1927)."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (count + z * z / 2) / (total + z * z)
    half = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return (0.0 if count == 0 else centre - half, 1.0 if count == total else centre + half)


def error_interval(
    value: float, standard_error: float, degrees_of_freedom: float | None = None, level: float = 0.95
) -> tuple[float, float]:
    """Student's interval, or the normal one where no degrees of freedom are given."""
    if degrees_of_freedom is None:
        quantile = NormalDist().inv_cdf((1 + level) / 2)
    else:
        from scipy.special import stdtrit

        quantile = float(stdtrit(degrees_of_freedom, (1 + level) / 2))
    return value - quantile * standard_error, value + quantile * standard_error


def score_interval(value: float, standard_error: float, slope: float, level: float = 0.95) -> tuple[float, float]:
    """Every true value that the estimate is consistent with, where the variance grows linearly above zero.

    An interval of fixed width would be too wide near zero and too narrow a little above it.
    """
    z = NormalDist().inv_cdf((1 + level) / 2)
    at_zero = max(standard_error**2 - slope * max(value, 0), 0)
    shift = z * z * slope / 2
    half = math.sqrt(max(z * z * (at_zero + slope * value) + shift**2, 0))
    low, high = value - z * math.sqrt(at_zero), value + z * math.sqrt(at_zero)
    return (value + shift - half if low > 0 else low), (value + shift + half if high > 0 else high)


def clustered_interval(
    share: float, standard_error: float, clusters: float, level: float = 0.95
) -> tuple[float, float]:
    """Wilson's interval on the number of independent samples that a share is worth (after Korn and Graubard, 1998).

    That is never fewer than the clusters, as if each had given a single answer. One cluster says nothing of others.
    """
    if clusters < 1.5:
        return 0.0, 1.0
    normal, student = (error_interval(0, 1, freedom, level)[1] for freedom in (None, clusters - 1))
    worth = share * (1 - share) * (normal / student / standard_error) ** 2 if standard_error else 0
    total = max(worth, clusters)
    return wilson_interval(share * total, total, level)


def interval_of(found: Measurement, level: float = 0.95) -> tuple[float, float] | None:
    """The measurement's interval, or None where no sound one is known."""
    if found.value is None:
        return None
    if found.standard_error is not None and found.variance_slope is not None:
        return score_interval(found.value, found.standard_error, found.variance_slope, level)
    if found.standard_error is not None and found.clusters:
        return clustered_interval(found.value, found.standard_error, found.clusters, level)
    binomial = None
    if found.count is not None and found.total and found.independent:
        binomial = wilson_interval(found.count, found.total, level)
    if found.standard_error is None:
        return binomial
    low, high = error_interval(found.value, found.standard_error, found.degrees_of_freedom, level)
    if found.total is None:
        return low, high
    if binomial and found.standard_error == 0:  # Draws that agree exactly do not make a share certain.
        return binomial
    return max(low, 0.0), min(high, 1.0)


def difference_interval(
    first: float, around_first: tuple[float, float], second: float, around_second: tuple[float, float]
) -> tuple[float, float]:
    """Of `first - second`, from each independent value's own interval (Zou and Donner's MOVER)."""
    return (
        first - second - math.hypot(first - around_first[0], around_second[1] - second),
        first - second + math.hypot(around_first[1] - first, second - around_second[0]),
    )


def shown_interval(found: Measurement, metric: About) -> tuple[float, float] | None:
    """The 95% interval, cut to the values that the metric can take."""
    interval = interval_of(found)
    return interval and (metric.clamp(interval[0]), metric.clamp(interval[1]))


def level_among(candidates: int) -> float:
    """Of one comparison. The data chose the leader, so Bonferroni's correction counts every pair."""
    return 1 - 0.05 / max(1, math.comb(candidates, 2))
