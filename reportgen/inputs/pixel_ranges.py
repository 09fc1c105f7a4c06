"""Which values stand for black and white in pixels that are not 8-bit."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from reportgen.core.errors import InputError

Range = tuple[float, float]
SIXTEEN_BITS = (0, 65535)
FLOATS, INTEGERS = "float", "integer"
_FOURTEEN_BITS = 16383
"""Scanners and cameras keep 10, 12 or 14 bits in files of 16."""
_NO_EXTENT = (math.inf, -math.inf)
_ENOUGH_TO_TELL = 8
"""Fewer pictures may all be pale or dark."""
_FLAT = 0.01


def _two_values(written: Any) -> Any:
    values = written.replace("−", "-").strip("()[] ").split(",") if isinstance(written, str) else written
    if not hasattr(values, "__len__") or len(values) != 2:
        raise ValueError(f"give black and white as LO,HI, such as -1,1 or 0,4095, not '{written}'")
    return values


def _ascending(stated: Range) -> Range:
    if stated[0] >= stated[1]:
        raise ValueError(f"black ({stated[0]:g}) must be below white ({stated[1]:g})")
    return stated


StatedRange = Annotated[Range, BeforeValidator(_two_values), AfterValidator(_ascending)]


class UnclearRangeError(InputError):
    """The values do not tell which of them are black and white."""


def range_text(pixel_range: Range) -> str:
    return f"{pixel_range[0]:g} to {pixel_range[1]:g}"


def kind_of(dtype: np.dtype) -> str | None:
    """None for the types whose range is fixed."""
    return None if dtype in (np.uint8, np.bool_) else FLOATS if dtype.kind == "f" else INTEGERS


def _clear_range(kind: str, low: float, high: float) -> Range:
    if kind == INTEGERS and low >= 0 and _FOURTEEN_BITS < high <= SIXTEEN_BITS[1]:
        return SIXTEEN_BITS
    for black, white in ((0, 1), (-1, 1), (0, 255)):
        span = white - black
        slack = span * 1e-3
        # The values must fit the range and also reach well into both of its halves.
        if black - slack <= low < black + span / 4 and black + span / 2 < high <= white + slack:
            return black, white
    if low > high:
        raise UnclearRangeError("every pixel is NaN or infinite")
    if kind == FLOATS:
        known, example = "0 to 1, -1 to 1 or 0 to 255", "-1,1 or --pixel-range=0,1"
    else:
        known, example = "0 to 255 or 0 to 65535", f"0,{2 ** int(max(high, 1)).bit_length() - 1}"
        example = f"{low:.0f},{max(high, low + 1):.0f}" if low < 0 else example
    raise UnclearRangeError(
        f"the {kind} pixels run from {low:.6g} to {high:.6g}, which is not clearly {known}; "
        f"say what black and white are, as in --pixel-range={example}, or convert them to uint8"
    )


def _widened(extent: Range, array: np.ndarray) -> Range:
    finite = array[np.isfinite(array)] if array.dtype.kind == "f" else array
    return (min(extent[0], float(finite.min())), max(extent[1], float(finite.max()))) if finite.size else extent


def ranges_of(arrays: Iterable[np.ndarray]) -> dict[str, Range]:
    """The one range that all float values fill, and the one that all integers fill."""
    extents: dict[str, Range] = {}
    for array in arrays:
        if kind := kind_of(array.dtype):
            extents[kind] = _widened(extents.get(kind, _NO_EXTENT), array)
            if len(extents) == 1 and array.dtype.str[1:] == "u2" and extents[kind][1] > _FOURTEEN_BITS:
                break  # No further 16-bit value can change the answer.
    return {kind: _clear_range(kind, *extent) for kind, extent in extents.items()}


def check_one_range(found: Mapping[Range, str], subject: str) -> None:
    """`found` has an example of each range."""
    if len(found) > 1:
        told = " and ".join(f"{label} as {range_text(pixel_range)}" for pixel_range, label in found.items())
        black, white = max(found, key=lambda pixel_range: pixel_range[1] - pixel_range[0])
        raise UnclearRangeError(
            f"{subject} would be read with different pixel ranges: {told}. If they share one, give it, "
            f"as in --pixel-range={black:g},{white:g}; if not, convert one of them to uint8"
        )


def agreeing(shards: Iterable[tuple[str, Iterable[np.ndarray]]]) -> Iterator[np.ndarray]:
    """The blocks of each named shard. A shard from 0 to 1 would be black beside one from 0 to 255, and is refused."""
    found: dict[str, dict[Range, str]] = {FLOATS: {}, INTEGERS: {}}
    for label, blocks in shards:
        extent, count, kind = _NO_EXTENT, 0, None
        for block in blocks:
            extent, count, kind = _widened(extent, block), count + len(block), kind_of(block.dtype)
            yield block
        if kind and count >= _ENOUGH_TO_TELL:
            with suppress(UnclearRangeError):  # The whole set's values decide.
                found[kind].setdefault(_clear_range(kind, *extent), label)
            check_one_range(found[kind], "its files")


def check_stated_range(arrays: Iterable[np.ndarray], stated: Range) -> None:
    """A range that is meant for 12-bit scans would turn samples from 0 to 1 into flat pictures."""
    extent = _NO_EXTENT
    for array in arrays:
        extent = _widened(extent, array) if kind_of(array.dtype) else extent
        if extent[1] - extent[0] > (stated[1] - stated[0]) * _FLAT:
            return
    try:
        own = _clear_range(FLOATS, *extent)
    except UnclearRangeError:  # An untrained model's pictures may well be flat.
        return
    raise UnclearRangeError(
        f"its pixels fill {range_text(own)}, and would all be alike when read as {range_text(stated)}. "
        "--pixel-range holds for every set that is not 8-bit; scale this one to it, or convert it to uint8"
    )


def to_bytes(pixels: np.ndarray, pixel_range: Range) -> np.ndarray:
    black, white = pixel_range
    with np.errstate(over="ignore"):
        return np.rint((pixels.astype(np.float32) - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)
