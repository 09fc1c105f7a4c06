"""Evidence that samples copy the training set."""

from typing import NamedTuple

import numpy as np

from reportgen.metrics.clusters import assign, k_means, principal_axes
from reportgen.metrics.distances import NUMPY, Backend, nearest
from reportgen.metrics.rows import Rows, blocks, check_sets

NEXT_NEIGHBOURS = 10
CLEAR_COPY = 0.5
"""The distance ratio below which a sample is a copy beyond doubt, unless real ones often get there too."""


class Closeness(NamedTuple):
    ratio: np.ndarray
    """The distance to the nearest training sample over the mean distance to the next ten. A copy is near 0."""
    distance: np.ndarray
    row: np.ndarray
    next_ratio: np.ndarray
    """The same ratio for the second nearest."""

    def or_closer(self, other: "Closeness") -> "Closeness":
        """For each sample, whichever has the lower ratio."""
        return Closeness(*np.where(other.ratio < self.ratio, other, self))

    @property
    def is_twin(self) -> np.ndarray:
        """Very near to one sample and to no other: a duplicate, and no sign of how crowded the data is."""
        return (self.ratio < CLEAR_COPY / 2) & (self.next_ratio >= CLEAR_COPY)


def closeness(samples: Rows, training: Rows, backend: Backend = NUMPY, *, skip_nearest: bool = False) -> Closeness:
    """A plain or blurry sample is near many training samples. A copy is near one, and the ratio tells them apart.

    `skip_nearest` is for samples that are themselves in the training set.
    """
    distances, rows = nearest(samples, training, min(NEXT_NEIGHBOURS + 1 + skip_nearest, training.shape[0]), backend)
    distances = distances[:, skip_nearest:]

    def ratio(nearest_first: np.ndarray) -> np.ndarray:
        others = nearest_first[:, 1:].mean(axis=1) if nearest_first.shape[1] > 1 else np.zeros(len(nearest_first))
        return nearest_first[:, 0] / np.where(others > 0, others, 1)

    return Closeness(ratio(distances), distances[:, 0], rows, ratio(distances[:, 1:]))


def flag_threshold(holdout_ratios: np.ndarray, rate: float) -> tuple[float, float]:
    """The ratio below which to flag, and the share of unseen real samples that it is then expected to flag."""
    rank = max(1, int(rate * (len(holdout_ratios) + 1)))
    return float(np.sort(holdout_ratios)[rank - 1]), rank / (len(holdout_ratios) + 1)


def authentic(close: Closeness, training: Rows, backend: Backend = NUMPY) -> np.ndarray:
    """Whether each sample is further from its nearest training sample than that one's own nearest neighbour is."""
    rows, positions = np.unique(close.row, return_inverse=True)
    return close.distance > nearest(training[rows], training, 2, backend)[0][positions, 1]


def authpct(training: np.ndarray, candidate: np.ndarray) -> float:
    """The share of authentic samples, from 0 to 1 (Alaa et al., 2022)."""
    check_sets(training, candidate, at_least=2)
    return float(authentic(closeness(candidate, training), training).mean())


def _rank_score(candidate: np.ndarray, holdout: np.ndarray) -> float:
    """Mann and Whitney's U as a z-score. Negative where the candidate's distances are the smaller."""
    ordered, m, n = np.sort(holdout), len(candidate), len(holdout)
    wins = (np.searchsorted(ordered, candidate, "left") + np.searchsorted(ordered, candidate, "right")).sum() / 2
    return float((wins - m * n / 2 + 0.5) / np.sqrt(m * n * (m + n + 1) / 12))


def ct(training: Rows, holdout: Rows, candidate: Rows, seed: int = 0) -> float:
    """The data-copying statistic (Meehan et al., 2020), in three cells of the first 64 principal components.

    Far below 0, samples lie closer to the training set than unseen real ones do. NaN where no cell holds over
    20 samples.
    """
    check_sets(training, holdout, candidate, at_least=2)
    fitted_on = np.asarray(training[:10_000])
    axes = principal_axes(fitted_on, 64) if training.shape[1] > 64 else np.eye(training.shape[1])
    if not axes.size:
        return float("nan")
    known, unseen, made = (
        np.vstack([block @ axes for block in blocks(matrix)]) for matrix in (training, holdout, candidate)
    )
    centres = k_means(known[:10_000], 3, seed)
    cells = [assign(points, centres) for points in (known, unseen, made)]
    scores, weights = [], []
    for cell in range(len(centres)):
        here, real, generated = (
            points[members == cell] for points, members in zip((known, unseen, made), cells, strict=True)
        )
        if len(generated) > 20 and len(real) and len(here):
            scores.append(_rank_score(nearest(generated, here, 1)[0][:, 0], nearest(real, here, 1)[0][:, 0]))
            weights.append(len(real))
    return float(np.average(scores, weights=weights)) if scores else float("nan")
