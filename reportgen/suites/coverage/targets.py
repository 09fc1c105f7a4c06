"""The modes that points are judged against."""

import math
from dataclasses import dataclass

import numpy as np

MAX_MODES = 10_000
LARGEST = 1e100
"""A point with a larger coordinate counts as failed, so that squared distances stay finite."""


def is_usable(points: np.ndarray) -> np.ndarray:
    return (np.abs(points) <= LARGEST).all(axis=1)


@dataclass(frozen=True)
class Preset:
    centers: tuple[tuple[float, float], ...]
    radius: float
    margin: float
    """How far beyond the radius a point is still accepted."""


DEFAULT_PRESET = "four-rings"
# The two mixtures have Gaussian modes of deviation 0.02 and 0.05, and accept points within three deviations.
PRESETS = {
    DEFAULT_PRESET: Preset(((-1, -1), (-1, 1), (1, -1), (1, 1)), 0.2, 0.25),
    "ring-of-8": Preset(
        tuple((2 * math.cos(step * math.pi / 4), 2 * math.sin(step * math.pi / 4)) for step in range(8)), 0, 0.06
    ),
    "grid-of-25": Preset(tuple((x, y) for x in range(-4, 5, 2) for y in range(-4, 5, 2)), 0, 0.15),
}


@dataclass(frozen=True)
class Target:
    centers: np.ndarray
    radius: float
    accept: float
    shares: np.ndarray
    """The expected share of each centre; they sum to 1."""
    notes: list[str]
    """What was decided in reading the centres."""

    @property
    def dimension(self) -> int:
        return self.centers.shape[1]

    def center_names(self) -> list[str]:
        """Coordinates where they are short enough to read, or else numbers."""
        if self.dimension > 3:
            return [f"centre {index + 1}" for index in range(len(self.centers))]
        return [f"({', '.join(f'{round(x, 9) + 0.0:.4g}' for x in center)})" for center in self.centers]
