"""How closely a picture resembles any of many small grey outlines, allowing for shifts, crops, flips and turns."""

import functools
import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from reportgen.metrics.copying import NEXT_NEIGHBOURS
from reportgen.metrics.rows import spans, unit_rows

Span = tuple[float, float]

_WHOLE = (0.0, 1.0)
_SHIFTS = [(steps / 30, 1 + steps / 30) for steps in range(-2, 3)]
_ONE_AXIS = [(0, 0.8), (0.2, 1), (-1 / 8, 7 / 8), (1 / 8, 9 / 8)]
_ONE_AXIS += [((1 - share) / 2, (1 + share) / 2) for share in (3 / 4, 2 / 3, 9 / 16)]
_WINDOWS = [
    *product(_SHIFTS, repeat=2),
    *(window for cut in (0.1, 0.2) for window in product([(0, 1 - cut), (cut, 1)], repeat=2)),
    *(((margin, 1 - margin),) * 2 for margin in (-0.08, 0.06, 0.125)),
    *product([_WHOLE], _ONE_AXIS),
    *product(_ONE_AXIS, [_WHOLE]),
]
"""Where in an original a copy may lie: shifted, cropped, framed, or cut square from a common aspect ratio."""
_BLOCK = 8192
_STANDS_OUT = 0.7
"""A copy lies less than this fraction as far from its original as from the next ten."""
_UNRELATED, _NEARLY_EQUAL = 0.7, 0.98
"""Correlations: what the next ten reach by chance in any large set, and what makes a copy whatever they reach."""
_FLAT, _SAME_GREY = 2, 4
"""Grey levels: the spread below which a picture has no shape to correlate, and how near its level must then be."""


@functools.cache
def _resampling(span: Span, source: int, target: int) -> np.ndarray:
    """From a copy's pixels along one axis to the original's cells. Cells that the copy does not fill get zeros."""
    start, end = span
    cells = (np.arange(target)[:, None] + 0.5) / target
    pixels = start + (np.arange(source) + 0.5) / source * (end - start)
    weights = np.clip(1 - np.abs(cells - pixels) * target, 0, None)
    is_filled = (cells - 0.49 / target >= start) & (cells + 0.49 / target <= end)
    return (is_filled * weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def _views(pictures: np.ndarray, side: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each window: the cells that it fills, and unit rows of zero mean, as views × pictures × cells."""
    flipped = np.stack([pictures, pictures[:, :, ::-1]]).astype(np.float32)
    turned = np.concatenate([np.rot90(flipped, turns, axes=(2, 3)) for turns in range(4)])
    for window in _WINDOWS:
        rows, columns = (_resampling(span, pictures.shape[1], side) for span in window)
        mask = np.outer(rows.any(axis=1), columns.any(axis=1)).ravel().astype(np.float32)
        cells = (rows @ (turned if window == (_WHOLE, _WHOLE) else flipped) @ columns.T).reshape(-1, side * side)
        centred = (cells - cells.sum(axis=1, keepdims=True) / mask.sum()) * mask
        yield mask, unit_rows(centred.round(2)).reshape(-1, len(pictures), side * side)


def _best_correlations(pictures: np.ndarray, outlines: np.ndarray, count: int) -> np.ndarray:
    """Each grey square's correlations with the `count` outlines most like it, highest first."""
    views = list(_views(pictures, math.isqrt(outlines.shape[1])))
    best = np.full((len(pictures), count), _UNRELATED, np.float32)
    for rows in spans(len(outlines), _BLOCK):
        block = outlines[rows].astype(np.float32)
        block -= block.mean(axis=1, keepdims=True)
        squares, found = block * block, np.zeros((len(pictures), len(block)), np.float32)
        for mask, unit in views:
            spread = np.sqrt(np.maximum(squares @ mask - (block @ mask) ** 2 / mask.sum(), 1))
            products = (unit.reshape(-1, unit.shape[2]) @ block.T).reshape(len(unit), len(pictures), -1)
            np.maximum(found, products.max(axis=0) / spread, out=found)
        best = -np.partition(-np.hstack([best, found]), count - 1, axis=1)[:, :count]
    return np.sort(best, axis=1)[:, ::-1].clip(max=1)


def resembles(pictures: np.ndarray, outlines: np.ndarray, *, share_layouts: bool = False) -> np.ndarray:
    """Whether each grey square may be a copy of one of the distinct outlines. It errs towards yes.

    `share_layouts` says that unrelated pictures of this kind have nearly the same outline. A copy must then stand
    out from the next one, since ten more of its layout may not exist.
    """
    correlations = _best_correlations(pictures, outlines, 2 if share_layouts else NEXT_NEIGHBOURS + 1)
    distances = np.sqrt(2 - 2 * correlations)
    found = distances[:, 0] < _STANDS_OUT * distances[:, 1:].mean(axis=1)
    if not share_layouts:
        found |= correlations[:, 0] > _NEARLY_EQUAL
    for row in np.flatnonzero(pictures.std(axis=(1, 2)) < _FLAT):
        level = pictures[row].mean()
        found[row] |= np.any(
            (outlines.min(axis=1) >= level - _SAME_GREY) & (outlines.max(axis=1) <= level + _SAME_GREY)
        )
    return found
