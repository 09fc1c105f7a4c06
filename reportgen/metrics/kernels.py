"""Maximum mean discrepancies: KID with its standard error, and CMMD."""

from typing import NamedTuple

import numpy as np

from reportgen.metrics.distances import Cloud, distance_tiles
from reportgen.metrics.pairs import Pairing, Within, pair_up
from reportgen.metrics.rows import check_sets, unit_rows


class Estimate(NamedTuple):
    value: float
    standard_error: float
    variance_slope: float = 0.0
    """How fast the variance grows with the true value."""


class _Terms(NamedTuple):
    """The part of KID that depends on the candidate, with the pieces of its variance (Hoeffding's decomposition)."""

    value: float
    reference_influence: np.ndarray
    candidate_variance: float
    pair_variance: float


def _own_means(own: Within) -> np.ndarray:
    return own.kernel_sums / (len(own.kernel_sums) - 1)


def _own_pair_variance(own: Within) -> float:
    """What the pairs of one set add to the variance, beyond what its single samples do."""
    means, pairs = _own_means(own), len(own.kernel_sums) * (len(own.kernel_sums) - 1)
    return 2 * max(float(own.kernel_squares / pairs - means.mean() ** 2 - 2 * means.var()), 0) / pairs


def _candidate_terms(pairing: Pairing) -> _Terms:
    cross = pairing.cross
    m, n = len(cross.reference_sums), len(cross.candidate_sums)
    by_reference, by_candidate, own = cross.reference_sums / n, cross.candidate_sums / m, _own_means(pairing.candidate)
    interaction = cross.kernel_squares / (m * n) - by_reference.mean() ** 2 - by_reference.var() - by_candidate.var()
    return _Terms(
        own.mean() - 2 * by_reference.mean(),
        -2 * by_reference,
        4 * (own - by_candidate).var(ddof=1) / n,
        _own_pair_variance(pairing.candidate) + 4 * max(interaction, 0) / (m * n),
    )


def _variance(reference_influence: np.ndarray, candidate_variance: float, pair_variance: float) -> float:
    # The variance of the influences counts the pairs' part twice.
    influences = reference_influence.var(ddof=1) / len(reference_influence) + candidate_variance
    return float(max(influences - pair_variance, 0))


def kid_of(pairing: Pairing) -> Estimate:
    terms, own = _candidate_terms(pairing), _own_means(pairing.reference)
    pair_variance = terms.pair_variance + _own_pair_variance(pairing.reference)
    value = float(own.mean() + terms.value)
    # For equal sets only the pairs' part is left. The rest grows with the true KID, which is known only to that noise.
    variance = _variance(terms.reference_influence + 2 * own, terms.candidate_variance, pair_variance)
    slope = float(variance / ((max(value, 0) + pair_variance**0.5) or np.inf))
    return Estimate(value, float(np.sqrt(pair_variance + slope * max(value, 0))), slope)


def kid(reference: np.ndarray, candidate: np.ndarray) -> Estimate:
    """Unbiased MMD² over all pairs with the kernel (x·y/d + 1)³, and its standard error (Bińkowski et al., 2018).

    >>> round(kid(np.zeros((5, 2)), np.ones((5, 2))).value, 6)
    7.0
    """
    check_sets(reference, candidate, at_least=2)
    return kid_of(pair_up(reference, candidate))


def cmmd(reference: np.ndarray, candidate: np.ndarray) -> float:
    """1000 × the biased MMD² of unit-length features, with a Gaussian kernel of σ = 10 (Jayasumana et al., 2024)."""
    check_sets(reference, candidate, at_least=1)
    real = Cloud.around(unit_rows(reference))
    made = Cloud.around(unit_rows(candidate), real.centre)

    def mean_kernel(first: Cloud, second: Cloud) -> float:
        # The kernel less 1, which cancels in the sum and would otherwise swallow the digits.
        sums = distance_tiles(first, second, lambda distances, _: np.expm1(distances / -200).sum(dtype=np.float64))
        return sum(total * (2 if first is second and a != b else 1) for (a, b), total in sums) / (
            len(first) * len(second)
        )

    return 1000 * max(float(mean_kernel(real, real) + mean_kernel(made, made) - 2 * mean_kernel(real, made)), 0)
