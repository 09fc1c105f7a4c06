"""One pass over all pairs of samples, which KID and the four neighbour metrics share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reportgen.metrics.distances import NUMPY, Backend, Cloud, Span, products, tiles_of, to_distances

PRECISION_K, DENSITY_K = 3, 5
Advance = Callable[[int], None]


class Radii(NamedTuple):
    """The neighbours that a neighbourhood reaches: for precision and recall, and for density and coverage."""

    precision_k: int = PRECISION_K
    density_k: int = DENSITY_K
    strict: bool = False
    """Whether the edge lies outside for precision and recall, as it always does for the other two."""


_DEFAULT_RADII = Radii()


@dataclass(frozen=True)
class Within:
    """A set against itself, each sample's pair with itself left out."""

    radii: np.ndarray
    """Squared distances to each sample's few nearest others, sorted; infinite where there are fewer."""
    kernel_sums: np.ndarray
    kernel_squares: np.ndarray


@dataclass(frozen=True)
class Between:
    """A reference against a candidate."""

    remoteness: np.ndarray
    """For each candidate sample, its least distance to a real one in units of that one's radius: up to 1 is precise."""
    crowding: np.ndarray
    """For each candidate sample, the real neighbourhoods that hold it."""
    recalled: np.ndarray
    covered: np.ndarray
    reference_sums: np.ndarray
    candidate_sums: np.ndarray
    kernel_squares: float


class _Kernel:
    """(x·y/d + 1)³, computed at a scale near 1 so that float32 neither overflows nor loses the differences."""

    def __init__(self, first: Cloud, second: Cloud, backend: Backend) -> None:
        width, dtype = len(first.centre), first.centre.dtype
        typical = max(np.mean(cloud.norms + 2 * cloud.along) for cloud in (first, second)) / width + 1
        self.scale = typical**3
        self._factor = float(1 / (width * typical))
        self._offsets = [((cloud.along / width + 0.5) / typical).astype(dtype) for cloud in (first, second)]
        self._backend = backend

    def tile(self, centred_products: Any, tile: Span) -> Any:
        base = centred_products * self._factor
        base += self._backend.place(self._offsets[0][tile[0], None])
        base += self._backend.place(self._offsets[1][tile[1]])
        cubes = base * base
        cubes *= base
        return cubes

    def sums(self, cubes: Any) -> tuple[np.ndarray, np.ndarray, float]:
        """Row sums, column sums and the sum of squares, in float64. The tile is used up."""
        rows, columns = (self._backend.fetch(cubes.sum(axis)).astype(np.float64) for axis in (1, 0))
        # Row sums are pairwise and nearly exact; column sums are not, so they are made to agree in total.
        columns += (rows.sum() - columns.sum()) / len(columns)
        cubes *= cubes
        squares = self._backend.fetch(cubes.sum(1)).sum(dtype=np.float64)
        return rows * self.scale, columns * self.scale, float(squares) * self.scale**2


def within(cloud: Cloud, backend: Backend = NUMPY, advance: Advance | None = None, k: int = DENSITY_K) -> Within:
    kernel = _Kernel(cloud, cloud, backend)

    def work(tile: Span) -> Any:
        centred = products(cloud, cloud, tile, backend)
        cubes = kernel.tile(centred, tile)
        distances = to_distances(centred, cloud, cloud, tile, backend)
        sides = [distances, distances.T]
        if tile[0] == tile[1]:
            diagonal = backend.place(np.arange(len(cubes)))
            cubes[diagonal, diagonal], distances[diagonal, diagonal] = 0, np.inf
            sides.pop()
        return kernel.sums(cubes), [backend.fetch(backend.smallest(side, k)) for side in sides]

    radii = np.full((len(cloud), k), np.inf, cloud.centre.dtype)
    sums, squares = np.zeros(len(cloud)), 0.0
    tiles = tiles_of(cloud, cloud, backend)
    for tile, ((*side_sums, tile_squares), closest) in zip(tiles, backend.map(work, tiles), strict=True):
        for rows, side_sum, smallest in zip(tile, side_sums, closest, strict=False):
            sums[rows] += side_sum
            squares += tile_squares
            radii[rows] = np.sort(np.hstack([radii[rows], smallest]), axis=1)[:, :k]
            if advance:
                advance(len(side_sums[0]) * len(side_sums[1]))
    radii[radii <= cloud.rounding(np.zeros(1, radii.dtype))[:, None]] = 0
    return Within(radii, sums, np.array(squares))


