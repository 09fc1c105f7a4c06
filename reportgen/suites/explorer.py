"""What a suite hands to `recorder.samples`, for the sample explorer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.inputs.samples import Sample

Loader = Callable[[list[int]], Iterable[tuple[int, np.ndarray | Sample]]]
"""From rows to their pictures, in any order and one at a time. It skips the rows that have none."""
Cells = Sequence[Any] | np.ndarray


class Order(NamedTuple):
    """The column that puts a metric's worst samples first."""

    column: str
    descending: bool = True


class Shape(NamedTuple):
    """Drawn over a picture. A box has two opposite corners."""

    kind: Literal["box", "polygon", "line", "point"]
    points: Sequence[tuple[float, float]]
    """Each is x and y, in the picture's pixels."""
    label: str = ""
    is_fault: bool = True


class Details(NamedTuple):
    """What only the large view shows of a sample."""

    lines: Sequence[tuple[str, str]] = ()
    """Each is a heading and its text."""
    shapes: Sequence[Shape] = ()


@dataclass(frozen=True)
class Samples:
    """The samples of one draw. The functions are called only for the rows that the explorer holds."""

    names: Sequence[str]
    pictures: Loader | None = None
    columns: Mapping[str, Cells] = field(default_factory=dict)
    """By heading. Numbers sort, True flags a sample, and a string or a list of strings filters.

    None, NaN and the rows past a short column's end are empty."""
    failing: Mapping[str, str | Order | Cells] = field(default_factory=dict)
    """By the key of a metric or a check: the heading of a flag, an order, or whether each sample fails."""
    details: Callable[[list[int]], Iterable[Details]] | None = None
    private: Callable[[list[int]], Sequence[bool]] | None = None
    """Which of some rows the suite itself knows to be private, beyond what the guard finds."""
    sources: Mapping[str, Loader] = field(default_factory=dict)
    """By caption, real pictures to show beside each sample. They are read only with `show_sources`."""
    keys: Sequence[str] | None = None
    """What sets samples of different candidates side by side, where it is not their name."""
    draw: Sequence[int] | None = None
    """The rows in a seeded order, where the keys should not give it."""
    drawable: int | None = None
    """Where only so many of the first rows are a fair sample. The others are held if they are flagged."""
    total: int | None = None
    flagged: Mapping[str, int] = field(default_factory=dict)
    """Where not every sample has a row: how many there are, and how many have each flag."""
