"""How closely a picture resembles any of many small grey outlines, allowing for shifts, crops, turns and marks."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, product
from typing import NamedTuple

import numpy as np
from PIL import Image

from reportgen.metrics.copying import NEXT_NEIGHBOURS
from reportgen.metrics.rows import spans, unit_rows

Span = tuple[float, float]

_WHOLE = (0.0, 1.0)


class _View(NamedTuple):
    """One way of laying a copy over an original. Spans are in sides of the original."""

    rows: Span = _WHOLE
    columns: Span = _WHOLE
    degrees: float = 0
    margins: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The cells that are not compared, at the top, bottom, left and right."""
    hole: tuple[slice, slice] = np.s_[:0, :0]
    """More of them."""


def _turned(degrees: float) -> Iterator[_View]:
    """Turned in its frame, in a frame that grew to hold it, and enlarged to fill its frame."""
    growth = math.cos(math.radians(degrees)) + abs(math.sin(math.radians(degrees)))
    for scale in (1, growth, 1 / growth):
        span = ((1 - scale) / 2, (1 + scale) / 2)
        yield _View(span, span, degrees, (1, 1, 1, 1))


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
_MOVED = [_View(rows, columns) for rows, columns in _WINDOWS]
_FRAMED = [_View(margins=(width,) * 4) for width in (1, 2)]
_MARKED = [
    *_FRAMED,
    *(_View(margins=margins) for margins in [(5, 1, 1, 1), (1, 5, 1, 1), (1, 1, 5, 1), (1, 1, 1, 5)]),
    *(_View(margins=margins) for margins in [(3, 3, 0, 0), (0, 0, 3, 3)]),
    _View(hole=np.s_[5:11, :]),
]
"""Without a border, the strip that holds a label or caption, a pair of bars, or a line across the middle."""
_TURNED = [view for degrees in (-15, -10, -5, 5, 10, 15) for view in _turned(degrees)]
_BLOCK = 1024
"""So that a block's products stay in the processor's cache."""
_FREQUENCIES, _SHORTLIST = 7, 64
"""Only the outlines most like a picture in their lowest frequencies are compared cell by cell."""
_STRANGERS = 512
"""A plain picture resembles much. Where a set is too small to show that, so many outlines of nothing do."""
_STANDS_OUT = 0.7
"""A copy lies less than this fraction as far from its original as from the next ten."""
_STANDS_OUT_IN_PART = 0.5
"""The same where only a part is compared, which matches by chance more easily."""
_UNRELATED, _NEARLY_EQUAL = 0.7, 0.98
"""Correlations: what the next ten reach by chance in any large set, and what makes a copy whatever they reach."""
_BAR = 12
"""Grey levels: how far a bar's pixels may lie from its colour, after compression."""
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


def _turn_back(pictures: np.ndarray, degrees: float) -> np.ndarray:
    if not degrees:
        return pictures
    squares = pictures.reshape(-1, *pictures.shape[-2:])
    turned = [Image.fromarray(square).rotate(-degrees, Image.Resampling.BILINEAR) for square in squares]
    return np.stack([np.asarray(image) for image in turned]).reshape(pictures.shape)


def _laid_over(pictures: np.ndarray, views: Sequence[_View], side: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each view: the cells that it compares, and unit rows of zero mean, as flips × pictures × cells."""
    # Half the side is still finer than the cells, and a quarter of the work.
    pictures = np.stack([pictures[:, y::2, x::2] for y, x in product((0, 1), repeat=2)]).sum(0, np.float32) / 4
    flipped = np.stack([pictures, pictures[:, :, ::-1]])
    for degrees, alike in groupby(views, lambda view: view.degrees):
        upright, filled = _turn_back(flipped, degrees), _turn_back(np.ones_like(flipped[0, 0]), degrees)
        for view in alike:
            rows, columns = (_resampling(span, pictures.shape[1], side) for span in (view.rows, view.columns))
            top, bottom, left, right = view.margins
            compared = np.zeros((side, side), np.float32)
            compared[top : side - bottom, left : side - right] = 1
            compared[view.hole] = 0
            mask = (compared * (rows @ filled @ columns.T > 0.99)).ravel()
            turns = range(4 if view == _View() else 1)
            cells = np.concatenate([rows @ np.rot90(upright, turn, axes=(2, 3)) @ columns.T for turn in turns])
            cells = cells.reshape(-1, side * side)
            centred = (cells - (cells @ mask)[:, None] / mask.sum()) * mask
            yield mask, unit_rows(centred.round(2)).reshape(-1, len(pictures), side * side)


def _without_bars(picture: np.ndarray) -> np.ndarray:
    """What lies inside padding of one colour, at the picture's size."""
    is_content = np.abs(picture.astype(np.int16) - picture[0, 0]) > _BAR
    if not is_content.any():
        return picture
    # A bar's edge is blurred over about two pixels, of which one is the bar's.
    (top, bottom), (left, right) = (
        (filled[0] + 0.7 * (filled[0] > 0), filled[-1] + 1 - 0.7 * (filled[-1] + 1 < len(picture)))
        for filled in (np.flatnonzero(is_content.any(axis=axis)) for axis in (1, 0))
    )
    if min(bottom - top, right - left) < len(picture) / 4:
        return picture
    box = (left, top, right, bottom)
    return np.asarray(Image.fromarray(picture).resize(picture.shape, Image.Resampling.BILINEAR, box))


@functools.cache
def _waves(side: int) -> np.ndarray:
    """The lowest frequencies of the cosine transform, as cells × waves."""
    cosines = unit_rows(np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(side) + 0.5) * np.pi / side))
    pairs = [pair for pair in product(range(_FREQUENCIES), repeat=2) if 0 < sum(pair) < _FREQUENCIES]
    return np.stack([np.outer(cosines[down], cosines[across]).ravel() for down, across in pairs], 1).astype(np.float32)


