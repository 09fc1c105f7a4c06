"""One draw of points, judged point by point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.metrics.points import PointIndex, distinct_points, nearest_of, separated_points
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

    def first(self, count: int) -> "Draw":
        distances = {name: values[:count] for name, values in self.distances.items()}
        return Draw(self.settings, self.points[:count], self.identity[:count], self.center[:count], distances)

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

    def separated(self) -> int:
        # Sorted, then shuffled in one fixed way, so that the order of the file cannot change the count.
        rows = np.full(self.identity.max(initial=-1) + 1, -1)
        rows[self.identity[self.usable]] = np.flatnonzero(self.usable)
        shuffled = np.random.default_rng(0).permutation(rows[rows >= 0])
        return len(separated_points(self.points[shuffled], self.settings.tolerance))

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
