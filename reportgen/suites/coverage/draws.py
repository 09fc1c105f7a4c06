"""One draw of points, judged point by point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.metrics.points import PointIndex, distinct_points, nearest_of, separated_rows
from reportgen.suites.coverage.settings import Settings
from reportgen.suites.coverage.targets import Target, is_usable

EXACT = 1e-10


@dataclass(frozen=True)
class Draw:
    """Every array has an entry for each point. A failed point has NaN for distances and −1 for indices."""

    settings: Settings
    points: np.ndarray
    identity: np.ndarray
    """Equal for equal points, and rising with their sorted order."""
    center: np.ndarray
    distances: Mapping[str, np.ndarray]
    """To the nearest point of `center`, and of `training` and `development` where those are given."""

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | np.ndarray) -> "Draw":
        distances = {name: values[rows] for name, values in self.distances.items()}
        return Draw(self.settings, self.points[rows], self.identity[rows], self.center[rows], distances)

    @property
    def target(self) -> Target:
        return self.settings.target

    @property
    def usable(self) -> np.ndarray:
        return self.identity >= 0

    @property
    def accepted(self) -> np.ndarray:
        return self.distances["center"] <= self.target.accept

    @property
    def residuals(self) -> np.ndarray:
        """The distance to the ring. One too small for the coordinates to express is 0."""
        residuals = np.abs(self.distances["center"] - self.target.radius)
        resolution = 2 * np.spacing(np.abs(self.target.centers).max() + self.target.radius)
        return np.where(residuals <= resolution, 0.0, residuals)

    @cached_property
    def mode_counts(self) -> np.ndarray:
        return np.bincount(self.center[self.accepted], minlength=len(self.target.centers))

    @property
    def modes(self) -> int:
        return int(np.count_nonzero(self.mode_counts))

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.identity[self.usable])))

    @cached_property
    def separated(self) -> np.ndarray:
        """The rows of the points that count as distinct at the tolerance."""
        # Sorted, then shuffled in one fixed way, so that the order of the file cannot change the count.
        rows = np.full(self.identity.max(initial=-1) + 1, -1)
        rows[self.identity[self.usable]] = np.flatnonzero(self.usable)
        shuffled = np.random.default_rng(0).permutation(rows[rows >= 0])
        return shuffled[separated_rows(self.points[shuffled], self.settings.tolerance)]

    def coordinates(self, most: int, show_sources: bool) -> dict[str, np.ndarray]:
        """By the name of each of the first axes. Copies of real points have none unless sources may be shown."""
        dimension = min(self.target.dimension, most)
        axes = "xyz"[:dimension] if self.target.dimension <= 3 else [f"x{axis}" for axis in range(dimension)]
        points = self.points[:, :dimension]
        return dict(
            zip(axes, (points if show_sources else np.where(self.is_source[:, None], np.nan, points)).T, strict=True)
        )

    def flagged(self, threshold: float) -> int:
        return int((self.distances["training"] < threshold).sum())

    def copies(self, role: str = "training") -> int:
        return int((self.distances[role] <= EXACT).sum())

    @property
    def is_source(self) -> np.ndarray:
        """Whether each point equals a training or development point."""
        real = [values <= EXACT for role, values in self.distances.items() if role != "center"]
        return np.any([np.zeros(len(self), bool), *real], axis=0)


@dataclass(frozen=True)
class AllDraws:
    draws: Sequence[Draw]
    seed: int


def judge_points(points: np.ndarray, settings: Settings, references: Mapping[str, PointIndex]) -> Draw:
    usable = is_usable(points)
    different, inverse = distinct_points(points[usable])
    identity = np.full(len(points), -1)
    identity[usable] = inverse
    to_center, center = nearest_of(different, settings.target.centers)
    distances = {"center": to_center} | {name: index.distances(different) for name, index in references.items()}
    # The identity −1 of a failed point selects the appended value.
    by_point = {name: np.append(values, np.nan)[identity] for name, values in distances.items()}
    return Draw(settings, points, identity, np.append(center, -1)[identity], by_point)
