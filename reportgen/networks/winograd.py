"""A 3×3 convolution with a ReLU on the CPU, by Winograd's F(4×4, 3×3): a quarter of the usual multiplications.

See Lavin and Gray, 2016. Each step is a matrix product, on few enough tiles to stay in the processor's cache.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

TILE = 4
_POINTS = np.array([0, 1, -1, 2, -0.5])
"""Where the polynomials are evaluated, beside infinity. These keep float32's rounding small."""


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _on_both_axes(matrix: np.ndarray) -> np.ndarray:
    return np.kron(matrix, matrix).astype(np.float32)


_OF_INPUT = _on_both_axes(np.linalg.inv(_evaluation(TILE + 2)).T)
_OF_KERNEL = _on_both_axes(_evaluation(3))
_TO_OUTPUT = _on_both_axes(_evaluation(TILE).T)
_AT_ONE = TILE + 3
"""The point (1, 1), which every output takes with a factor of 1."""


class WinogradLayer:
    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """The kernel is in torch's layout."""
        outputs, inputs = kernel.shape[:2]
        self._kernel = (_OF_KERNEL @ kernel.transpose(2, 3, 1, 0).reshape(9, -1)).reshape(-1, inputs, outputs)
        self._bias = bias
        self.tiles_at_once = max(64, outputs // 2)
        """A large kernel comes from main memory, which only many tiles repay."""

    def __call__(self, padded: np.ndarray) -> np.ndarray:
        """Rows × pictures × columns × channels: whole tiles, and a border of one that the result lacks."""
        patches = sliding_window_view(padded, (TILE + 2, TILE + 2), axis=(0, 2))[::TILE, :, ::TILE]
        rows, count, columns = patches.shape[:3]
        result = np.empty((rows, TILE, count, columns, TILE, len(self._bias)), np.float32)
        across = -(-columns // max(1, rows * columns // self.tiles_at_once))
        step = -(-count // max(1, rows * columns * count // self.tiles_at_once))
        for start in range(0, count, step):
            for left in range(0, columns, across):
                pictures, strip = slice(start, start + step), slice(left, left + across)
                tiles = patches[:, pictures, strip].transpose(4, 5, 0, 1, 2, 3)
                spectra = _OF_INPUT @ np.ascontiguousarray(tiles).reshape(len(_OF_INPUT), -1)
                products = spectra.reshape(len(spectra), -1, padded.shape[3]) @ self._kernel
                products[_AT_ONE] += self._bias
                outputs = _TO_OUTPUT @ products.reshape(len(products), -1)
                outputs = np.maximum(outputs, 0, out=outputs).reshape(TILE, TILE, *tiles.shape[2:5], -1)
                result[:, :, pictures, strip] = outputs.transpose(2, 0, 3, 4, 1, 5)
        return result.reshape(rows * TILE, count, columns * TILE, -1)
