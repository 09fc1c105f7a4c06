"""NumPy arrays and files, read a block at a time and never unpickled."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from reportgen.core.errors import InputError, suggest
from reportgen.inputs.archives import check_expansion, open_zip
from reportgen.inputs.foreign import refuse_foreign

MAX_SAMPLES = 20_000_000
MAX_ARRAYS = 1000
ARRAY_SUFFIXES = (".npy", ".npz")
MAX_LOADED_BYTES = 2 << 30
_BLOCK_BYTES = 1 << 23


@dataclass(frozen=True)
class StoredArray:
    """An array whose header has been read, and whose rows can be streamed."""

    label: str
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[], Iterator[np.ndarray]]
    is_cut: bool = False
    """Its file is shorter than its header says."""

    @property
    def size_in_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def long_axes(self) -> tuple[int, ...]:
        return tuple(length for length in self.shape if length != 1)

    def load(self) -> np.ndarray:
        if self.size_in_bytes > MAX_LOADED_BYTES:
            raise InputError(f"{self.label} is over {MAX_LOADED_BYTES >> 30} GiB; save it as a C-ordered .npy file")
        blocks = list(self.blocks())
        return np.concatenate(blocks).reshape(self.shape) if blocks else np.empty(self.shape, self.dtype)


def _rows_per_block(shape: tuple[int, ...], dtype: np.dtype) -> int:
    return max(1, _BLOCK_BYTES // max(1, math.prod(shape[1:]) * dtype.itemsize))


def in_memory(array: np.ndarray, label: str) -> StoredArray:
    step = _rows_per_block(array.shape, array.dtype)
    return StoredArray(
        label, array.shape, array.dtype, lambda: (array[i : i + step] for i in range(0, len(array), step))
    )


@contextmanager
def _opened(path: Path, member: str | None, label: str) -> Iterator[IO[bytes]]:
    try:
        if member is None:
            with path.open("rb") as file:
                yield file
        else:
            with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
                yield stream
    except (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{label} is damaged or not a NumPy file: {error}") from error


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    version = np.lib.format.read_magic(file)
    return (np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0)(file)


def stored_array(path: Path, label: str, member: str | None = None) -> StoredArray:
    """A `.npy` file, or one member of a `.npz` file."""
    if member is None:
        refuse_foreign(path, label)
    with _opened(path, member, label) as file:
        shape, is_fortran, dtype = _read_header(file)
        is_cut = member is None and file.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size

    def blocks() -> Iterator[np.ndarray]:
        if dtype.hasobject:
            raise InputError(f"{label} holds pickled Python objects, which are never loaded; save a plain array")
        count = shape[0] if shape else 1
        step = max(count, 1) if is_fortran else _rows_per_block(shape, dtype)
        if step * math.prod(shape[1:]) * dtype.itemsize > MAX_LOADED_BYTES:
            raise InputError(f"{label} cannot be read in parts below {MAX_LOADED_BYTES >> 30} GiB; save it in C order")
        with _opened(path, member, label) as file:
            _read_header(file)
            for start in range(0, count, step):
                part = (min(step, count - start), *shape[1:])
                size = math.prod(part) * dtype.itemsize
                if len(data := file.read(size)) < size:
                    raise EOFError("it ends early")
                yield np.frombuffer(data, dtype).reshape(part, order="F" if is_fortran else "C")

    return StoredArray(label, shape, dtype, blocks, is_cut)


def stored_arrays(path: Path, label: str, key: str = "") -> dict[str, StoredArray]:
    """The members of a `.npz` file, by key. One of them must be `key`, if that is given."""
    with open_zip(path, label, "a .npz file") as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if len(members) > MAX_ARRAYS:
        raise InputError(
            f"{label} holds {len(members):,} arrays, over the limit of {MAX_ARRAYS:,}; stack them into one"
        )
    check_expansion(path.stat().st_size, label, sum(member.file_size for member in members))
    arrays = {member.filename.removesuffix(".npy"): stored_array(path, label, member.filename) for member in members}
    if key and key not in arrays:
        raise InputError(f"{label}: the file has no array '{key}'; {suggest(key, arrays)}")
    return arrays


def arrays_in(path: Path, label: str, key: str = "") -> dict[str, StoredArray]:
    """The arrays of a `.npz` file, or that of a `.npy` file under the empty key."""
    if path.suffix.lower() == ".npz":
        return stored_arrays(path, label, key)
    if key:
        raise InputError(f"{label}: a .npy file holds one array, and takes no ::KEY")
    return {"": stored_array(path, label)}


def listed(arrays: dict[str, StoredArray]) -> str:
    return ", ".join(f"{key} {array.shape}".strip() for key, array in arrays.items()) or "nothing"
