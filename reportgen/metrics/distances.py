"""Squared distances between two sets, a tile at a time, so that memory never grows with n²."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.core.parallel import parallel_map
from reportgen.metrics.rows import Rows, blocks, spans

Span = tuple[slice, slice]


class Backend:
    """Where tiles are computed. This one is NumPy; a GPU's has the same few operations."""

    tile = 1280

    def place(self, array: np.ndarray) -> Any:
        return array

    def fetch(self, array: Any) -> np.ndarray:
        return array

    def least(self, array: Any, axis: int) -> Any:
        return array.min(axis)

    def smallest(self, array: Any, count: int) -> Any:
        """Each row's `count` smallest values, in any order."""
        rows = np.array(array, order="C")
        rows.partition(min(count, rows.shape[1]) - 1, axis=1)
        return rows[:, :count].copy()

    def map(self, work: Callable[[Span], Any], tiles: list[Span]) -> Iterator[Any]:
        if len(tiles) == 1:
            yield work(tiles[0])
            return
        # A tile per core: BLAS's own threads would leave all but one core idle between the products.
        with threadpool_limits(1):
            yield from parallel_map(work, tiles)


NUMPY = Backend()


@dataclass(frozen=True)
class Cloud:
    """A set of points seen from a centre. Distances between centred points lose fewer digits."""

    points: Rows
    centre: np.ndarray
    norms: np.ndarray
    """Squared distances from the centre."""
    along: np.ndarray
    """(x − c)·c + ‖c‖²/2, so that x·y is the centred product plus this of both."""

    @classmethod
    def around(cls, points: Rows, centre: np.ndarray | None = None) -> Self:
        if centre is None:
            # Few dimensions bring very close neighbours, and make float64 cheap.
            dtype = np.float32 if points.shape[1] > 256 else np.float64
            centre = np.asarray(np.mean(points[:1024], axis=0, dtype=np.float64), dtype)
        exact = centre.astype(np.float64)
        norms, along = [], []
        for block in blocks(points):
            block -= exact
            norms.append(np.einsum("ij,ij->i", block, block))
            along.append(block @ exact + exact @ exact / 2)
        return cls(points, centre, np.concatenate(norms).astype(centre.dtype), np.concatenate(along))

    def __len__(self) -> int:
        return len(self.norms)

    def centred(self, rows: slice, backend: Backend) -> Any:
        return backend.place(np.asarray(self.points[rows], self.centre.dtype)) - backend.place(self.centre)

    def rounding(self, distances: np.ndarray) -> np.ndarray:
        """How far rounding can move a squared distance of this size from each point."""
        limits = np.finfo(self.centre.dtype)
        return 8 * limits.eps * (2 * self.norms + distances) + np.sqrt(limits.tiny)


def tiles_of(first: Cloud, second: Cloud, backend: Backend) -> list[Span]:
    """Every tile, or for a set against itself those on and above the diagonal."""
    rows, columns = (spans(len(cloud), backend.tile) for cloud in (first, second))
    return [(a, b) for a in rows for b in columns if first is not second or a.start <= b.start]


def products(first: Cloud, second: Cloud, tile: Span, backend: Backend) -> Any:
    left = first.centred(tile[0], backend)
    # BLAS does half the work for a block times itself.
    return left @ (left if first is second and tile[0] == tile[1] else second.centred(tile[1], backend)).T


def to_distances(centred_products: Any, first: Cloud, second: Cloud, tile: Span, backend: Backend) -> Any:
    """Turn a tile of products into squared distances, in place."""
    centred_products *= -2
    centred_products += backend.place(first.norms[tile[0], None])
    centred_products += backend.place(second.norms[tile[1]])
    return centred_products


def distance_tiles(
    first: Cloud, second: Cloud, work: Callable[[Any, Span], Any], backend: Backend = NUMPY
) -> Iterable[tuple[Span, Any]]:
    """`work(squared distances, tile)` for each tile, in order."""
    tiles = tiles_of(first, second, backend)

    def one(tile: Span) -> Any:
        return work(to_distances(products(first, second, tile, backend), first, second, tile, backend), tile)

    return zip(tiles, backend.map(one, tiles), strict=True)


def nearest(queries: Rows, base: Rows, count: int, backend: Backend = NUMPY) -> tuple[np.ndarray, np.ndarray]:
    """Each query's sorted distances to its `count` nearest base points, and the row of the very nearest."""
    known = Cloud.around(base)
    asked = Cloud.around(queries, known.centre)
    best = np.full((len(asked), count), np.inf, known.centre.dtype)
    rows = np.zeros(len(asked), np.int64)

    def closest(distances: Any, _: Span) -> tuple[np.ndarray, np.ndarray]:
        return backend.fetch(backend.smallest(distances, count)), backend.fetch(distances.argmin(1))

    for (a, b), (smallest, positions) in distance_tiles(asked, known, closest, backend):
        rows[a] = np.where(smallest.min(axis=1) < best[a, 0], positions + b.start, rows[a])
        best[a] = np.sort(np.hstack([best[a], smallest]), axis=1)[:, :count]
    best[best <= asked.rounding(np.zeros(1, best.dtype))[:, None]] = 0
    return np.sqrt(best), rows
