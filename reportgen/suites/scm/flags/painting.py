"""Painting flags."""

import functools

import numpy as np
from scipy import ndimage

from reportgen.suites.scm.checker import assemble, to_pixels
from reportgen.suites.scm.flags.intensities import LEVELS, published_laws, quantile_table
from reportgen.suites.scm.flags.patterns import SQUARE


@functools.cache
def _published_table() -> np.ndarray:
    return quantile_table(published_laws())


def fill(mask: np.ndarray, table: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Squares of independent pixels, drawn through a quantile table."""
    draws = random.integers(1 << 16, size=(len(mask), SQUARE * SQUARE), dtype=np.uint16)
    return table.take(draws + (mask.astype(np.intp) << 16)[:, None])


def paint(masks: np.ndarray, random: np.random.Generator, fault: str | None = None) -> np.ndarray:
    mask, allowed = random.choice(masks).copy(), masks.any(axis=0)
    if fault in ("flipped-square", "forbidden-square"):
        mask[random.choice(np.flatnonzero(allowed if fault == "flipped-square" else ~allowed))] ^= True
    squares = fill(mask, _published_table(), random)
    if fault == "gaussian":
        laws = published_laws()[mask.astype(int)]
        mean = laws @ LEVELS
        deviation = np.sqrt(laws @ LEVELS**2 - mean**2)
        squares = to_pixels(random.normal(mean[:, None], deviation[:, None], squares.shape))
    if fault == "correlated":
        # Each square keeps its own pixels, in the order of a smooth field.
        field = ndimage.gaussian_filter(random.standard_normal((len(mask), SQUARE, SQUARE)), (0, 0.6, 0.6))
        order = field.reshape(squares.shape).argsort(axis=1)
        np.put_along_axis(squares, order, np.sort(squares, axis=1, kind="stable"), axis=1)
    return assemble(squares)
