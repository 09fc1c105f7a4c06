"""The ways in which a copy may lie over its original, and laying grey squares over an outline's cells in each."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from PIL import Image

Span = tuple[float, float]

_WHOLE = (0.0, 1.0)
_BAR = 12
"""Grey levels: how far a bar's pixels may lie from its colour, after compression."""
_PLAIN_EDGE = 0.6
"""The share of a picture's edge that has one colour, where a figure stands on a plain ground."""
_REACH, _BLUR = 2.2, 0.3
"""In standard deviations of a figure: how far its frame reaches, and how much it is blurred."""


class View(NamedTuple):
    """One way of laying a copy over an original. Spans are in sides of the original."""

    rows: Span = _WHOLE
    columns: Span = _WHOLE
    degrees: float = 0
    margins: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The cells that are not compared, at the top, bottom, left and right."""
    hidden_rows: tuple[int, ...] = ()
    is_searched: bool = True
    """False where a similar view finds the same originals."""


def _turned(degrees: float) -> Iterator[View]:
    """Turned in its frame, in a frame that grew to hold it, and enlarged to fill its frame."""
    growth = math.cos(math.radians(degrees)) + abs(math.sin(math.radians(degrees)))
    for scale in (1, growth, 1 / growth):
        span = ((1 - scale) / 2, (1 + scale) / 2)
        yield View(span, span, degrees, (1, 1, 1, 1), is_searched=abs(degrees) == 10)


def _moved() -> Iterator[View]:
    """Shifted, cropped, framed, cut square from a common aspect ratio, or turned by right angles."""
    for down, across in product(range(-2, 3), repeat=2):
        is_searched = (abs(down), abs(across)) in ((1, 2), (2, 1))
        if down or across:
            yield View((down / 30, 1 + down / 30), (across / 30, 1 + across / 30), is_searched=is_searched)
    for cut in (0.1, 0.2):
        for rows, columns in product([(0, 1 - cut), (cut, 1)], repeat=2):
            yield View(rows, columns, is_searched=cut > 0.1)
    for margin in (-0.08, 0.06, 0.125):
        yield View((margin, 1 - margin), (margin, 1 - margin))
    for span in [(0, 0.8), (0.2, 1), (-1 / 8, 7 / 8), (1 / 8, 9 / 8)]:
        yield from (View(rows=span), View(columns=span))
    for share in (3 / 4, 2 / 3, 9 / 16):
        span, is_searched = ((1 - share) / 2, (1 + share) / 2), share != 2 / 3
        yield from (View(rows=span, is_searched=is_searched), View(columns=span, is_searched=is_searched))
    yield from RIGHT_ANGLES


# Each of these holds the mirror image of every view in it, so that only the outlines need be mirrored.
RIGHT_ANGLES = tuple(View(degrees=degrees) for degrees in (0, 90, 180, 270))
MOVED = tuple(_moved())
FRAMED = (View(margins=(1, 1, 1, 1), is_searched=False), View(margins=(2, 2, 2, 2)))
MARKED = (
    *FRAMED,
    *(View(margins=margins) for margins in [(5, 1, 1, 1), (1, 5, 1, 1), (1, 1, 5, 1), (1, 1, 1, 5)]),
    *(View(margins=margins) for margins in [(3, 3, 0, 0), (0, 0, 3, 3)]),
    View(hidden_rows=tuple(range(5, 11))),
)
"""Without a border, the strip that holds a label or caption, a pair of bars, or a line across the middle."""
TURNED = tuple(view for degrees in (-15, -10, -5, 5, 10, 15) for view in _turned(degrees))
TILTED = tuple(View(degrees=degrees) for degrees in (-12, -6, 0, 6, 12))


@functools.cache
def _resampling(span: Span, source: int, target: int) -> np.ndarray:
    """From a copy's pixels along one axis to the original's cells. Cells that the copy does not fill get zeros."""
    start, end = span
    cells = (np.arange(target)[:, None] + 0.5) / target
    pixels = start + (np.arange(source) + 0.5) / source * (end - start)
    weights = np.clip(1 - np.abs(cells - pixels) * target, 0, None)
    is_filled = (cells - 0.49 / target >= start) & (cells + 0.49 / target <= end)
    return (is_filled * weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)


@functools.cache
def _turning(degrees: float, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of a square that is turned back: the four that it lies between, and their weights."""
    down, across, is_filled = (
        np.asarray(Image.fromarray(plane).rotate(-degrees, Image.Resampling.BILINEAR)).ravel()
        for plane in (*np.indices((side, side), np.float32), np.ones((side, side), np.float32))
    )
    rows, columns = np.minimum([down, across], side - 2).astype(int)[:, None] + [[[0], [0], [1], [1]], [[0], [1]] * 2]
    weights = (1 - np.abs(rows - down)) * (1 - np.abs(columns - across)) * is_filled
    return rows * side + columns, weights.astype(np.float32)


