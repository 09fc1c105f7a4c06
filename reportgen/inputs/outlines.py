"""A picture's outline: a few grey pixels, enough to recognise a copy of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from reportgen.metrics.rows import unit_rows

SIDE = 16
_ENOUGH = 256
"""Larger pictures are thinned to about this side first, which is many times faster and changes little."""


def grey_square(pixels: np.ndarray, side: int) -> np.ndarray:
    """A uint8 grey copy, squeezed to a square."""
    step = max(1, min(pixels.shape[:2]) // _ENOUGH)
    image = Image.fromarray(pixels[step // 2 :: step, step // 2 :: step]).convert("L")
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def outline_of(pixels: np.ndarray) -> bytes:
    return grey_square(pixels, SIDE).tobytes()


def stacked(outlines: Sequence[bytes]) -> np.ndarray:
    """A uint8 row for each."""
    return np.frombuffer(b"".join(outlines), np.uint8).reshape(-1, SIDE**2)


def normalised(outlines: np.ndarray) -> np.ndarray:
    """Rows without their brightness and contrast."""
    values = outlines.astype(np.float32, copy=False)
    return unit_rows(values - values.mean(axis=1, keepdims=True))


def mirrored(outlines: np.ndarray) -> np.ndarray:
    return outlines.reshape(-1, SIDE, SIDE)[:, :, ::-1].reshape(len(outlines), -1)


@dataclass(frozen=True)
class OutlineRows:
    """Normalised only when asked for, since floats take four times the memory."""

    pixels: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        return normalised(self.pixels[rows])
