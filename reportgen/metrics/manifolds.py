"""Precision, recall, density and coverage: who lies in whose neighbourhood."""

from typing import NamedTuple

import numpy as np

from reportgen.metrics.pairs import DENSITY_K, Between, pair_up
from reportgen.metrics.rows import check_sets


class Neighbourhoods(NamedTuple):
    precision: float
    recall: float
    density: float
    coverage: float


def neighbourhoods_of(cross: Between, density_k: int = DENSITY_K) -> Neighbourhoods:
    values = (cross.remoteness <= 1, cross.recalled, cross.crowding / density_k, cross.covered)
    return Neighbourhoods(*(float(np.mean(per_sample)) for per_sample in values))


def precision_recall(reference: np.ndarray, candidate: np.ndarray) -> Neighbourhoods:
    """Precision and recall (k = 3; Kynkäänniemi et al., 2019), density and coverage (k = 5; Naeem et al., 2020).

    >>> points = np.random.default_rng(0).normal(size=(50, 4))
    >>> precision_recall(points, points)
    Neighbourhoods(precision=1.0, recall=1.0, density=1.0, coverage=1.0)
    """
    check_sets(reference, candidate, at_least=DENSITY_K + 1)
    return neighbourhoods_of(pair_up(reference, candidate).cross)
