"""How a picture becomes a network's input. The resize alone can move FID by several points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

Taps = tuple[Any, Any, Any]
Protocol = Literal["torch-fidelity", "pytorch-fid", "clean", "adm", "dgm-eval"]
_MAX_ASPECT = 50
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Preprocessing:
    """A resize in one of two forms, then `(pixel - mean) / std` with pixels from 0 to 1."""

    description: str
    """Also the key under which features are cached: change it whenever the arithmetic changes."""
    size: tuple[int, int] | None
    """Height and width of the result; None where pictures keep their own."""
    mean: tuple[float, ...] = (0, 0, 0)
    std: tuple[float, ...] = (1, 1, 1)
    with_pillow: Callable[[np.ndarray, tuple[int, int]], np.ndarray] | None = None
    positions: Callable[[int, int], np.ndarray] | None = None
    """For a bilinear resize: where each output pixel lies along an input axis."""

    def on_host(self, pixels: np.ndarray) -> np.ndarray:
        """The part that only the CPU can do. Height × width × 3, in and out."""
        return self.with_pillow(pixels, self.size) if self.with_pillow and self.size else pixels

    def on_device(self, batch: Any, place: Callable[[np.ndarray], Any] = np.asarray) -> Any:
        """The rest, for an NHWC array or tensor; `place` moves a NumPy array beside it. Returns float32 NCHW."""
        mean, std = (place(np.array(values, np.float32).reshape(3, 1, 1) * 255) for values in (self.mean, self.std))
        batch = batch.swapaxes(1, 3)  # N, C, W, H
        if not (self.positions and self.size):
            return (batch.swapaxes(2, 3) - mean) / std
        # Rows and columns are picked before they become floats, so a large picture costs little more than a small one.
        *rows, row_weights = self._taps(batch.shape[3], self.size[0])
        *columns, column_weights = self._taps(batch.shape[2], self.size[1])
        needed, places = np.unique(rows, return_inverse=True)
        picked = batch[..., place(needed)]
        left, right = (picked[:, :, place(taps)] for taps in columns)
        blended = left * place(1 - column_weights) + right * place(column_weights)
        narrow = ((blended - mean) / std).swapaxes(2, 3)
        upper, lower = (narrow[:, :, place(taps)] for taps in places.reshape(2, -1))
        lower -= upper
        lower *= place(row_weights)
        lower += upper
        return lower

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """One picture as a batch of one."""
        return np.ascontiguousarray(self.on_device(self.on_host(pixels)[None]))

    def _taps(self, source: int, target: int) -> Taps:
        """For each output pixel: the input pixels before and after it, and the weight of the second."""
        assert self.positions
        positions = self.positions(source, target)
        low = positions.astype(np.int64)
        return low, np.minimum(low + 1, source - 1), (positions - low).astype(np.float32)[:, None]


def _tensorflow_1(source: int, target: int) -> np.ndarray:
    return np.arange(target, dtype=np.float32) * np.float32(source / target)


def _half_pixel(source: int, target: int) -> np.ndarray:
    scale = np.float32(source) / np.float32(target)
    return np.maximum((np.arange(target) + 0.5) * scale - 0.5, 0).astype(np.float32)


def _bicubic_floats(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    planes = (Image.fromarray(pixels[..., channel]).convert("F") for channel in range(3))
    resized = [np.asarray(plane.resize(size[::-1], Image.Resampling.BICUBIC)) for plane in planes]
    return np.stack(resized, axis=2).clip(0, 255)


def bicubic(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize(size[::-1], Image.Resampling.BICUBIC))


def without_far_ends(pixels: np.ndarray) -> np.ndarray:
    """A long strip would be scaled to a huge picture, only to lose its ends to a crop."""
    longest = _MAX_ASPECT * min(pixels.shape[:2])
    top, left = (max(0, side - longest) // 2 for side in pixels.shape[:2])
    return pixels[top : top + longest, left : left + longest]


def centre_crop(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale the shorter side to fit, then cut out the middle, rounding as CLIP's processor in transformers does."""
    pixels = without_far_ends(pixels)
    shorter = min(pixels.shape[:2])
    height, width = (int(max(size) * side / shorter) for side in pixels.shape[:2])
    top, left = (height - size[0]) // 2, (width - size[1]) // 2
    return bicubic(pixels, (height, width))[top : top + size[0], left : left + size[1]]


_BY_128 = (128 / 255,) * 3
_TENSORFLOW_299 = Preprocessing(
    "TensorFlow 1 bilinear resize to 299×299", (299, 299), _BY_128, _BY_128, positions=_tensorflow_1
)
_TORCH_299 = Preprocessing(
    "torch bilinear resize to 299×299", (299, 299), (0.5,) * 3, (0.5,) * 3, positions=_half_pixel
)
PROTOCOLS: dict[Protocol, Preprocessing] = {
    "torch-fidelity": _TENSORFLOW_299,
    "pytorch-fid": _TORCH_299,
    "clean": Preprocessing("Pillow bicubic resize on floats to 299×299", (299, 299), _BY_128, _BY_128, _bicubic_floats),
    "adm": _TENSORFLOW_299,
    "dgm-eval": _TORCH_299,
}
"""How each tool prepares a picture for Inception."""
SQUEEZE_224 = Preprocessing(
    "Pillow bicubic resize to 224×224, no crop", (224, 224), IMAGENET_MEAN, IMAGENET_STD, bicubic
)
TENSORFLOW_224 = Preprocessing(
    "TensorFlow 1 bilinear resize to 224×224", (224, 224), IMAGENET_MEAN, IMAGENET_STD, positions=_tensorflow_1
)