def _turned_back(squares: np.ndarray, degrees: float) -> np.ndarray:
    if not degrees % 90:
        return np.ascontiguousarray(np.rot90(squares, -int(degrees // 90), axes=(1, 2)))
    places, weights = _turning(degrees, squares.shape[1])
    by_pixel = np.ascontiguousarray(squares.reshape(len(squares), -1).T)
    return np.ascontiguousarray(np.einsum("kpn,kp->pn", by_pixel[places], weights).T).reshape(squares.shape)


def _resampled(squares: np.ndarray, views: Sequence[View], side: int) -> np.ndarray:
    count, source = squares.shape[:2]
    cells = np.empty((count, len(views), side, side), np.float32)
    for degrees, alike in groupby(enumerate(views), lambda item: item[1].degrees):
        lines = _turned_back(squares, degrees).reshape(-1, source)
        narrowed: dict[Span, np.ndarray] = {}
        for index, view in alike:
            if view.columns not in narrowed:
                narrowed[view.columns] = (lines @ _resampling(view.columns, source, side).T).reshape(count, -1, side)
            np.matmul(_resampling(view.rows, source, side), narrowed[view.columns], out=cells[:, index])
    return cells.reshape(count, len(views), -1)


@functools.cache
def masks_of(views: tuple[View, ...], side: int) -> np.ndarray:
    """The cells that each view compares, as views × cells."""
    filled = _resampled(np.ones((1, 2 * side, 2 * side), np.float32), views, side).reshape(-1, side, side) > 0.99
    masks = np.zeros(filled.shape, np.float32)
    for mask, view in zip(masks, views, strict=True):
        top, bottom, left, right = view.margins
        mask[top : side - bottom, left : side - right] = 1
        mask[list(view.hidden_rows)] = 0
    return (masks * filled).reshape(len(views), -1)


def laid_over(squares: np.ndarray, views: tuple[View, ...], side: int) -> np.ndarray:
    """Squares of twice the side as pictures × views × cells, each with zero mean and at most unit length."""
    cells, masks = _resampled(squares, views, side), masks_of(views, side)
    cells -= (np.einsum("nvc,vc->nv", cells, masks) / masks.sum(axis=1))[..., None]
    cells *= masks
    # What is flat but for rounding must not be magnified into a shape.
    cells /= np.sqrt(np.maximum(np.einsum("nvc,nvc->nv", cells, cells), 1e-2))[..., None]
    return cells


def halved(pictures: np.ndarray) -> np.ndarray:
    rows = np.add(pictures[:, ::2], pictures[:, 1::2], dtype=np.float32)
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4


def without_bars(picture: np.ndarray) -> np.ndarray:
    """What lies inside padding of one colour, at the picture's size."""
    is_content = np.abs(picture.astype(np.int16) - picture[0, 0]) > _BAR
    if not is_content.any():
        return picture
    if is_content[[0, -1]].any(axis=1).all() and is_content[:, [0, -1]].any(axis=0).all():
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


def centred_figures(squares: np.ndarray, side: int, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the squares that show a figure on a plain ground, and each figure at one place, size and sharpness.

    Padding in the ground's own colour leaves no edge to trim at. `blur` is the squares' own, in their pixels.
    """
    edges = np.hstack([squares[:, 0], squares[:, -1], squares[:, :, 0], squares[:, :, -1]])
    ground = np.median(edges, axis=1, keepdims=True).astype(np.float32)
    rows = np.flatnonzero((np.abs(edges - ground) <= _BAR).mean(axis=1) >= _PLAIN_EDGE)
    figures = squares[rows] - ground[rows, None]
    mass = np.maximum(np.abs(figures) - _BAR / 2, 0)
    pixels, steps = np.arange(squares.shape[1], dtype=np.float32), np.linspace(-_REACH, _REACH, side, dtype=np.float32)
    resampling = []
    for profile in (mass.sum(axis=2), mass.sum(axis=1)):
        shares = profile / np.maximum(profile.sum(axis=1, keepdims=True), 1)
        offsets = (pixels - shares @ pixels[:, None])[:, None]
        variance = np.maximum(offsets**2 @ shares[..., None] - blur**2, blur**2)
        width = np.maximum(_BLUR**2 * variance - blur**2, 0.25)
        exponents = (offsets - steps[:, None] * np.sqrt(variance)) ** 2 / (2 * width)
        resampling.append(np.exp(-np.minimum(exponents, 30)) / np.sqrt(2 * np.pi * width))
    return rows, resampling[0] @ figures @ resampling[1].transpose(0, 2, 1)
