"""Dividing features into regions."""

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
    rng = np.random.default_rng(seed)
    tries = []
    for _ in range(starts):
        centres = points[rng.choice(len(points), min(count, len(points)), replace=False)]
        for _ in range(rounds):
            members = np.eye(len(centres), dtype=points.dtype)[assign(points, centres)]
            members = members[:, members.any(axis=0)]
            centres = members.T @ points / members.sum(axis=0)[:, None]
        tries.append((np.square(points - centres[assign(points, centres)]).sum(), centres))
    return min(tries, key=lambda found: found[0])[1]
