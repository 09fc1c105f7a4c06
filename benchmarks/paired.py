"""PSNR, SSIM and LPIPS against torchmetrics, on one thread each, from the same uint8 pictures in memory."""

import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image, ImageFilter
from skimage import data
from threadpoolctl import threadpool_limits
from torchmetrics.functional import image as peer

from reportgen.metrics.reconstruction import psnr, ssim
from reportgen.networks.lpips import CPU_BATCH_PIXELS, Lpips, LpipsWeights, lpips_weights

PAIRS = {32: (2048, 128), 256: (32, 2), 1024: (2, 1)}
"""By side: for PSNR and SSIM, and for LPIPS."""
CANDIDATES = 4


def torchmetrics_lpips(weights: LpipsWeights) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    """Its own network, filled with the same VGG-16 weights in place of its download."""
    from safetensors import safe_open
    from torchmetrics.functional.image import lpips
    from torchvision.models.vgg import cfgs, make_layers

    layers = make_layers(cfgs["D"])
    with safe_open(weights.vgg.path, "torch") as file:
        layers.load_state_dict({key: file.get_tensor(f"features.{key}") for key in layers.state_dict()})
    with mock.patch.object(lpips, "_get_tv_model_features", return_value=layers):
        network = lpips._NoTrainLpips(net="vgg")
    return lambda first, second: network(first, second, normalize=True).flatten()


def groups_of(side: int, count: int, candidates: int = 1) -> np.ndarray:
    """Crops of a photograph, each followed by blurred copies."""
    photo = Image.fromarray(data.chelsea()).resize((max(384, side + 64),) * 2)
    versions = np.stack([photo, *(photo.filter(ImageFilter.GaussianBlur(1 + n)) for n in range(candidates))])
    corners = np.random.default_rng(0).integers(photo.width - side, size=(count, 2))
    return np.stack([versions[:, top : top + side, left : left + side] for top, left in corners])


def in_batches(measure: Callable[..., torch.Tensor], groups: np.ndarray, size: int) -> np.ndarray:
    """torchmetrics takes NCHW floats, a candidate at a time."""
    values = []
    for batch in torch.from_numpy(groups).split(size):
        first, *others = (own.permute(0, 3, 1, 2).contiguous() / 255 for own in batch.unbind(1))
        values.append(torch.stack([measure(other, first).reshape(-1) for other in others], dim=1))
    return torch.cat(values).numpy()


def best_of(repeats: int, work: Callable[..., np.ndarray], *arguments: Any) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        values = work(*arguments)
        seconds.append(time.process_time() - started)
    return min(seconds), values


def compare(label: str, ours: Callable[..., Any], theirs: Callable[..., Any], groups: np.ndarray, repeats: int) -> None:
    """torchmetrics gets the better of two batch sizes, where they differ."""
    side = groups.shape[2]
    seconds, values = best_of(repeats, ours, groups)
    sizes = {min(len(groups), max(1, pixels // side**2)) for pixels in (1 << 15, 1 << 18)}
    their_seconds, expected = min((best_of(repeats, in_batches, theirs, groups, n) for n in sizes), key=lambda t: t[0])
    print(
        f"{label}, {side} px: {values.size / seconds:,.2f} pairs/s, torchmetrics {values.size / their_seconds:,.2f}, "
        f"{their_seconds / seconds:.1f} times (target: 2); values differ by {np.abs(values - expected).max():.0e}"
    )


def main() -> None:
    torch.set_num_threads(1)
    weights = lpips_weights()
    assert weights
    network, their_network = Lpips(weights), torchmetrics_lpips(weights)

    def lpips(groups: np.ndarray) -> np.ndarray:
        size = max(1, CPU_BATCH_PIXELS // groups[0, ..., 0].size)
        return np.concatenate([network(groups[start : start + size]) for start in range(0, len(groups), size)])

    options: dict[str, Any] = {"data_range": 1.0, "reduction": "none"}
    pixel_metrics = {
        "psnr": (
            lambda groups: psnr(groups[:, 0], groups[:, 1])[:, None],
            lambda *pair: peer.peak_signal_noise_ratio(*pair, dim=(1, 2, 3), **options),
        ),
        "ssim": (
            lambda groups: ssim(groups[:, 0], groups[:, 1], padded=True)[:, None],
            lambda *pair: peer.structural_similarity_index_measure(*pair, **options),
        ),
    }
    with threadpool_limits(1), torch.inference_mode():
        for label, functions in pixel_metrics.items():
            for side, (count, _) in PAIRS.items():
                compare(label, *functions, groups_of(side, count), repeats=5 if label == "psnr" else 2)
        for side, (_, count) in PAIRS.items():
            compare("lpips", lpips, their_network, groups_of(side, count), repeats=1 if side > 256 else 2)
        for side, count in ((32, 50), (256, 1)):
            groups = groups_of(side, count, CANDIDATES)
            compare(f"lpips of {CANDIDATES} candidates", lpips, their_network, groups, repeats=1)
