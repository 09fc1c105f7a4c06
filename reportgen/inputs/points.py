"""Sets of points: text tables, `.npy` and `.npz` files, and arrays in memory."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.arrays import StoredArray, in_memory, stored_array, stored_arrays
from reportgen.inputs.number_layouts import AXIS
from reportgen.inputs.number_tables import MAX_NUMBERS, NumberTable, read_numbers
from reportgen.inputs.sources import Source

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".xyz", "")
_ARRAY_KEYS = ("points", "samples", "arr_0")


@dataclass(frozen=True)
class PointSet:
    label: str
    points: np.ndarray
    """One row of float64 coordinates for each point. A failed point holds NaN or infinity."""
    notes: list[str]
    """What was decided in reading it."""


def read_points(source: Source, dimension: int | None = None) -> PointSet:
    """Read a set whose points must have `dimension` coordinates, if that is given."""
    notes: list[str] = []
    if source.array is not None:
        points = _load(in_memory(source.array, source.label), dimension)
    else:
        path = source.require_path("a set of points")
        suffix = path.suffix.lower()
        if path.is_dir() or suffix not in (*TEXT_SUFFIXES, ".npy", ".npz"):
            raise InputError(f"{source.label}: points must come in one CSV, TSV, text, .npy or .npz file")
        if suffix in TEXT_SUFFIXES:
            points, notes = _coordinates(read_numbers(path), dimension)
        else:
            array = stored_array(path, source.label) if suffix == ".npy" else _points_member(path, source.label)
            points = _load(array, dimension)
    if not len(points):
        points = np.empty((0, dimension or 0))
    if dimension and points.shape[1] != dimension:
        hint = "; transpose it, so that each point is a row" if len(points) == dimension else ""
        raise InputError(f"{source.label}: its points are {points.shape[1]}-D, and the centres {dimension}-D{hint}")
    return PointSet(source.label, points, notes)


def _points_member(path: Path, label: str) -> StoredArray:
    members = stored_arrays(path, label)
    tables = {key: array for key, array in members.items() if len(array.shape) == 2} or members
    chosen = list(tables) if len(tables) == 1 else [key for key in _ARRAY_KEYS if key in tables]
    if len(chosen) != 1 or (chosen == ["arr_0"] and "arr_1" in tables):
        held = ", ".join(members) or "nothing"
        raise InputError(f"{label} holds {held}; save one array of points, or give it the key 'points'")
    return tables[chosen[0]]


def _load(array: StoredArray, dimension: int | None) -> np.ndarray:
    if array.dtype.hasobject:
        array.load()  # Refuses, with the reason.
    is_flat = len(array.shape) == 1 and (dimension in (1, None) or array.shape == (0,))
    if array.dtype.kind not in "uif" or not (len(array.shape) == 2 or is_flat):
        raise InputError(
            f"{array.label} must hold numbers, a row for each point; its shape is {array.shape}, its type {array.dtype}"
        )
    if math.prod(array.shape) > MAX_NUMBERS:
        raise InputError(f"{array.label} is over the limit of {MAX_NUMBERS:,} numbers")
    points = array.load().astype(np.float64, copy=False)
    return points[:, None] if is_flat else points


def _coordinates(table: NumberTable, dimension: int | None) -> tuple[np.ndarray, list[str]]:
    """The columns that are coordinates, in the order of their axes, and notes on the others."""
    names, values, notes = table.names, table.values, table.notes.copy()
    columns = list(range(len(names)))
    if any(names) and not names[0]:  # pandas leaves its index unnamed.
        del columns[0]
    elif not any(names) and len(columns) - 1 == dimension and _counts_up(values[:, 0]):
        del columns[0]
        notes.append("the first column was taken for row numbers")
    axes = {column: match for column in columns if (match := AXIS.fullmatch(names[column]))}
    if len(axes) == len(columns) or (len(axes) > 1 and len(columns) != dimension):
        columns = sorted(axes, key=lambda column: (axes[column]["letter"] or "", int(axes[column]["number"] or 0)))
    unused = [name for column, name in enumerate(names) if name and column not in columns]
    notes += [f"the column '{name}' was not taken for a coordinate" for name in unused]
    return np.ascontiguousarray(values[:, columns]), notes


def _counts_up(column: np.ndarray) -> bool:
    return len(column) > 1 and column[0] in (0, 1) and bool((np.diff(column) == 1).all())
