"""A 3×3 convolution with a ReLU on the CPU, by Winograd's F(4×4, 3×3): a quarter of the usual multiplications.

See Lavin and Gray, 2016. Each step is a matrix product, on few enough tiles to stay in the processor's cache.
"""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.core.hashing import digest_of
from reportgen.networks.onnx_sessions import converted, open_session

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

# onnxruntime multiplies such small matrices faster than BLAS does, and keeps its buffers between calls.
_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
winograd (float[36, T, C] tiles, float[36, 36] of_input, float[36, C, K] kernel, float[16, 36] to_output, float[K] bias)
    => (float[N, K] result) <int64[2] flat = {36, -1}, int64[1] any = {-1}> {
    flat_tiles = Reshape(tiles, flat)
    flat_spectra = MatMul(of_input, flat_tiles)
    shape = Shape(tiles)
    spectra = Reshape(flat_spectra, shape)
    products = MatMul(spectra, kernel)
    flat_products = Reshape(products, flat)
    flat_sums = MatMul(to_output, flat_products)
    channels = Shape(bias)
    by_channel = Concat<axis = 0>(any, channels)
    sums = Reshape(flat_sums, by_channel)
    biased = Add(sums, bias)
    result = Relu(biased)
}
"""


@functools.cache
def _session() -> Any:
    def save(path: Path) -> None:
        import onnx.parser

        path.write_bytes(onnx.parser.parse_model(_GRAPH).SerializeToString())

    return open_session(converted("the convolution of LPIPS", digest_of(_GRAPH)[:32], save))


class WinogradLayer:
    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """The kernel is in torch's layout."""
        self._channels, inputs = kernel.shape[:2]
        kernel = (_OF_KERNEL @ kernel.transpose(2, 3, 1, 0).reshape(9, -1)).reshape(-1, inputs, self._channels)
        self._constants = {"of_input": _OF_INPUT, "kernel": kernel, "to_output": _TO_OUTPUT, "bias": bias}
        self._session = _session()
        self.tiles_at_once = max(128, self._channels // 2)
        """A large kernel comes from main memory, which only many tiles repay."""

    def __call__(self, padded: np.ndarray) -> np.ndarray:
        """Rows × pictures × columns × channels: whole tiles, and a border of one that the result lacks."""
        patches = sliding_window_view(padded, (TILE + 2, TILE + 2), axis=(0, 2))[::TILE, :, ::TILE]
        rows, count, columns, inputs = patches.shape[:4]
        result = np.empty((rows, TILE, count, columns, TILE, self._channels), np.float32)
        across = math.ceil(columns / max(1, rows * columns // self.tiles_at_once))
        step = math.ceil(count / max(1, rows * columns * count // self.tiles_at_once))
        for start in range(0, count, step):
            for left in range(0, columns, across):
                pictures, strip = slice(start, start + step), slice(left, left + across)
                tiles = np.ascontiguousarray(patches[:, pictures, strip].transpose(4, 5, 0, 1, 2, 3))
                (found,) = self._session.run(
                    None, {"tiles": tiles.reshape(len(_OF_INPUT), -1, inputs), **self._constants}
                )
                result[:, :, pictures, strip] = found.reshape(TILE, TILE, *tiles.shape[2:5], -1).transpose(
                    2, 0, 3, 4, 1, 5
                )
        return result.reshape(rows * TILE, count, columns * TILE, -1)
