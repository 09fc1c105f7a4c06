"""What the checkers of the three families have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from reportgen.suites.scm.kinds import SIDE

FALSE_ALARM = 0.001
"""The share of valid images that a rule with a tolerance may flag."""

Columns = Mapping[str, np.ndarray]
"""Scores and facts by name, with a value for each image that could be judged."""


WHOLE_IMAGE = "the whole image"


class Fault(NamedTuple):
    """One breach of a rule, in words."""

    rule: str
    where: str
    found: str
    required: str
    places: Sequence[int] = ()
    """The tiles or cells to outline."""
    spots: Sequence[tuple[float, float]] = ()
    """Where the places are no tiles, the x and y of the middle of each."""


class Reading(NamedTuple):
    values: tuple[float | np.number, ...]
    """A score for each rule, then the checker's facts. A rule is kept while its score is at most its limit."""
    signature: np.ndarray
    """A few bytes that a repeat of the image shares, even through slight noise or blur."""
    explain: Callable[[str, float], Iterable[Fault]]
    """From a broken rule and its limit to the faults, the gravest first where they differ."""

    def faults(self, limits: Mapping[str, float]) -> list[Fault]:
        broken = (rule for (rule, limit), score in zip(limits.items(), self.values, strict=False) if score > limit)
        return [fault for rule in broken for fault in self.explain(rule, limits[rule])]


class Checker(ABC):
    limits: ClassVar[dict[str, float]]
    """By rule: 0 where the score counts mistakes, 1 where it is a multiple of a tolerance."""
    facts: ClassVar[tuple[str, ...]]
    classes: ClassVar[tuple[str, ...]]
    expected: ClassVar[np.ndarray]
    """The share that each class has among valid images."""
    tally: ClassVar[tuple[str, str, tuple[int, ...]]]
    """The fact that shows ensemble against single image, its label, and its legal values."""
    tiles: ClassVar[int] = 0
    """How many a side, where an image is a grid."""
    repeat_distance: ClassVar[float]
    """The root mean square difference of two signatures up to which one repeats the other."""

    @abstractmethod
    def read(self, pixels: np.ndarray) -> Reading: ...

    @abstractmethod
    def marks(self, pixels: np.ndarray, faults: Sequence[Fault]) -> np.ndarray:
        """A map of the faults' places: 0, or a number for each place."""

    def class_counts(self, columns: Columns) -> np.ndarray:
        found = columns["class"].astype(int)
        return np.bincount(found, minlength=len(self.classes) + 1)[1:]

    def seems_foreign(self, columns: Columns) -> bool:
        """Whether a set is so far from these patterns that it was probably made from others."""
        return False

    def legend(self) -> Sequence[np.ndarray]:
        """A picture of each pattern."""
        return ()


def cut(pixels: np.ndarray, side: int) -> np.ndarray:
    """The square tiles of an image in reading order, each as one row."""
    count = SIDE // side
    # Moving a tile's row as one item is several times faster than moving its bytes.
    rows = np.ascontiguousarray(pixels).view(f"V{side}").reshape(count, side, count)
    return np.ascontiguousarray(rows.swapaxes(1, 2)).view(np.uint8).reshape(count * count, side * side)


def assemble(tiles: np.ndarray) -> np.ndarray:
    """The inverse of `cut`."""
    count = round(len(tiles) ** 0.5)
    return tiles.reshape(count, count, SIDE // count, -1).swapaxes(1, 2).reshape(SIDE, SIDE)


def tile_at(number: int, count: int) -> str:
    """The position of a tile in a grid of `count` a side."""
    return f"row {number // count + 1}, column {number % count + 1}"


def tile_marks(faults: Sequence[Fault], count: int, joined: str = "") -> np.ndarray:
    """The map of marks for a grid. A fault of the rule `joined` gets one outline round all its tiles."""
    numbers = np.zeros(count * count, np.uint16)
    for index, fault in sorted(enumerate(faults), key=lambda item: item[1].rule != joined):
        places = np.array(fault.places, int)
        numbers[places] = count * count + index + 1 if fault.rule == joined else places + 1
    return numbers.reshape(count, count).repeat(SIDE // count, axis=0).repeat(SIDE // count, axis=1)


def to_pixels(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)
