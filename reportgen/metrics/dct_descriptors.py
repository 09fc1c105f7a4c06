"""Descriptors of a picture's layout: its lowest DCT coefficients. They find the picture that another was cut from.

Cropping changes a network's features more than similar pictures differ in them. But some crop of the original has
nearly the same descriptor as the whole of the copy.
"""

import functools

import numpy as np
from PIL import Image

from reportgen.metrics.rows import unit_rows

_SIDE = 32
_COSINES = 6
# Along each axis, up to three tenths are cut from the two ends together. The first span is the whole.
_SPANS = [(start / 10, 1 - end / 10) for start in range(4) for end in range(4 - start)]


@functools.cache
def _bases() -> np.ndarray:
    """The lowest cosines over each span: spans × cosines × pixels."""
    x = (np.arange(_SIDE) + 0.5) / _SIDE
    bases = []
    for start, end in _SPANS:
        inside = np.clip((x - start) * _SIDE + 0.5, 0, 1) * np.clip((end - x) * _SIDE + 0.5, 0, 1)
        cosines = np.cos(np.pi * np.arange(_COSINES)[:, None] * (x - start) / (end - start)) * inside
        cosines[1:] -= cosines[1:].sum(axis=1, keepdims=True) * inside / inside.sum()
        bases.append(cosines)
    return np.array(bases, np.float32)


def _descriptors(pixels: np.ndarray, bases: np.ndarray) -> np.ndarray:
    # Photographs have amplitudes that fall with frequency, and the weights even them out.
    weights = np.hypot(*np.ogrid[:_COSINES, :_COSINES]).astype(np.float32)
    return unit_rows(((bases @ pixels)[:, None] @ bases.swapaxes(1, 2) * weights).reshape(-1, _COSINES**2))


def _small(sketch: Image.Image) -> np.ndarray:
    return np.asarray(sketch.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float32)


def whole_descriptors(sketch: Image.Image) -> np.ndarray:
    """Two unit rows: the grey picture as it is, and mirrored."""
    pixels = _small(sketch)
    return np.concatenate([_descriptors(view, _bases()[:1]) for view in (pixels, pixels[:, ::-1])])


def crop_descriptors(sketch: Image.Image) -> np.ndarray:
    """A unit row for each of a hundred crops of a grey picture, and one for it upside down."""
    pixels = _small(sketch)
    return np.concatenate([_descriptors(pixels, _bases()), _descriptors(pixels[::-1], _bases()[:1])])
