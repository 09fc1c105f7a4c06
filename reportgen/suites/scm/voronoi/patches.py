"""The first step in finding cells: patches of the image that no clear edge crosses."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from reportgen.suites.scm.kinds import SIDE

BORDER_BELOW, _NOISY_BORDER_BELOW = 11, 9
"""No cell is darker than 12."""


def window(plane: np.ndarray, combine: Callable[..., np.ndarray]) -> np.ndarray:
    """Combine each pixel with its eight neighbours."""
    rows = plane.copy()
    combine(rows[1:], plane[:-1], out=rows[1:])
    combine(rows[:-1], plane[1:], out=rows[:-1])
    # One long shift is much faster than one per row, but wraps round, so the outer columns are redone.
    result = np.empty_like(rows)
    line, inner = rows.ravel(), result.ravel()[1:-1]
    combine(combine(line[:-2], line[2:], out=inner), line[1:-1], out=inner)
    result[:, 0], result[:, -1] = combine(rows[:, 0], rows[:, 1]), combine(rows[:, -1], rows[:, -2])
    return result


def _square_range(plane: np.ndarray) -> np.ndarray:
    """The range of the 2×2 square that starts at each pixel, or ends there in the last row and column."""
    high, low = np.maximum(plane[:-1], plane[1:]), np.minimum(plane[:-1], plane[1:])
    spread = np.empty_like(plane)
    spread[:-1, :-1] = np.maximum(high[:, :-1], high[:, 1:]) - np.minimum(low[:, :-1], low[:, 1:])
    spread[:-1, -1] = spread[:-1, -2]
    spread[-1] = spread[-2]
    return spread


def _peaks(rows: np.ndarray, reach: int, highest: int) -> float:
    """The share of pixels that stand above those `reach` to either side, by no more than `highest`."""
    middle = rows[:, reach:-reach]
    left, right = middle - rows[:, : -2 * reach], middle - rows[:, 2 * reach :]
    return float(np.count_nonzero((np.minimum(left, right) > 0) & (np.maximum(left, right) <= highest)) / middle.size)


def noise_level(pixels: np.ndarray) -> float:
    """The standard deviation of the noise, from differences too small to be edges. 0 where there is none."""
    rows = pixels[2::8].astype(np.int16)
    # Edges, blur and gradients all run one way, and borders are dips. Only noise makes many peaks:
    # narrow ones if it is white, and low, wide ones if it is smooth.
    if _peaks(rows, 1, 255) < 0.01 and _peaks(rows, 6, 2) < 0.03:
        return 0.0
    counts = np.bincount(np.abs(rows[:, 2:] - rows[:, :-2]).ravel())
    median = int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
    small = counts[: 3 * median + 3]
    return max(0.5, float(np.sqrt(small @ np.arange(len(small)) ** 2 / small.sum() / 2)))


def is_sharp(pixels: np.ndarray) -> bool:
    """Whether edges are single steps, with hardly any pixel part of the way between its neighbours."""
    rows = pixels[::4].astype(np.int16)
    left, middle, right = rows[:, :-2], rows[:, 1:-1], rows[:, 2:]
    between = (np.minimum(left, right) + 1 < middle) & (middle < np.maximum(left, right) - 1)
    return bool(np.count_nonzero(between) < 0.003 * between.size)


def _label(inside: np.ndarray) -> np.ndarray:
    labels = np.empty((SIDE, SIDE), np.uint16)
    ndimage.label(inside, output=labels)
    return labels


def exact_patches(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Patches of a noiseless image, and the range at each pixel. One-level steps are left for splitting to judge."""
    spread = _square_range(pixels)
    return _label((spread <= 1) & (pixels >= BORDER_BELOW)), spread


def noisy_patches(pixels: np.ndarray, noise: float) -> np.ndarray:
    """Strong edges are found at full resolution, and weak ones after smoothing that stops at the strong ones."""
    calm = _square_range(pixels) <= int(min(5 * noise + 0.5, 255))
    weights = calm.astype(np.float32)
    scale = weights / np.maximum(window(calm.view(np.uint8), np.add), 1)
    smooth = window(window(pixels * weights, np.add) * scale, np.add) * scale
    line, known = smooth.ravel(), calm.ravel()
    slope = np.zeros(SIDE * SIDE, np.float32)
    for step in (1, SIDE):
        difference = (line[step:] - line[:-step]) * (known[step:] & known[:-step])
        if step == 1:
            difference[SIDE - 1 :: SIDE] = 0
        slope[:-step] += difference * difference
    # Either bound lets 99% of a flat cell through: the first for white noise, the second for noise that is smooth.
    steepest = max((0.42 * noise) ** 2, min(6 * float(np.median(slope[::37])), (1.5 * noise) ** 2))
    return _label(calm & (slope.reshape(SIDE, SIDE) < steepest) & (smooth >= _NOISY_BORDER_BELOW))


def variance_of_means(pixels: np.ndarray, patches: np.ndarray, noise: float) -> float:
    """The noise's variance as it acts on means over many pixels. Smooth noise averages out more slowly than white."""
    blocks = pixels.reshape(32, 8, SIDE).sum(axis=1, dtype=np.int32).reshape(32, 32, 8).sum(axis=2)
    corners = [patches[row::8, column::8] for row in (0, 7) for column in (0, 7)]
    owner = corners[0] * np.all(np.equal(corners, corners[0]), axis=0)
    steps = np.concatenate(
        [
            np.diff(sums)[(labels[:, 1:] > 0) & (np.diff(labels) == 0)]
            for sums, labels in ((blocks, owner), (blocks.T, owner.T))
        ]
    )
    # 0.455 is the median of χ² with one degree of freedom. Blocks of 8×8 miss about a third of smooth noise.
    measured = float(np.median(steps**2)) / 0.455 / 128 if len(steps) >= 20 else 0
    return min(1.5 * measured, 60 * noise**2) if measured > 1.7 * noise**2 else noise**2
