"""A linear classifier on features, which one solve fits however many classes there are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.metrics.rows import Rows, spans

_BLOCK_ROWS = 2048
_SHARPNESSES = np.geomspace(0.01, 3000, 32)
_SLACK = 1.01
"""At 1, classes that lie far apart would leave only rounding errors to invert."""


@dataclass(frozen=True)
class Probe:
    """Penalized discriminant analysis, by way of ridge regression on one-hot classes. Every class weighs the same."""

    classes: np.ndarray
    """Sorted."""
    centre: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray) -> Self:
        from sklearn.linear_model import Ridge

        classes, members, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        centre = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        scaled = features - centre
        # At a mean squared length of 1, one penalty suits every encoder.
        scale = float(np.sqrt(np.einsum("ij,ij", scaled, scaled, dtype=np.float64) / len(scaled))) or 1.0
        scaled /= scale
        means = np.stack([scaled[members == member].mean(axis=0) for member in range(len(classes))])
        one_hot = np.eye(len(classes), dtype=np.float32)[members]
        ridge = Ridge(alpha=1.0, copy_X=False, solver="cholesky")
        weights = ridge.fit(scaled, one_hot, sample_weight=sizes.mean() / sizes[members]).coef_
        # The regression alone never chooses a class that lies between two others. Woodbury's identity takes the
        # spread between classes out of its metric, and the offsets then choose the nearest class mean.
        middle = means.mean(axis=0)
        between = weights @ (means - middle).T
        weights = np.linalg.solve(_SLACK * np.eye(len(classes), dtype=np.float32) - between, weights)
        offsets = -np.einsum("ij,ij->i", weights, means + middle) / 2
        return cls(classes, centre, weights / scale, offsets)

    def _scores(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) @ self.weights.T + self.offsets

    def calibrated(self, features: np.ndarray, targets: np.ndarray) -> Self:
        """With the temperature under which its probabilities best fit samples that it has not seen."""
        scores, columns = self._scores(features), np.searchsorted(self.classes, targets)
        best = float(max(_SHARPNESSES.tolist(), key=lambda factor: _log_probabilities(scores * factor, columns).sum()))
        return replace(self, weights=self.weights * best, offsets=self.offsets * best)

    def judge(self, features: Rows, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest class, and the probability of its target: 0 for one that the probe does not know."""
        is_known = np.isin(targets, self.classes)
        columns = np.searchsorted(self.classes, targets) * is_known
        predicted, probability = np.empty(len(targets), np.int64), np.empty(len(targets))
        for rows in spans(len(targets), _BLOCK_ROWS):
            scores = self._scores(features[rows])
            predicted[rows] = self.classes[scores.argmax(axis=1)]
            probability[rows] = np.exp(_log_probabilities(scores, columns[rows]))
        return predicted, probability * is_known


def _log_probabilities(scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted[np.arange(len(scores)), columns] - np.log(np.exp(shifted).sum(axis=1))
