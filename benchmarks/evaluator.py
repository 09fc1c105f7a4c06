"""What the Evaluator costs beyond encoding the same batches and computing the same metrics on their features."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import torch

import reportgen
from reportgen import metrics
from reportgen.metrics import Gaussian
from reportgen.networks.encoders import load_encoder
from reportgen.networks.runners import run_encoder


def _seconds(work: Callable[[], float]) -> tuple[float, float, float]:
    """Wall time, CPU time, and the value."""
    wall, cpu = time.perf_counter(), time.process_time()
    value = work()
    return time.perf_counter() - wall, time.process_time() - cpu, value


def main(count: int = 64, batch_size: int = 32, side: int = 64, rounds: int = 4, name: str = "inception-tv") -> None:
    random = np.random.default_rng(0)
    real = random.integers(0, 256, (count // 2, side, side, 3), np.uint8)
    batches = torch.from_numpy(random.uniform(-1, 1, (count, 3, side, side)).astype(np.float32)).split(batch_size)
    encoder = load_encoder(name)

    def features(pictures: np.ndarray) -> np.ndarray:
        return np.stack([vectors[0] for _, vectors in run_encoder(encoder, "cpu", enumerate(pictures))])

    reference = Gaussian.fit(features(real))
    evaluator = reportgen.Evaluator(real, encoders=name, metrics="fid", pixel_range=(-1, 1), device="cpu")
    evaluator.update(batches[0][:2])  # With the reference in the cache, the network would load while it is timed.
    evaluator.compute()

    def bare() -> float:
        as_bytes = (((batch + 1) * 127.5).round().byte().permute(0, 2, 3, 1).numpy() for batch in batches)
        return metrics.frechet_distance(reference, Gaussian.fit(np.concatenate([*map(features, as_bytes)])))

    def with_evaluator() -> float:
        for batch in batches:
            evaluator.update(batch)
        return evaluator.compute()["fid"]

    timings = [(_seconds(bare), _seconds(with_evaluator)) for _ in range(rounds)]
    print(f"{name}, {count} pictures of {side}×{side} in batches of {batch_size}; medians of {rounds} rounds")
    print(f"FID: bare {timings[0][0][2]:.4f}, Evaluator {timings[0][1][2]:.4f}")
    for index, clock in enumerate(("wall", "CPU")):
        without, within = (statistics.median(pair[way][index] for pair in timings) for way in (0, 1))
        print(f"{clock} time: bare {without:.3f} s, Evaluator {within:.3f} s, overhead {within / without - 1:+.1%}")
