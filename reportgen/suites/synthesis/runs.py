"""Running one method over many targets and starts, in batches."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from reportgen.networks.batches import AdaptiveBatches
from reportgen.networks.devices import exact_float32
from reportgen.suites.synthesis.descent import descend
from reportgen.suites.synthesis.digit_networks import digit_network
from reportgen.suites.synthesis.losses import Batch, ClassifierLoss, FeatureLoss, Features, Loss, activations, pixels
from reportgen.suites.synthesis.methods import Method
from reportgen.suites.synthesis.pretrained import Choice, build_network
from reportgen.suites.synthesis.targets import Target

# Beyond these, a CPU's batch falls out of its caches and a GPU is already busy.
_CPU_BATCH_PIXELS, _GPU_BATCH_PIXELS = 32 * 28 * 28, 1 << 21


class Job(NamedTuple):
    """One target, from one noise."""

    target: Target
    seed: int
    start: int


@dataclass(frozen=True)
class Run:
    job: Job
    picture: np.ndarray
    initial_loss: float
    loss: float
    curves: np.ndarray
    seconds: float
    frames: list[np.ndarray]
    """Of the first job in this run's batch."""

    @property
    def own_losses(self) -> list[float]:
        """The loss that it descended, from the first step to the last."""
        return self.curves[0].tolist()

    @property
    def beside_target(self) -> tuple[np.ndarray, np.ndarray]:
        """The result and its target, as batches of one."""
        return self.picture[None], self.job.target.pixels[None]

    @property
    def diverged(self) -> bool:
        return not math.isfinite(self.loss + self.own_losses[-1])


class Rebuilder:
    """A method with its network loaded."""

    def __init__(self, method: Method, choice: Choice, seed: int, device: str) -> None:
        self.method, self._device = method, device
        self.features: Features = pixels
        self._classifier = None
        if choice.weights:
            modules = build_network(choice.network, choice.weights, max(method.layers))
            modules.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.features = activations(modules, method.layers)
        elif choice.network == "siamese":
            modules = digit_network("siamese", seed).layers.to(device)
            self.features = activations(modules, method.layers, takes_digits=True)
        elif choice.network == "classifier":
            self._classifier = digit_network("classifier", seed).layers.to(device)

    def run(self, jobs: Sequence[Job], features: Features, advance: Callable[[int], None]) -> Iterator[Run]:
        """Run every job, those of one size together. `features` are those of the reported loss."""
        by_size: defaultdict[tuple[int, ...], list[Job]] = defaultdict(list)
        for job in jobs:
            by_size[job.target.pixels.shape[:2]].append(job)
        most_pixels = _CPU_BATCH_PIXELS if self._device == "cpu" else _GPU_BATCH_PIXELS

        def run_batch(batch: Sequence[Job]) -> list[Run]:
            with exact_float32(self._device), torch.enable_grad():
                return self._run_batch(batch, features, advance)

        for (height, width), same_size in by_size.items():
            refusal = (
                f"{self._device} has too little free memory for a target of {width}×{height}; "
                "lower --size or use --device cpu"
            )
            for runs in AdaptiveBatches(max(1, most_pixels // (height * width)), refusal).map(run_batch, same_size):
                yield from runs

    def _loss(self, batch: Batch) -> Loss:
        if self._classifier:
            return ClassifierLoss(self._classifier, batch)
        return FeatureLoss(self.features, batch, self.method.distance, smooth=self.method.optimizer == "adam")

    def _run_batch(self, jobs: Sequence[Job], features: Features, advance: Callable[[int], None]) -> list[Run]:
        parts = [(job.target.values, job.target.noise(job.seed, job.start), *job.target.to_pixels) for job in jobs]
        stacks = (torch.from_numpy(np.stack(part)) for part in zip(*parts, strict=True))
        batch = Batch(*(stack.to(self._device, memory_format=torch.channels_last) for stack in stacks))
        started = time.perf_counter()
        descent = descend(self._loss(batch), batch.noise, self.method, advance)
        seconds = (time.perf_counter() - started) / len(jobs)
        reported = FeatureLoss(features, batch)
        before, after = (reported.value(pictures).tolist() for pictures in (batch.noise, descent.results))
        results = descent.results.cpu().numpy()
        frames = [jobs[0].target.picture_of(frame) for frame in descent.frames]
        return [
            Run(job, job.target.picture_of(results[i]), before[i], after[i], descent.curves[..., i], seconds, frames)
            for i, job in enumerate(jobs)
        ]
