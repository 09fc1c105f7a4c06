"""Each encoder's CPU path against the same network in plain torch, in pictures per second."""

import time

import numpy as np
import torch

from reportgen.networks.encoders import load_encoder
from reportgen.networks.runners import run_encoder


def main(count: int = 96) -> None:
    pictures = np.random.default_rng(0).integers(0, 256, (count, 32, 32, 3), np.uint8)
    for name in ("inception-tv", "dinov2-small", "resnet50"):
        encoder = load_encoder(name)
        # The clock starts at the first result, so loading the network is not counted on either side.
        stamps = [time.perf_counter() for _ in run_encoder(encoder, "cpu", enumerate(pictures))]
        ours = (count - 2) / (stamps[-1] - stamps[1])
        module, rates = encoder.module(), {}
        with torch.inference_mode():
            for batch_size in (4, 32):
                started = time.perf_counter()
                for batch in np.split(pictures[:32], 32 // batch_size):
                    module(torch.from_numpy(np.concatenate([encoder.preprocessing(pixels) for pixels in batch])))
                rates[batch_size] = 32 / (time.perf_counter() - started)
        torch_rates = ", ".join(f"{rate:.1f} in batches of {size}" for size, rate in rates.items())
        print(f"{name}: reportgen {ours:.1f}; torch {torch_rates}: {ours / max(rates.values()):.2f} times the faster")
