"""Ready-made features and statistics, which need no network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.hashing import array_digest
from reportgen.inputs.arrays import MAX_SAMPLES, StoredArray, in_memory, stored_array, stored_arrays
from reportgen.inputs.listings import Entry, Selection
from reportgen.inputs.sources import Source
from reportgen.metrics.rows import Rows, spans

MAX_WIDTH = 16_384
HELD_IN_MEMORY_BYTES = 1 << 30
"""Larger matrices of features stay on disk."""
_WINDOW_BYTES = 1 << 26
STATED = ("encoder", "protocol", "weights_sha256", "n")
"""What a statistics file can say about how it was made."""


def feature_array(source: Source) -> StoredArray | None:
    """The source as a 2-D array of features, or None where it is something else."""
    if source.array is not None:
        array = in_memory(source.array, source.label)
    elif source.path and source.path.is_file() and source.path.suffix.lower() == ".npy":
        array = stored_array(source.path, source.label)
    else:
        return None
    if len(array.shape) != 2:
        return None
    if array.dtype.kind != "f":
        raise InputError(f"{source.label}: a 2-D array is read as features, which must be floats, not {array.dtype}")
    if not (0 < array.shape[0] <= MAX_SAMPLES and 0 < array.shape[1] <= MAX_WIDTH):
        raise InputError(
            f"{source.label} has shape {array.shape}; features need 1 to {MAX_SAMPLES:,} rows "
            f"of 1 to {MAX_WIDTH:,} values"
        )
    return array


@dataclass(frozen=True)
class FileRows:
    """Chosen rows of a `.npy` file. The file is mapped one window at a time, so that little of it stays in memory."""

    path: Path
    positions: np.ndarray
    shape: tuple[int, ...]

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        wanted = self.positions[rows]
        found = np.empty((len(wanted), self.shape[1]), np.float32)
        windows = wanted // max(1, _WINDOW_BYTES // (4 * self.shape[1]))
        for window in np.unique(windows):
            found[windows == window] = np.load(self.path, mmap_mode="r")[wanted[windows == window]]
        return found

    def in_file_order(self) -> "FileRows":
        """The same rows, where their order does not matter and reading straight through is faster."""
        return FileRows(self.path, np.sort(self.positions), self.shape)


def list_rows(array: StoredArray) -> list[Entry]:
    entries: list[Entry] = []
    for block in array.blocks():
        with np.errstate(over="ignore"):
            rows = np.ascontiguousarray(block, np.float32)
        for row, is_finite in zip(rows, np.ravel(np.isfinite(rows).all(axis=1)), strict=True):
            problem, key = (None, array_digest(row)[:32]) if is_finite else ("it has NaN or infinite values", "")
            entries.append(Entry(len(entries), f"#{len(entries)}", None, None, problem, key))
    return entries


def read_features(source: Source, array: StoredArray, seed: int, limit: int | None) -> tuple[Selection, Rows]:
    """The chosen samples, and the float32 rows of the readable ones."""
    chosen = Selection.of(list_rows(array), seed, limit)
    positions = np.array([entry.position for entry in chosen.readable], np.int64)
    shape = (len(positions), array.shape[1])
    if source.path:
        on_disk = FileRows(source.path, positions, shape)
        return chosen, on_disk if 4 * shape[0] * shape[1] > HELD_IN_MEMORY_BYTES else on_disk[:]
    assert source.array is not None
    rows = np.empty(shape, np.float32)
    for span in spans(len(rows), 4096):
        rows[span] = source.array[positions[span]]
    return chosen, rows


@dataclass(frozen=True)
class Statistics:
    """Means and covariances by output name, and whatever the file says about their making."""

    moments: dict[str, tuple[np.ndarray, np.ndarray]]
    stated: dict[str, str]
    has_pictures: bool


def read_statistics(source: Source) -> Statistics | None:
    """The `mu` and `sigma` (and ADM's `mu_s` and `sigma_s`) of a `.npz` file, or None where it has none."""
    if not (source.path and source.path.is_file() and source.path.suffix.lower() == ".npz"):
        return None
    arrays = stored_arrays(source.path, source.label)
    moments = {}
    for output, names in (("features", ("mu", "sigma")), ("spatial", ("mu_s", "sigma_s"))):
        if all(name in arrays for name in names):
            mean, covariance = (arrays[name].load() for name in names)
            is_usable = (
                mean.ndim == 1
                and covariance.shape == (mean.size, mean.size)
                and mean.dtype.kind == covariance.dtype.kind == "f"
            )
            if not (is_usable and mean.size and np.isfinite(mean).all() and np.isfinite(covariance).all()):
                raise InputError(
                    f"{source.label}: {names[0]} must be a finite vector, and {names[1]} a square matrix of its length"
                )
            moments[output] = mean, covariance
    if "features" not in moments:
        return None
    stated = {key: str(arrays[key].load()) for key in STATED if key in arrays}
    return Statistics(moments, stated, any(len(array.shape) >= 3 for array in arrays.values()))
