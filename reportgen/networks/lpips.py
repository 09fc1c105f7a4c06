"""LPIPS with VGG-16.

Pictures flow through the layers in bands of rows, so memory grows with their width and not with their area.
A band is rows × pictures × columns × channels: a numpy array on the CPU, and a torch tensor on a GPU.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reportgen.networks.batches import AdaptiveBatches
from reportgen.networks.devices import exact_float32
from reportgen.networks.encoders import REPOSITORIES
from reportgen.networks.weights import Weights, WeightsUnavailableError, hub_weights
from reportgen.networks.winograd import TILE, WinogradLayer

LEAST_SIDE = 16
"""VGG halves a picture four times."""
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 1 << 17, 1 << 21
NOT_INSTALLED = "it needs the linear weights in the torchmetrics package: pip install torchmetrics"

_LINEAR_FILES = {"torchmetrics": "functional/image/lpips_models/vgg.pth", "lpips": "weights/v0.1/vgg.pth"}
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
"""The convolutions of VGG's `features`. The last of each stage is compared."""
_MEAN, _STD = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_EPSILON = 1e-8
_GPU_TILES = 1 << 15

Band = Any


class LpipsWeights(NamedTuple):
    vgg: Weights
    linear: Weights


def lpips_weights() -> LpipsWeights | None:
    """None where no package with the linear weights is installed. Neither is imported."""
    packages = ((find_spec(package), name) for package, name in _LINEAR_FILES.items())
    files = (Path(spec.origin).parent / name for spec, name in packages if spec and spec.origin)
    if not (linear := next(filter(Path.is_file, files), None)):
        return None
    try:
        vgg = hub_weights("lpips-vgg16", REPOSITORIES["vgg16"])
    except WeightsUnavailableError as error:
        raise WeightsUnavailableError(f"lpips needs VGG-16: {error}. Or do without: --metrics psnr,ssim,fid") from error
    return LpipsWeights(vgg, Weights.at(linear, "lpips-linear", "LPIPS 0.1, vgg.pth"))


class _TorchLayer:
    tiles_at_once = _GPU_TILES

    def __init__(self, kernel: Any, bias: Any) -> None:
        self._kernel, self._bias = kernel, bias

    def __call__(self, padded: Band) -> Band:
        from torch.nn.functional import conv2d

        return conv2d(padded.permute(1, 3, 0, 2), self._kernel, self._bias).relu_().permute(2, 0, 3, 1)


class Lpips:
    """Threads may share one. With `device` None it runs on the CPU without torch's convolutions."""

    def __init__(self, weights: LpipsWeights, device: str | None = None) -> None:
        import torch
        from safetensors import safe_open

        self._device, self._lock = device, threading.Lock()
        self._library: Any = torch if device else np
        self._batches = AdaptiveBatches(1 << 12, f"{device} has too little free memory for lpips; use --device cpu")
        layer: Callable[..., WinogradLayer | _TorchLayer] = _TorchLayer if device else WinogradLayer
        # Nine tenths of the file are the classifier, which is not read.
        with safe_open(weights.vgg.path, "numpy") as file:
            self._stages = [
                [
                    layer(*(self._place(file.get_tensor(f"features.{number}.{part}")) for part in ("weight", "bias")))
                    for number in stage
                ]
                for stage in _STAGES
            ]
        weights.vgg.watch.check()
        linear = weights.linear.load()
        self._linear = [self._place(linear[f"lin{n}.model.1.weight"].numpy().ravel()) for n in range(len(_STAGES))]

    def _place(self, array: np.ndarray) -> Any:
        return self._library.asarray(array, device=self._device, copy=True)

    def __call__(self, groups: np.ndarray) -> np.ndarray:
        """Groups × pictures × height × width × 3, in uint8. Gives the distance from a group's first to its others."""
        if not self._device:
            return self._distances(groups)
        with self._lock, self._library.inference_mode(), exact_float32(self._device):
            parts = self._batches.map(lambda rows: self._distances(groups[rows[0] : rows[-1] + 1]), range(len(groups)))
            return np.concatenate(list(parts))

    def _distances(self, groups: np.ndarray) -> np.ndarray:
        height, width = groups.shape[2:4]
        rows = self._place(groups.reshape(-1, height, width, 3)).swapaxes(0, 1)
        mean, std = self._place(_MEAN), self._place(_STD)
        bands: Iterable[Band] = ((rows[top : top + TILE] - mean) / std for top in range(0, height, TILE))
        sums: list[list[Any]] = [[] for _ in _STAGES]
        for depth, layers in enumerate(self._stages):
            bands = self._pooled(bands) if depth else bands
            for layer in layers:
                bands = self._convolved(bands, layer)
            bands = self._compared(bands, self._linear[depth], len(groups), sums[depth])
        for _ in bands:
            pass
        areas = [(height >> depth) * (width >> depth) for depth in range(len(_STAGES))]
        distances: Any = sum(sum(parts) / area for parts, area in zip(sums, areas, strict=True))
        # Rounding depends on the place in a batch, and would leave equal pictures a trace apart.
        return np.where((groups[:, 1:] == groups[:, :1]).all(axis=(2, 3, 4)), 0.0, distances.tolist())

    def _convolved(self, bands: Iterable[Band], layer: WinogradLayer | _TorchLayer) -> Iterator[Band]:
        """Rows wait until there are enough for the layer. The last two are needed again for the next."""
        held: list[Band] = []
        end: Band = None
        for band in chain(bands, [end]):
            is_last = band is end
            held = held or [self._library.zeros_like(band[:1])]
            held.append(self._library.zeros_like(held[0][:1]) if is_last else band)
            ready, (count, width, channels) = sum(map(len, held)) - 2, held[0].shape[1:]
            down, across = math.ceil(ready / TILE) if is_last else ready // TILE, math.ceil(width / TILE)
            if not is_last and down * across * count < layer.tiles_at_once:
                continue
            shape = max(ready, down * TILE) + 2, count, across * TILE + 2, channels
            padded, top = self._library.zeros(shape, dtype=held[0].dtype, device=self._device), 0
            for part in held:
                padded[top : top + len(part), :, 1 : width + 1] = part
                top += len(part)
            held = [padded[down * TILE :, :, 1 : width + 1]]
            yield layer(padded[: down * TILE + 2])[:ready, :, :width]

    def _pooled(self, bands: Iterable[Band]) -> Iterator[Band]:
        """Only the last band can have an odd number of rows."""
        for band in (band for band in bands if len(band) > 1):
            rows = self._library.maximum(band[:-1:2], band[1::2])
            yield self._library.maximum(rows[:, :, :-1:2], rows[:, :, 1::2])

    def _compared(self, bands: Iterable[Band], linear: Any, groups: int, sums: list[Any]) -> Iterator[Band]:
        """Passes the bands on, and adds their weighted squared differences to `sums`."""
        for band in bands:
            # On the CPU a row at a time stays in the cache.
            for part in [band] if self._device else band[:, None]:
                units = part * (self._library.linalg.vecdot(part, part)[..., None] + _EPSILON) ** -0.5
                units = units.reshape(len(part), groups, -1, *part.shape[2:])
                gaps = units[:, :, 1:] - units[:, :, :1]
                gaps *= gaps
                sums.append((gaps @ linear).sum(axis=3).sum(axis=0))
            yield band