def _limit(cloud: Cloud, own: Within, k: int, inclusive: bool) -> np.ndarray:
    """The k-th radius, moved by the rounding error so that a tie falls on the side that the metric's authors chose."""
    radius = np.nan_to_num(own.radii[:, k - 1], posinf=0)
    if inclusive:
        return radius + cloud.rounding(radius)
    return np.where(radius > 0, radius - cloud.rounding(radius), -np.inf).astype(radius.dtype)


def between(
    reference: Cloud,
    reference_own: Within,
    candidate: Cloud,
    candidate_own: Within,
    backend: Backend = NUMPY,
    advance: Advance | None = None,
    radii: Radii = _DEFAULT_RADII,
) -> Between:
    kernel = _Kernel(reference, candidate, backend)
    precision_radius = _limit(reference, reference_own, radii.precision_k, inclusive=not radii.strict)
    is_empty = precision_radius <= 0  # A strict neighbourhood of radius 0 holds nothing.
    inverse_radius = 1 / np.where(is_empty, 1, precision_radius)
    density_radius = _limit(reference, reference_own, radii.density_k, inclusive=False)
    recall_radius = _limit(candidate, candidate_own, radii.precision_k, inclusive=not radii.strict)

    def work(tile: Span) -> Any:
        centred = products(reference, candidate, tile, backend)
        kernel_sums = kernel.sums(kernel.tile(centred, tile))
        distances = to_distances(centred, reference, candidate, tile, backend)
        recalled = (distances <= backend.place(recall_radius[tile[1]])).any(1)
        inside = distances < backend.place(density_radius[tile[0], None])
        with np.errstate(over="ignore"):
            distances *= backend.place(inverse_radius[tile[0], None])
        if is_empty[tile[0]].any():
            distances[backend.place(is_empty[tile[0]])] = np.inf
        found = (backend.least(distances, 0), inside.sum(0), recalled, inside.any(1))
        return *map(backend.fetch, found), *kernel_sums

    remoteness, crowding = np.full(len(candidate), np.inf), np.zeros(len(candidate), np.int64)
    recalled, covered = np.zeros((2, len(reference)), bool)
    reference_sums, candidate_sums, squares = np.zeros(len(reference)), np.zeros(len(candidate)), 0.0
    tiles = tiles_of(reference, candidate, backend)
    for (a, b), found in zip(tiles, backend.map(work, tiles), strict=True):
        remoteness[b] = np.minimum(remoteness[b], found[0])
        crowding[b] += found[1]
        recalled[a] |= found[2]
        covered[a] |= found[3]
        reference_sums[a] += found[4]
        candidate_sums[b] += found[5]
        squares += found[6]
        if advance:
            advance(len(found[4]) * len(found[5]))
    return Between(np.sqrt(remoteness.clip(0)), crowding, recalled, covered, reference_sums, candidate_sums, squares)


@dataclass(frozen=True)
class Pairing:
    """Everything that the pass knows about a reference and a candidate."""

    reference: Within
    candidate: Within
    cross: Between

    @property
    def sizes(self) -> tuple[int, int]:
        """Of the reference and of the candidate."""
        return len(self.cross.recalled), len(self.cross.crowding)


def pair_up(reference: np.ndarray, candidate: np.ndarray, backend: Backend = NUMPY) -> Pairing:
    real = Cloud.around(reference)
    made = Cloud.around(candidate, real.centre)
    real_own, made_own = within(real, backend), within(made, backend)
    return Pairing(real_own, made_own, between(real, real_own, made, made_own, backend))
