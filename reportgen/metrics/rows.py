"""Matrices that may be too large to hold, and so are read in blocks of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from reportgen.core.errors import InputError

_BLOCK_VALUES = 1 << 24


class Rows(Protocol):
    """An array, or anything that gives one for a slice or a list of rows."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


@dataclass(frozen=True)
class ChosenRows:
    """Some rows of a matrix, read only when asked for."""

    matrix: Rows
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.matrix.shape[1]

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        return self.matrix[self.rows[rows]]


class ArrayError(InputError, ValueError):
    """A metric was given arrays that it cannot use."""


def spans(count: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def blocks(matrix: Rows, count: int | None = None) -> Iterator[np.ndarray]:
    """Float64 copies of the first `count` rows, a bounded block at a time."""
    step = max(1, _BLOCK_VALUES // matrix.shape[1])
    return (np.array(matrix[rows], np.float64) for rows in spans(matrix.shape[0] if count is None else count, step))


def check_finite(*arrays: Any) -> None:
    if not all(np.isfinite(np.asarray(array)).all() for array in arrays):
        raise ArrayError("the arrays hold NaN or infinite values; leave out those rows, and report how many they were")


def check_sets(*sets: Rows, at_least: int) -> None:
    shapes = [tuple(matrix.shape) for matrix in sets]
    if any(len(shape) != 2 or shape[1] != shapes[0][-1] or shape[0] < at_least for shape in shapes):
        raise ArrayError(f"expected 2-D sets of equal width with at least {at_least} rows, not shapes {shapes}")
    # Only arrays come from callers. Other rows are reportgen's own, and were checked when they were read.
    for matrix in (matrix for matrix in sets if hasattr(matrix, "__array__")):
        check_finite(*(matrix[rows] for rows in spans(matrix.shape[0], 4096)))


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)
