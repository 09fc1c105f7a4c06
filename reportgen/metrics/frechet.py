"""The Fréchet distance between Gaussians, in float64 and through symmetric problems only."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.metrics.rows import Rows, blocks, check_finite, check_sets

_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Gaussian:
    """A mean, and a factor with `covariance = factor.T @ factor`. Low rank needs no special case."""

    mean: np.ndarray
    factor: np.ndarray

    def __post_init__(self) -> None:
        check_finite(self.mean, self.factor)

    @classmethod
    def fit(cls, features: Rows, count: int | None = None) -> Self:
        """The mean and unbiased covariance of the first `count` rows, or of all."""
        check_sets(features[:count] if count and isinstance(features, np.ndarray) else features, at_least=2)
        count, width = count or features.shape[0], features.shape[1]
        if count <= width:
            samples = np.array(features[:count], np.float64)
            mean = samples.mean(axis=0)
            return cls(mean, (samples - mean) / np.sqrt(count - 1))
        # Sums are taken around a point near the mean, so that one pass loses no digits.
        origin = np.mean(features[: min(count, 256)], axis=0, dtype=np.float64)
        total, products = np.zeros(width), np.zeros((width, width))
        for block in blocks(features, count):
            block -= origin
            total += block.sum(axis=0)
            products += block.T @ block
        products -= np.outer(total, total / count)
        return cls.from_covariance(origin + total / count, products / (count - 1))

    @classmethod
    def from_covariance(cls, mean: np.ndarray, covariance: np.ndarray) -> Self:
        mean, covariance = np.asarray(mean, np.float64), np.asarray(covariance, np.float64)
        check_finite(covariance)
        try:
            return cls(mean, np.linalg.cholesky(covariance).T)
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(covariance)
            kept = values > max(values[-1], 0) * len(values) * _EPSILON
            return cls(mean, (vectors[:, kept] * np.sqrt(values[kept])).T)

    @property
    def covariance(self) -> np.ndarray:
        return self.factor.T @ self.factor


def frechet_distance(first: Gaussian, second: Gaussian) -> float:
    """‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2 (Σ₁Σ₂)^½), never complex, negative or NaN (Dowson and Landau, 1982).

    The trace of the root is the sum of the singular values of F₁F₂ᵀ, for any factors with Σ = FᵀF.
    """
    small, large = sorted((first.factor, second.factor), key=len)
    cross = small @ large.T
    squares = np.linalg.eigvalsh(cross @ cross.T)
    return distance_from_roots(first, second, np.sqrt(squares[significant(squares)]).sum())


def significant(eigenvalues: np.ndarray) -> np.ndarray:
    """Which are more than rounding errors, whose roots would add up to a visible bias."""
    return eigenvalues > eigenvalues.max(initial=0) * _EPSILON


def distance_from_roots(first: Gaussian, second: Gaussian, root_trace: float) -> float:
    """The Fréchet distance, given tr (Σ₁Σ₂)^½."""
    traces = sum(np.einsum("ij,ij", gaussian.factor, gaussian.factor) for gaussian in (first, second))
    spread = traces - 2 * root_trace
    return float(np.square(first.mean - second.mean).sum() + (spread if spread > 1e-9 * traces else 0))


def fid(reference: Rows, candidate: Rows) -> float:
    """The Fréchet distance between Gaussians fitted to two sets of features (Heusel et al., 2017).

    >>> points = np.random.default_rng(0).normal(size=(50, 4))
    >>> round(fid(points, points + 1), 6)
    4.0
    """
    check_sets(reference, candidate, at_least=2)
    return frechet_distance(Gaussian.fit(reference), Gaussian.fit(candidate))


def fid_inf(reference: Rows | Gaussian, candidate: Rows, sizes: int = 15) -> float:
    """The intercept of FID against 1/N, over the first N rows of a shuffled candidate (Chong and Forsyth, 2020)."""
    check_sets(candidate, at_least=20)
    target = reference if isinstance(reference, Gaussian) else Gaussian.fit(reference)
    total = candidate.shape[0]
    counts = np.linspace(min(5000, total // 10), total, sizes).astype(int)
    distances = [frechet_distance(target, Gaussian.fit(candidate, count)) for count in counts]
    return float(np.polyfit(1 / counts, distances, 1)[1])
