"""Arrays as pictures: which array of a file, which axis is which, and the labels beside it."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.arrays import MAX_SAMPLES, StoredArray, listed
from reportgen.inputs.metadata_files import LABEL_COLUMNS, PROMPT_COLUMNS
from reportgen.inputs.pictures import MAX_PIXELS
from reportgen.inputs.pixel_ranges import agreeing
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import EIGHT_BITS, Contents, Item, LeftOut

CHANNELS = (1, 3, 4)
_TWINS = (("images", "labels"), ("x", "y"), ("X", "y"), ("X", "Y"))
_RAW_ENCODER = "give an encoder of your own with `raw: true`"


class PictureArray(NamedTuple):
    pictures: StoredArray
    labels: StoredArray | None = None
    prompts: StoredArray | None = None


def is_one_hot(array: StoredArray) -> bool:
    """A row of zeros has no label."""
    if len(array.shape) != 2 or array.shape[1] < 2 or array.dtype.kind not in "buif":
        return False
    return all(((block == 0) | (block == 1)).all() and (block.sum(axis=1) <= 1).all() for block in array.blocks())


def could_be_features(array: StoredArray) -> bool:
    return array.dtype.kind == "f" and (len(array.shape) == 2 or len(array.long_axes) == 2)


def could_be_pictures(array: StoredArray) -> bool:
    return len(array.shape) >= 3 and array.dtype.kind in "buif"


def is_one_colour_picture(shape: Sequence[int]) -> bool:
    return len(shape) == 3 and (shape[0] == 3 or shape[2] in (3, 4))


def is_channels_first(shape: Sequence[int], label: str) -> bool:
    if len(shape) == 4:
        first, last = shape[1] in CHANNELS, shape[3] in CHANNELS
        if first != last:
            return first
        cause = "could be NHWC or NCHW" if first else f"has no axis of 1, 3 or 4 channels; for others, {_RAW_ENCODER}"
    elif len(shape) == 3:
        if not is_one_colour_picture(shape):
            return False
        cause = "could be one colour picture or a set of grey ones; give it four axes"
    else:
        cause = "is not a set of pictures (NHWC, NCHW or NHW)"
    raise InputError(f"{label}: the shape {tuple(shape)} {cause}")


def channels_last(block: np.ndarray, channels_first: bool, label: str) -> np.ndarray:
    """NHW, or NHWC with three channels. A fourth is dropped only where it is opaque throughout."""
    block = block.transpose(0, 2, 3, 1) if channels_first else block
    if block.shape[3:] == (4,):
        fourth = block[..., 3]
        opaque = (255,) if block.dtype == np.uint8 else (1, 255, 65535)
        if not any((fourth == value).all() for value in opaque):
            raise InputError(
                f"{label} has a fourth channel, which may be transparency or data. Save only the first three channels; "
                f"or, for transparency, save PNG files; or, to measure all four, {_RAW_ENCODER}"
            )
        return block[..., :3]
    return block[..., 0] if block.shape[3:] == (1,) else block


def twins(name: str) -> list[str]:
    """What the labels may be called that go with the pictures of this name."""
    return [name.replace(own, other) for own, other in _TWINS if own in name]


def beside(arrays: dict[str, StoredArray], key: str) -> tuple[str | None, str | None]:
    """The keys of the labels and of the prompts that go with an array: `y_train` for `x_train`, or the usual ones."""
    count = arrays[key].shape[0]

    def first(keys: Sequence[str], kinds: str, width: int | None) -> str | None:
        fitting = (
            name
            for name in keys
            if name != key and name in arrays and arrays[name].dtype.kind in kinds
            if arrays[name].shape[:1] == (count,) and len(arrays[name].shape) <= 2
            if width in (None, math.prod(arrays[name].shape[1:])) or is_one_hot(arrays[name])
        )
        return next(fitting, None)

    return first([*twins(key), "arr_1", *LABEL_COLUMNS, "y", "targets"], "biufUS", 1), first(PROMPT_COLUMNS, "US", None)


def picture_keys(arrays: dict[str, StoredArray]) -> list[str]:
    keys = [key for key, array in arrays.items() if could_be_pictures(array)]
    return [key for key in keys if not could_be_features(arrays[key])] or keys


def picture_array(
    arrays: dict[str, StoredArray], key: str, label: str, written: str, left_out: LeftOut
) -> PictureArray:
    keys = [key] if key or "" in arrays else picture_keys(arrays)
    if "arr_1" not in keys:
        keys = [key for key in keys if key in ("arr_0", "images")] or keys
    if len(keys) > 1:
        choices = " or ".join(f"'{written}::{key}'" for key in keys[:4])
        raise InputError(f"{label} holds several arrays of pictures: {listed(arrays)}; choose one with {choices}")
    if not keys:
        for array in arrays.values():
            if array.dtype.hasobject:
                array.load()  # Refuses, with the reason.
        raise InputError(f"{label} holds no pictures, features or statistics; it holds {listed(arrays)}")
    others = beside(arrays, keys[0]) if arrays[keys[0]].shape else (None, None)
    left_out.add("other arrays", [name for name in arrays if name not in (keys[0], *others)])
    return PictureArray(arrays[keys[0]], *(arrays[name] if name else None for name in others))


def _check(array: StoredArray, raw: bool) -> bool:
    """Refuse an array that holds no pictures. Returns whether its channels come first."""
    if array.dtype.hasobject:
        array.load()
    channels_first = False if raw and len(array.shape) >= 3 else is_channels_first(array.shape, array.label)
    if array.dtype.kind not in "buif" or 0 in array.shape:
        raise InputError(f"{array.label} holds no pictures: its shape is {array.shape}, its type {array.dtype}")
    if array.shape[0] > MAX_SAMPLES or math.prod(array.shape[2:] if channels_first else array.shape[1:3]) > MAX_PIXELS:
        raise InputError(f"{array.label} is over the limit of {MAX_SAMPLES:,} pictures of {MAX_PIXELS:,} pixels")
    if array.is_cut:
        raise InputError(f"{array.label} is cut short or damaged: it ends early")
    return channels_first


def column(array: StoredArray | None, width: int | None = 1) -> Iterator[Any]:
    """A value for each sample, or None without end."""
    if array is None:
        return repeat(None)
    if width == 1 and math.prod(array.shape[1:]) > 1:
        return (own for rows in array.blocks() for own in np.where(rows.any(axis=1), rows.argmax(axis=1), -1).tolist())
    return iter((array.load().ravel() if width == 1 else array.load()).tolist())


def array_contents(shards: Sequence[PictureArray], origin: str, raw: bool) -> Contents:
    layouts = [(shard, _check(shard.pictures, raw)) for shard in shards]

    def blocks(array: StoredArray, channels_first: bool) -> Iterator[np.ndarray]:
        return (block if raw else channels_last(block, channels_first, array.label) for block in array.blocks())

    def items(_: Reading) -> Iterator[Item]:
        index = 0
        for shard, channels_first in layouts:
            pictures = (picture for block in blocks(shard.pictures, channels_first) for picture in block)
            for picture, label, prompt in zip(
                pictures, column(shard.labels), column(shard.prompts, None), strict=False
            ):
                yield f"#{index}", picture, label, prompt
                index += 1

    def deep_values() -> Iterator[np.ndarray]:
        deep = [(array.label, blocks(array, first)) for (array, *_), first in layouts if array.dtype != np.uint8]
        return deep[0][1] if len(deep) == 1 else agreeing(deep)

    for (array, *_), channels_first in layouts:
        if not raw and len(array.shape) == 4 and array.shape[1 if channels_first else 3] == 4:
            for _ in blocks(array, channels_first):  # Refuses now, and not in the middle of encoding.
                pass
    count = sum(shard.pictures.shape[0] for shard in shards)
    return Contents(origin, count, items, deep_values, sorted({depth_of(shard.pictures.dtype) for shard in shards}))


def depth_of(dtype: np.dtype) -> str:
    return EIGHT_BITS if dtype == np.uint8 else dtype.name
