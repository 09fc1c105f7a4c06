"""PSNR and SSIM between two uint8 NHWC batches of one shape, with a value for each pair.

Both work through parts that fit the processor's cache, so memory does not grow with a picture's area.
"""

import functools
from typing import NamedTuple

import numpy as np

PEAK = 255
_C1, _C2 = (0.01 * PEAK) ** 2, (0.03 * PEAK) ** 2
_PSNR_VALUES, _SSIM_VALUES = 1 << 16, 1 << 15
_BLOCK = 32


class Window(NamedTuple):
    weights: tuple[float, ...]
    """Along one side, in any scale."""
    variance_factor: float = 1.0

    @property
    def side(self) -> int:
        return len(self.weights)


GAUSSIAN_WINDOW = Window(tuple(np.exp(-0.5 * (np.arange(-5, 6) / 1.5) ** 2)))
"""That of Wang et al."""
UNIFORM_WINDOW = Window((1.0,) * 7, 49 / 48)
"""scikit-image's default, with sample variances."""


def _check_shapes(first: np.ndarray, second: np.ndarray) -> None:
    if first.ndim != 4 or first.shape != second.shape:
        raise ValueError(f"expected two NHWC batches of one shape, not {first.shape} and {second.shape}")


def psnr(first: np.ndarray, second: np.ndarray, least_error: float | None = None) -> np.ndarray:
    """In dB. A mean squared error below `least_error` counts as that much, so that equal pictures score a number.

    By default it is the least that unequal pictures can have: one value off by one level.
    """
    _check_shapes(first, second)
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    size, sums = first.shape[1], np.zeros(len(first))
    step = max(1, _PSNR_VALUES // size)
    for start in range(0, len(first), step):
        for offset in range(0, size, _PSNR_VALUES):
            part = np.s_[start : start + step, offset : offset + _PSNR_VALUES]
            gaps = (np.maximum(first[part], second[part]) - np.minimum(first[part], second[part])).astype(np.float32)
            sums[part[0]] += np.vecdot(gaps, gaps)
    return 10 * np.log10(PEAK**2 / np.maximum(sums / size, least_error or 1 / size))


@functools.cache
def _band(window: Window, length: int) -> np.ndarray:
    """The matrix that takes `length` values to their weighted mean in each window."""
    weights = np.divide(window.weights, sum(window.weights))
    shape = length, length - window.side + 1
    return np.sum([weight * np.eye(*shape, -shift) for shift, weight in enumerate(weights)], axis=0).astype(np.float32)


def _local_means(planes: np.ndarray, window: Window) -> np.ndarray:
    """Over the last two axes. Products with small banded matrices are several times faster than a convolution."""
    columns = _band(window, planes.shape[-2]).T @ planes
    rows = columns.reshape(-1, columns.shape[-1])
    means = np.empty((len(rows), rows.shape[1] - window.side + 1), np.float32)
    for start in range(0, means.shape[1], _BLOCK):
        block = rows[:, start : start + _BLOCK + window.side - 1]
        np.matmul(block, _band(window, block.shape[1]), out=means[:, start : start + _BLOCK])
    return means.reshape(*columns.shape[:-1], -1)


def _similarity_sums(first: np.ndarray, second: np.ndarray, window: Window) -> np.ndarray:
    """From the pictures' sum and difference, which need four local means where the pictures themselves need five."""
    x, y = (pictures.transpose(0, 3, 1, 2).astype(np.float32, order="C") for pictures in (first, second))
    planes = np.empty((4, *x.shape), np.float32)
    np.add(x, y, out=planes[0])
    np.subtract(x, y, out=planes[1])
    planes[0] -= PEAK  # Centred, so that float32 keeps the variance of bright areas.
    np.square(planes[:2], out=planes[2:])
    means = _local_means(planes, window)
    variances = means[2:] - np.square(means[:2])
    means[0] += PEAK
    squares = np.square(means[:2])
    squares[0] += 2 * _C1
    variances[0] += 2 * _C2 / window.variance_factor
    similarity = (squares[0] - squares[1]) * (variances[0] - variances[1])
    similarity /= (squares[0] + squares[1]) * (variances[0] + variances[1])
    return similarity.reshape(len(x), -1).sum(axis=1)


def ssim(
    first: np.ndarray, second: np.ndarray, window: Window = GAUSSIAN_WINDOW, *, padded: bool = False
) -> np.ndarray:
    """The mean over channels and over the windows that lie inside the picture, as in scikit-image.

    `padded` mirrors the borders first, so that each pixel has a window, as in torchmetrics.
    """
    _check_shapes(first, second)
    if min(first.shape[1:3]) < window.side:
        raise ValueError(f"SSIM needs pictures of at least {window.side}×{window.side} pixels")
    overlap = window.side - 1
    if padded:
        border = (overlap // 2,) * 2
        first, second = (np.pad(batch, ((0, 0), border, border, (0, 0)), "reflect") for batch in (first, second))
    count, height, width, channels = first.shape
    step = max(1, _SSIM_VALUES // (min(height, _BLOCK + overlap) * width * channels))
    columns = _SSIM_VALUES // (_BLOCK * 4)
    sums = np.zeros(count)
    for start in range(0, count, step):
        for top in range(0, height - overlap, _BLOCK):
            for left in range(0, width - overlap, columns):
                part = np.s_[start : start + step, top : top + _BLOCK + overlap, left : left + columns + overlap]
                sums[part[0]] += _similarity_sums(first[part], second[part], window)
    return sums / ((height - overlap) * (width - overlap) * channels)
