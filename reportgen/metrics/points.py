"""Exact geometry of large sets of points: repeats, and the distance to the nearest point of another set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from reportgen.core.parallel import cores

_SHELL_THICKNESS = 1e-4
"""Points this close to a sphere, relative to its radius, are searched as a shell."""
_SHELL_SIZE = 2000
"""Fewer points than this are searched quickly in any tree."""
_CROWD = 100
"""From this many queries about equally near a centre, a search of their own is worth building."""


def _tree(points: np.ndarray) -> KDTree:
    # Cells split at their middle stay fat, which suits queries that lie off a thin cloud; medians do not.
    return KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def _query(tree: KDTree, points: np.ndarray, within: float = np.inf, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    return tree.query(points, k, distance_upper_bound=within, workers=cores() if len(points) > 5000 else 1)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def nearest_of(points: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the distance to the nearest of `others` and its index. The others must be distinct."""
    return _query(_tree(others), points)


def distinct_points(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different points in sorted order, and for each given point its index among them."""
    order = np.argsort(points[:, 0])
    if (np.diff(points[order, 0]) == 0).any():
        order = np.lexsort(points.T[::-1])
    ordered = points[order]
    is_new = np.ones(len(points), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    inverse = np.empty(len(points), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return ordered[is_new], inverse


def separated_rows(points: np.ndarray, tolerance: float) -> np.ndarray:
    """The rows left when each point in turn is kept unless one already kept lies within the tolerance.

    It is quick for points in random order: those that survive the earlier blocks then have few close pairs.
    """
    kept = np.arange(0)
    start, stop = 0, 64
    while start < len(points):
        block = np.arange(start, min(stop, len(points)))
        if len(kept):
            block = block[_query(_tree(points[kept]), points[block], tolerance * (1 + 1e-9))[0] > tolerance]
        earlier, later = _tree(points[block]).query_pairs(tolerance, output_type="ndarray").T
        survives = np.ones(len(block), bool)
        while len(earlier):
            waits = np.zeros(len(block), bool)
            waits[later] = True
            survives[later[~waits[earlier]]] = False
            is_open = survives[earlier] & survives[later]
            earlier, later = earlier[is_open], later[is_open]
        kept = np.concatenate([kept, block[survives]])
        start, stop = stop, 3 * stop
    return kept


@dataclass(frozen=True)
class _Shell:
    """Points that lie almost on one sphere.

    A tree is slow for a query off a thin curve, since a long stretch of it is almost equally near. So the query q
    is scaled by s on to the sphere. About the centre, |t − q|² is least where |t − sq|² + (s − 1)|t|² is, and two
    further coordinates supply that last term, so that the same point is found.
    """

    center: np.ndarray
    points: np.ndarray
    inner: float
    outer: float
    arc: float
    tree: KDTree

    @classmethod
    def around(cls, center: np.ndarray, points: np.ndarray, scale: float = 1.125) -> "_Shell":
        """The search is quickest for queries whose s is about `scale`."""
        offsets = points - center
        radii = _lengths(offsets)
        inner, outer = radii.min(), radii.max()
        span = outer**2 - inner**2
        depth = (outer**2 - radii**2) / span if span else np.zeros(len(points))
        arc = np.sqrt(span * (scale - 1) / 2)
        lifted = np.column_stack([offsets, arc * depth, arc * np.sqrt(np.maximum(1 - depth**2, 0))])
        return cls(center, points, inner, outer, arc, _tree(lifted))

    def lower_bounds(self, queries: np.ndarray) -> np.ndarray:
        radii = _lengths(queries - self.center)
        return np.maximum(self.inner - radii, radii - self.outer)

    def distances(self, queries: np.ndarray) -> np.ndarray:
        offsets = queries - self.center
        scale = self.outer / np.maximum(_lengths(offsets), self.outer * 1e-12)
        pull = (scale - 1) * (self.outer**2 - self.inner**2) / (2 * self.arc or 1)
        lifted = np.column_stack([offsets * scale[:, None], pull, np.zeros(len(queries))])
        return _lengths(queries - self.points[_query(self.tree, lifted)[1]])


class PointIndex:
    """Finds the distance to the nearest of a set of points.

    `centers` and `radius` say on which spheres many of them may lie. That changes the speed, never the answer.
    """

    def __init__(self, points: np.ndarray, centers: np.ndarray, radius: float) -> None:
        points = distinct_points(points)[0]  # A tree cannot split repeats.
        radii, owners = nearest_of(points, centers)
        owners[np.abs(radii - radius) >= _SHELL_THICKNESS * radius] = len(centers)
        crowded = np.flatnonzero(np.bincount(owners)[: len(centers)] >= _SHELL_SIZE)
        self._shells = [_Shell.around(centers[owner], points[owners == owner]) for owner in crowded]
        self._rest = _tree(points[~np.isin(owners, crowded)])
        self._points, self._centers, self._radius = points, centers, radius

    def distances(self, queries: np.ndarray) -> np.ndarray:
        found = np.full(len(queries), np.nan)
        for rows, shell in self._crowds(queries):
            found[rows] = shell.distances(queries[rows])
        others = np.isnan(found)
        found[others] = self._scattered(queries[others])
        return found

    @cached_property
    def _whole(self) -> KDTree:
        return _tree(self._points) if self._shells else self._rest

    def _crowds(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, _Shell]]:
        """Groups of queries deep inside a sphere, each with the only points that can be nearest to them.

        From there a whole sphere is almost equally near, however thick it is. But within d of the centre, the nearest
        point is at most 2d further from the centre than the innermost one.
        """
        if not self._radius or len(queries) < _CROWD:
            return
        offsets, owners = _query(_tree(self._centers), queries, self._radius / 4)
        deep = np.flatnonzero(np.isfinite(offsets))
        levels = np.log2(self._radius / np.maximum(offsets[deep], self._radius * 1e-12)).astype(int) // 2
        groups = owners[deep] * 32 + levels
        order = np.argsort(groups)
        for rows in np.split(deep[order], np.flatnonzero(np.diff(groups[order])) + 1):
            if len(rows) >= _CROWD:
                center, reach = self._centers[owners[rows[0]]], max(offsets[rows].max(), self._radius * 1e-12)
                innermost = self._whole.query(center)[0]
                if innermost > 2 * reach:
                    near = self._whole.query_ball_point(center, (innermost + 2 * reach) * (1 + 1e-12))
                    yield rows, _Shell.around(center, self._whole.data[near], 2 * innermost / reach)

    def _scattered(self, queries: np.ndarray) -> np.ndarray:
        best = _query(self._rest, queries)[0]
        if not self._shells:
            return best
        to_centers, nearest = _query(_tree(np.array([shell.center for shell in self._shells])), queries, k=2)
        closest = nearest[:, 0]
        for index, shell in enumerate(self._shells):
            own = np.flatnonzero(closest == index)
            best[own] = np.minimum(best[own], shell.distances(queries[own]))
        # Few queries are within reach of a second shell, and only those are tried against every other.
        unsure = np.flatnonzero(to_centers[:, 1] - max(shell.outer for shell in self._shells) < best)
        for index, shell in enumerate(self._shells):
            others = unsure[(closest[unsure] != index) & (shell.lower_bounds(queries[unsure]) < best[unsure])]
            best[others] = np.minimum(best[others], shell.distances(queries[others]))
        return best
