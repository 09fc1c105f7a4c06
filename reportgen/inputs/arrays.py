"""NumPy arrays and files as image sets, read a block at a time and never unpickled."""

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

from reportgen.core.errors import InputError
from reportgen.inputs.pictures import MAX_PIXELS, UnreadableError, pixel_scale, to_bytes
from reportgen.inputs.samples import ImageSet, Sample

MAX_SAMPLES = 20_000_000
MAX_LOADED_BYTES = 2 << 30
_BLOCK_BYTES = 1 << 23
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class StoredArray:
    """An array whose header has been read, and whose rows can be streamed."""

    label: str
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[], Iterator[np.ndarray]]

    @property
    def size_in_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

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
    with _opened(path, member, label) as file:
        shape, is_fortran, dtype = _read_header(file)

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

    return StoredArray(label, shape, dtype, blocks)


def stored_arrays(path: Path, label: str) -> dict[str, StoredArray]:
    """The members of a `.npz` file, by key."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
    except zipfile.BadZipFile as error:
        raise InputError(f"{label} is damaged or not a .npz file: {error}") from error
    if len(members) > 1000:
        raise InputError(f"{label} holds {len(members):,} arrays; stack the pictures into one")
    return {member.removesuffix(".npy"): stored_array(path, label, member) for member in members}


def _is_channels_first(array: StoredArray) -> bool:
    shape = array.shape
    if len(shape) == 4:
        first, last = shape[1] in _CHANNELS, shape[3] in _CHANNELS
        if first != last:
            return first
        cause = "could be NHWC or NCHW" if first else "has no axis of 1, 3 or 4 channels"
    elif len(shape) == 3:
        if shape[0] != 3 and shape[2] not in (3, 4):
            return False
        cause = "could be one colour picture or a set of grey ones; give it four axes"
    else:
        cause = "is not a set of pictures (NHWC, NCHW or NHW)"
    raise InputError(f"{array.label}: the shape {shape} {cause}")


def _scale_of(array: StoredArray) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    if array.dtype != np.uint8:
        for block in array.blocks():
            finite = block[np.isfinite(block)]
            if finite.size:
                low, high = min(low, float(finite.min())), max(high, float(finite.max()))
    try:
        return pixel_scale(array.dtype, low, high)
    except InputError as error:
        raise InputError(f"{array.label}: {error}") from error


def array_set(array: StoredArray, labels: StoredArray | None = None) -> ImageSet:
    """The pictures in an NHWC, NCHW or NHW array."""
    if array.dtype.hasobject:
        array.load()
    channels_first = _is_channels_first(array)
    count = array.shape[0]
    if array.dtype.kind not in "buif" or 0 in array.shape:
        raise InputError(f"{array.label} holds no pictures: its shape is {array.shape}, its type {array.dtype}")
    sides = array.shape[2:] if channels_first else array.shape[1:3]
    if count > MAX_SAMPLES or math.prod(sides) > MAX_PIXELS:
        raise InputError(f"{array.label} is over the limit of {MAX_SAMPLES:,} pictures of {MAX_PIXELS:,} pixels")
    scale = _scale_of(array)
    classes = labels.load().ravel().astype(str).tolist() if labels else None

    def stream() -> Iterator[Sample]:
        pictures = (picture for block in array.blocks() for picture in block)
        for index, picture in enumerate(pictures):
            pixels = picture.transpose(1, 2, 0) if channels_first else picture
            data: np.ndarray | UnreadableError
            try:
                data = to_bytes(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels, scale)
            except UnreadableError as error:
                data = error
            yield Sample(f"#{index}", data, classes[index] if classes else None)

    notes = [] if array.dtype == np.uint8 else [f"{array.dtype} pixels read as running from {scale[0]} to {scale[1]}"]
    return ImageSet(array.label, stream, count, notes)
