"""Whether two candidates can be told apart."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from reportgen.core.intervals import error_interval
from reportgen.core.results import Comparison
from reportgen.metrics.kernels import kid_difference, kid_of
from reportgen.metrics.pairs import Pairing

MIN_SAMPLES = 50
"""Below this the normal approximation behind KID's interval is not trusted."""


def welch_difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, float, float]:
    """The difference of two means over independent draws, and its 95% interval."""
    from scipy.stats import ttest_ind

    with warnings.catch_warnings(action="ignore"):  # SciPy warns where the draws agree exactly.
        low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
    return float(np.mean(first) - np.mean(second)), float(low), float(high)


def is_large_enough(pairing: Pairing) -> bool:
    return min(len(pairing.cross.recalled), len(pairing.cross.crowding)) >= MIN_SAMPLES


def compare(pairings: Mapping[str, list[Pairing]], encoder: str) -> Iterator[Comparison]:
    """By KID, which unlike FID has no bias with n: over draws where both have several, or else within the first."""
    for (first, ours), (second, theirs) in combinations(pairings.items(), 2):
        if min(len(ours), len(theirs)) > 1:
            difference, low, high = welch_difference(
                *([kid_of(draw).value for draw in draws] for draws in (ours, theirs))
            )
        elif is_large_enough(ours[0]) and is_large_enough(theirs[0]):
            difference, error, _ = kid_difference(ours[0], theirs[0])
            low, high = error_interval(difference, error)
        else:
            continue
        yield Comparison(
            first=first, second=second, metric="kid", encoder=encoder, difference=difference, low=low, high=high
        )
