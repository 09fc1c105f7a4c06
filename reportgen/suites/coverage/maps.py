"""Points reduced to what a map of them needs: a few dots, or a grid of counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.suites.coverage.draws import Draw
from reportgen.suites.coverage.targets import Target

MAX_DOTS = 1500
_CELLS = 180


@dataclass(frozen=True)
class Plane:
    """A square window on the centres. Beyond two dimensions, it lies in the plane where they spread most."""

    target: Target
    axes: np.ndarray
    middle: np.ndarray
    half_side: float

    @classmethod
    def of(cls, target: Target) -> Self:
        axes = np.eye(target.dimension, 2)
        if target.dimension > 2 and len(target.centers) > 1:
            axes = np.linalg.svd(target.centers - target.centers.mean(axis=0), full_matrices=False)[2][:2].T
        flat = target.centers @ axes
        reach = np.ptp(flat, axis=0).max() / 2 + target.accept
        return cls(target, axes, (flat.min(axis=0) + flat.max(axis=0)) / 2, 1.15 * reach)

    @property
    def window(self) -> np.ndarray:
        return np.column_stack([self.middle - self.half_side, self.middle + self.half_side])

    def project(self, points: np.ndarray) -> np.ndarray:
        flat = points @ self.axes
        if self.target.dimension == 1:  # Points on a line would hide each other, so they rise in file order.
            flat[:, 1] = ((np.arange(len(points)) + 0.5) / max(len(points), 1) - 0.5) * 1.9 * self.half_side
        return flat

    def map_of(self, draw: Draw, show_sources: bool) -> dict[str, np.ndarray]:
        flat = self.project(draw.points[draw.usable])
        cells = np.floor((flat - self.window[:, 0]) * (_CELLS / (2 * self.half_side)))
        inside = ((cells >= 0) & (cells < _CELLS)).all(axis=1)
        withheld = draw.is_source[draw.usable] & (not show_sources and len(flat) <= MAX_DOTS)
        inside &= ~withheld
        unseen = {"unseen": np.array(len(draw) - inside.sum()), "withheld": withheld.sum()}
        if len(flat) > MAX_DOTS:
            index = (cells[inside] @ (1, _CELLS)).astype(np.intp)
            return unseen | {"grid": np.bincount(index, minlength=_CELLS**2).reshape(_CELLS, _CELLS)}
        _, first, repeats = np.unique(draw.identity[draw.usable], return_index=True, return_counts=True)
        first, repeats = first[inside[first]], repeats[inside[first]]
        return unseen | {"dots": flat[first], "repeats": repeats, "accepted": draw.accepted[draw.usable][first]}
