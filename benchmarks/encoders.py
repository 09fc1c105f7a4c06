"""Each encoder's CPU paths against the same network in plain torch, in pictures per second."""

import time

import numpy as np
import torch

from benchmarks.support import DATA
from reportgen.networks.arithmetic import half_precision_of, mixed
from reportgen.networks.encoders import Encoder, load_encoder
from reportgen.networks.runners import run_encoder


def _ours(encoder: Encoder, pictures: np.ndarray) -> tuple[float, np.ndarray]:
    list(run_encoder(encoder, "cpu", enumerate(pictures[:16])))  # Loading is not counted on either side.
    started = time.perf_counter()
    features = np.stack([vectors[0] for _, vectors in run_encoder(encoder, "cpu", enumerate(pictures))])
    return len(pictures) / (time.perf_counter() - started), features


def _plain_torch(encoder: Encoder, pictures: np.ndarray, batch_size: int) -> float:
    module, started = encoder.module(), time.perf_counter()
    with torch.inference_mode():
        for batch in np.split(pictures, len(pictures) // batch_size):
            module(torch.from_numpy(np.concatenate([encoder.preprocessing(pixels) for pixels in batch])))
    return len(pictures) / (time.perf_counter() - started)


def main(count: int = 96, rounds: int = 5) -> None:
    """Medians over rounds that take the paths in turn, since a machine's speed drifts."""
    pictures = np.load(DATA / "cifar10" / "test-2000.npz")["arr_0"][:count]
    arithmetic = half_precision_of("cpu")
    for name in ("inception-tv", "resnet50", "dinov2-small", "clip"):
        encoder = load_encoder(name)
        paths = [encoder, mixed(encoder, arithmetic, "cpu")] if arithmetic else [encoder]
        wanted, *found = (_ours(path, pictures)[1] for path in paths)
        _plain_torch(encoder, pictures[:4], 4)
        size = max((1, 2, 4, 8, 32), key=lambda size: _plain_torch(encoder, pictures[:32], size))
        rates = [
            [_plain_torch(encoder, pictures[:32], size), *(_ours(path, pictures)[0] for path in paths)]
            for _ in range(rounds)
        ]
        plain, exact, fast = np.median(rates, axis=0)[[0, 1, -1]]
        print(f"{name}: plain torch {plain:.1f}, in batches of {size}; exact {exact:.1f}: {exact / plain:.2f} times")
        if found:
            error = np.linalg.norm(found[0] - wanted) / np.linalg.norm(wanted)
            print(
                f"  fast {fast:.1f}: {fast / exact:.2f} times exact, {fast / plain:.2f} times torch; error {error:.2%}"
            )
        else:
            print("  fast is not measured: this processor has no bf16")
