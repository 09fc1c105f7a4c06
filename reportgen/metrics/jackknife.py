"""FID's standard error and bias from one draw, by the exact leave-one-out jackknife.

Leaving a sample out changes the covariance by rank one. What that does to the trace of the matrix root is an integral
over the eigenvalues of the whole set, so one eigendecomposition serves every sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.metrics.frechet import Gaussian, distance_from_roots, significant
from reportgen.metrics.rows import Rows, check_sets, spans

_NODES = 128
_BLOCK = 2048


@dataclass(frozen=True)
class Jackknife:
    """The reference is held fixed, and the samples are taken to be independent."""

    value: float
    contributions: np.ndarray
    """For each sample, FID less the FID without it."""

    @property
    def standard_error(self) -> float:
        return float(np.sqrt((len(self.contributions) - 1) * self.contributions.var()))

    @property
    def corrected(self) -> float:
        """Less its bias of order 1/n. It is still far off at small n, but nearly equally so for every model."""
        return float(self.value + (len(self.contributions) - 1) * self.contributions.mean())


def _root_changes(coordinates: np.ndarray, eigenvalues: np.ndarray, weight: float) -> np.ndarray:
    """How tr √diag(eigenvalues) changes when `weight` times each row's outer product is taken from the matrix."""
    if not eigenvalues.size:
        return np.zeros(len(coordinates))
    logs, step = np.linspace(np.log(eigenvalues.min()) - 32, np.log(eigenvalues.max()) + 30, _NODES, retstep=True)
    nodes = np.exp(logs)
    taken = np.square(coordinates, dtype=np.float64) @ (weight / (eigenvalues[:, None] + nodes))
    return np.log1p(-np.minimum(taken, 1 - 1e-16)) @ np.sqrt(nodes) * (step / (2 * np.pi))


def fid_jackknife(reference: Gaussian, samples: Rows, fitted: Gaussian | None = None) -> Jackknife:
    """FID with each sample's contribution to it. `fitted` is the samples' Gaussian, where that is at hand."""
    check_sets(samples, at_least=3)
    n, width = samples.shape
    fitted = fitted or Gaussian.fit(samples)
    cross = reference.factor @ fitted.factor.T
    # With few samples the factor's rows are the samples, and the smaller problem gives their coordinates directly.
    is_few = n <= min(width, len(reference.factor))
    eigenvalues, vectors = np.linalg.eigh(cross.T @ cross if is_few else cross @ cross.T)
    kept = significant(eigenvalues)
    eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
    # Where no single sample carries a direction alone, float32 is exact enough and twice as fast.
    dtype = np.float32 if n > 2 * width > 512 else np.float64
    projection = None if is_few else reference.factor.T.astype(dtype) @ vectors.astype(dtype)

    shift, root_trace = fitted.mean - reference.mean, np.sqrt(eigenvalues).sum()
    weight, growth = n / (n - 1) ** 2, (n - 1) / (n - 2)
    trace = np.einsum("ij,ij", fitted.factor, fitted.factor)

    def contributions() -> Iterator[np.ndarray]:
        for rows in spans(n, _BLOCK):
            centred = samples[rows] - fitted.mean
            norms = np.einsum("ij,ij->i", centred, centred)
            if projection is None:
                coordinates = vectors[rows] * np.sqrt((n - 1) * eigenvalues)
            else:
                coordinates = centred.astype(dtype, copy=False) @ projection
            roots = root_trace + _root_changes(coordinates, eigenvalues, weight)
            of_mean = 2 * centred @ shift / (n - 1) - norms / (n - 1) ** 2
            yield of_mean + trace - growth * (trace - weight * norms) - 2 * (root_trace - np.sqrt(growth) * roots)

    return Jackknife(distance_from_roots(reference, fitted, root_trace), np.concatenate(list(contributions())))
