"""Ready-made features, which need no network."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.cache import cache_folder
from reportgen.core.errors import InputError
from reportgen.core.hashing import array_digest
from reportgen.inputs.array_sets import beside, column, could_be_features, could_be_pictures, is_one_hot
from reportgen.inputs.arrays import ARRAY_SUFFIXES, MAX_SAMPLES, StoredArray, arrays_in, in_memory, listed
from reportgen.inputs.listings import Entry, Selection
from reportgen.inputs.metadata_files import class_of
from reportgen.inputs.samples import LeftOut
from reportgen.inputs.sources import Source
from reportgen.inputs.statistics_files import COVARIANCE_KEYS
from reportgen.metrics.rows import Rows

MAX_WIDTH = 16_384
HELD_IN_MEMORY_BYTES = 1 << 30
"""Larger matrices of features stay on disk."""
_WINDOW_BYTES = 1 << 26
_USUAL_KEYS = {"features", "feats", "reps", "embeddings", "activations", "pool_3"}
_LEAST_SYMMETRIC = 4


@dataclass(frozen=True)
class Features:
    matrices: Sequence[StoredArray]
    """One for each shard."""
    labels: Sequence[StoredArray | None]
    origin: str
    file: Path | None = None
    """Where they are a plain `.npy` file, whose rows can be read in any order."""
    class_names: Mapping[str, str] = field(default_factory=dict)
    left_out: LeftOut = field(default_factory=LeftOut)

    @property
    def shape(self) -> tuple[int, int]:
        return sum(matrix.shape[0] for matrix in self.matrices), self.matrices[0].shape[1]

    def blocks(self) -> Iterator[np.ndarray]:
        for block in chain.from_iterable(matrix.blocks() for matrix in self.matrices):
            with np.errstate(over="ignore"):
                rows = np.ascontiguousarray(block, np.float32)
            yield rows


def _is_symmetric(matrix: StoredArray) -> bool:
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] < _LEAST_SYMMETRIC:
        return False
    first = next(matrix.blocks())
    corner = first[:, : len(first)]
    return bool(np.ptp(corner) > 0 and np.allclose(corner, corner.T, rtol=1e-3, atol=1e-6 * np.abs(corner).max()))


def _matrix(array: StoredArray, key: str) -> StoredArray:
    """Without its spare axes, once it is known to be usable."""
    if array.dtype.kind != "f":
        raise InputError(f"{array.label}: a 2-D array is read as features, which must be floats, not {array.dtype}")
    shape = array.shape if len(array.shape) == 2 else array.long_axes
    if not (0 < shape[0] <= MAX_SAMPLES and 0 < shape[1] <= MAX_WIDTH):
        raise InputError(
            f"{array.label} has shape {array.shape}; features have a limit of 1 to {MAX_SAMPLES:,} rows "
            f"of 1 to {MAX_WIDTH:,} values"
        )
    matrix = StoredArray(array.label, shape, array.dtype, lambda: (b.reshape(-1, shape[1]) for b in array.blocks()))
    if key in COVARIANCE_KEYS or _is_symmetric(matrix):
        raise InputError(
            f"{array.label} holds a covariance matrix, not features, and no mean is read with it; "
            "save both with numpy.savez(FILE, mu=..., sigma=...)"
        )
    return matrix


def _feature_key(arrays: dict[str, StoredArray], source: Source) -> str | None:
    """None where the arrays are something else, such as pictures."""

    def fits(array: StoredArray) -> bool:
        return could_be_features(array) and (len(array.shape) == 2 or not source.reading.raw)

    if (key := source.place.key if source.path else "") or "" in arrays:
        is_table = len(arrays[key].shape) == 2 and not arrays[key].dtype.hasobject
        return key if is_table or fits(arrays[key]) else None
    if any(could_be_pictures(array) and not fits(array) for array in arrays.values()):
        return None
    keys = [key for key, array in arrays.items() if fits(array)]
    keys = [key for key in keys if len(arrays[key].long_axes) == 2] or keys
    if len(keys) > 1:
        keys = [key for key in keys if not is_one_hot(arrays[key])] or keys
    if len(keys) > 1 and len(keys := [key for key in keys if key in _USUAL_KEYS] or keys) > 1:
        choices = " or ".join(f"'{source.written or source.label}::{key}'" for key in keys[:4])
        raise InputError(f"{source.label} holds several matrices: {listed(arrays)}; choose the features with {choices}")
    return next(iter(keys), None)


def open_features(source: Source) -> Features | None:
    """The source as rows of features, or None where it is something else. Several files are given by a glob."""
    if source.array is not None:
        paths, files = [], iter([{"": in_memory(source.array, source.label)}])
    elif source.path and (source.place.pattern or source.place.root.is_file()):
        paths = source.paths()
        if not all(path.suffix.lower() in ARRAY_SUFFIXES for path in paths):
            return None
        files = (arrays_in(path, source.label, source.place.key) for path in paths)
    else:
        return None
    matrices, labels, left_out = [], [], LeftOut()
    for arrays in files:
        if (key := _feature_key(arrays, source)) is None:
            return None
        matrices.append(_matrix(arrays[key], key))
        label_key = beside(arrays | {key: matrices[-1]}, key)[0]
        labels.append(arrays[label_key] if label_key else None)
        left_out.add("other arrays", [name for name in arrays if name not in (key, label_key)])
    if len({matrix.shape[1] for matrix in matrices}) != 1:
        raise InputError(f"{source.label}: its files hold features of different lengths")
    is_plain = len(paths) == 1 and arrays.keys() == {""} and len(arrays[""].shape) == 2
    origin = f"{len(paths):,} files" if paths[1:] else f"a {paths[0].suffix.lower()} file" if paths else "Python"
    return Features(matrices, labels, origin, paths[0] if is_plain else None, source.reading.class_names, left_out)


def allocate_rows(rows: int, columns: int) -> np.ndarray:
    if rows * columns * 4 <= HELD_IN_MEMORY_BYTES:
        return np.empty((rows, columns), np.float32)
    # The mapping keeps the nameless file alive, and the system can drop its pages at will.
    with tempfile.TemporaryFile(dir=cache_folder("features")) as file:
        return np.memmap(file, np.float32, "w+", shape=(rows, columns))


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


def list_rows(features: Features) -> list[Entry]:
    shards = zip(features.labels, features.matrices, strict=True)
    labels = chain.from_iterable(islice(column(labels), matrix.shape[0]) for labels, matrix in shards)
    entries: list[Entry] = []
    for rows in features.blocks():
        for row, is_finite, label in zip(rows, np.ravel(np.isfinite(rows).all(axis=1)), labels, strict=False):
            problem, key = (None, array_digest(row)[:32]) if is_finite else ("it has NaN or infinite values", "")
            entries.append(
                Entry(len(entries), f"#{len(entries)}", class_of(label, features.class_names), None, problem, key)
            )
    return entries


def read_features(features: Features, seed: int, limit: int | None) -> tuple[Selection, Rows]:
    """The chosen samples, and the float32 rows of the readable ones."""
    chosen = Selection.of(list_rows(features), seed, limit)
    positions = np.array([entry.position for entry in chosen.readable], np.int64)
    shape = (len(positions), features.shape[1])
    if features.file:
        on_disk = FileRows(features.file, positions, shape)
        return chosen, on_disk if 4 * shape[0] * shape[1] > HELD_IN_MEMORY_BYTES else on_disk[:]
    rows, places = allocate_rows(*shape), np.full(len(chosen.whole), -1)
    places[positions] = np.arange(len(positions))
    for block in features.blocks():
        own, places = places[: len(block)], places[len(block) :]
        rows[own[own >= 0]] = block[own >= 0]
    return chosen, rows
