"""Dividing features into regions."""

import warnings

import numpy as np

from reportgen.metrics.frechet import Gaussian


def principal_axes(features: np.ndarray, count: int) -> np.ndarray:
    """The directions of most variance, as columns."""
    factor = Gaussian.fit(features).factor
    values, vectors = np.linalg.eigh(factor @ factor.T)
    leading = values > values[-1:] * 1e-12
    return (factor.T @ vectors[:, leading][:, -count:] / np.sqrt(values[leading][-count:])).astype(np.float32)


def assign(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.argmax(points @ centres.T - np.square(centres).sum(axis=1) / 2, axis=1)


def k_means(points: np.ndarray, count: int, seed: int, starts: int = 5, rounds: int = 20) -> np.ndarray:
    """The best centres of several starts. There are fewer than `count` where the points allow no more."""
    from scipy.cluster.vq import kmeans2

    rng = np.random.default_rng(seed)

    def fit() -> np.ndarray:
        first = points[rng.choice(len(points), min(count, len(points)), replace=False)]
        with warnings.catch_warnings(action="ignore"):  # An empty cluster is dropped below.
            centres, labels = kmeans2(points, first[np.unique(assign(first, first))], rounds, minit="matrix")
        return centres[np.unique(labels)]

    def inertia(centres: np.ndarray) -> float:
        return np.square(points - centres[assign(points, centres)]).sum()

    return min((fit() for _ in range(starts)), key=inertia)