def _shortlists(laid: Sequence[tuple[np.ndarray, np.ndarray]], outlines: np.ndarray) -> np.ndarray:
    """For each picture, the rows of the outlines most like it in any view, by their low frequencies alone."""
    count, waves = laid[0][1].shape[1], _waves(math.isqrt(outlines.shape[1]))
    by_mask = defaultdict(list)
    for mask, unit in laid:
        by_mask[mask.tobytes()].append(unit_rows(unit.reshape(-1, len(waves)) @ waves).reshape(len(unit), count, -1))
    masks = [np.frombuffer(mask, np.float32) for mask in by_mask]
    projections = [mask[:, None] * (waves - mask @ waves / mask.sum()) for mask in masks]
    best, places = np.zeros((count, 0), np.float32), np.zeros((count, 0), np.int64)
    for rows in spans(len(outlines), _BLOCK):
        block = outlines[rows].astype(np.float32)
        block -= block.mean(axis=1, keepdims=True)
        found, products = np.full((2, count, len(block)), -1, np.float32)
        for projection, units in zip(projections, by_mask.values(), strict=True):
            known = np.ascontiguousarray(unit_rows(block @ projection).T)
            for unit in chain.from_iterable(units):
                np.maximum(found, np.matmul(unit, known, out=products), out=found)
        best = np.hstack([best, found])
        places = np.hstack([places, np.broadcast_to(np.arange(len(block)) + rows.start, found.shape)])
        kept = np.argpartition(best, -min(_SHORTLIST, best.shape[1]), axis=1)[:, -_SHORTLIST:]
        best, places = np.take_along_axis(best, kept, 1), np.take_along_axis(places, kept, 1)
    return places


def _correlations(laid: Sequence[tuple[np.ndarray, np.ndarray]], outlines: np.ndarray) -> np.ndarray:
    """Each picture's correlations with its shortlist, in the best view of each, highest first."""
    near = outlines[_shortlists(laid, outlines)].astype(np.float32)
    near -= near.mean(axis=2, keepdims=True)
    masks = np.stack([mask for mask, unit in laid for _ in unit], axis=1)
    spread = np.sqrt(np.maximum((near * near) @ masks - (near @ masks) ** 2 / masks.sum(axis=0), 1))
    found = (near @ np.concatenate([unit for _, unit in laid]).transpose(1, 2, 0) / spread).max(axis=2)
    return -np.sort(-found, axis=1)


@functools.cache
def _strangers(side: int) -> np.ndarray:
    """Seeded outlines of nothing, whose contrast falls with frequency as that of photographs does."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(2 * side)] * 2))
    noise = np.fft.fft2(np.random.default_rng(0).normal(size=(_STRANGERS, 2 * side, 2 * side)))
    fields = np.fft.ifft2(noise / np.maximum(frequency, 0.5 / side) ** 2).real
    return fields[:, :side, :side].reshape(_STRANGERS, -1).astype(np.float32)


def _best_correlations(pictures: np.ndarray, outlines: np.ndarray, views: Sequence[_View], count: int) -> np.ndarray:
    """Each grey square's correlations with the `count` outlines most like it, highest first."""
    side = math.isqrt(outlines.shape[1])
    laid = list(_laid_over(pictures, views, side))
    found = _correlations(laid, outlines)
    others = [found[:, 1:], np.full((len(pictures), count), _UNRELATED, np.float32)]
    if len(outlines) < _STRANGERS and count > 2:
        others.append(_correlations(laid, _strangers(side)))
    return np.hstack([found[:, :1], -np.sort(-np.hstack(others), axis=1)[:, : count - 1]]).clip(max=1)


def _stands_out(correlations: np.ndarray, ratio: float) -> np.ndarray:
    distances = np.sqrt(2 - 2 * correlations)
    return distances[:, 0] < ratio * distances[:, 1:].mean(axis=1)


def resembles(pictures: np.ndarray, outlines: np.ndarray, *, share_layouts: bool = False) -> np.ndarray:
    """Whether each grey square may be a copy of one of the distinct outlines. It errs towards yes.

    `share_layouts` says that unrelated pictures of this kind have nearly the same outline. A copy must then stand
    out from the next one, since ten more of its layout may not exist.
    """
    count = 2 if share_layouts else NEXT_NEIGHBOURS + 1
    correlations = _best_correlations(pictures, outlines, _MOVED, count)
    found = _stands_out(correlations, _STANDS_OUT)
    if not share_layouts:
        found |= correlations[:, 0] > _NEARLY_EQUAL
    # Each kind is ranked apart, or the chance matches of one would hide the true match of another.
    trimmed = np.stack([_without_bars(picture) for picture in pictures])
    for squares, views in ((pictures, _MARKED), (pictures, _TURNED), (trimmed, _FRAMED)):
        found |= _stands_out(_best_correlations(squares, outlines, views, count), _STANDS_OUT_IN_PART)
    for row in np.flatnonzero(pictures.std(axis=(1, 2)) < _FLAT):
        level = pictures[row].mean()
        found[row] |= np.any(
            (outlines.min(axis=1) >= level - _SAME_GREY) & (outlines.max(axis=1) <= level + _SAME_GREY)
        )
    return found
