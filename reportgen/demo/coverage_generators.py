"""A small diffusion model and a small GAN for points. One network for each seed is trained, all in one batch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

DIFFUSION_STEPS = 2000
GAN_STEPS = 1500
_WIDTH = 64
_BATCH = 96
_SAMPLING_STEPS = 100
_LATENT = 2


class _Streams:
    """Random numbers with a leading axis of seeds. No seed's numbers depend on the others."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def normal(self, *shape: int) -> Tensor:
        return torch.stack([torch.randn(shape, generator=generator) for generator in self._generators])

    def uniform(self, *shape: int) -> Tensor:
        return torch.stack([torch.rand(shape, generator=generator) for generator in self._generators])

    def rows_of(self, points: Tensor, count: int) -> Tensor:
        return points[(self.uniform(count) * len(points)).long()]


class _Perceptrons(nn.Module):
    """Separate networks that share their matrix products."""

    def __init__(self, random: _Streams, *sizes: int) -> None:
        super().__init__()
        layers = list(pairwise(sizes))
        self.weights = nn.ParameterList(random.normal(before, after) / math.sqrt(before) for before, after in layers)
        self.biases = nn.ParameterList(random.normal(1, after) / math.sqrt(before) for before, after in layers)

    def forward(self, values: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, functional.leaky_relu(values, 0.1) if depth else values, weight)
        return values


def _descend(optimizer: torch.optim.Optimizer, losses: Tensor) -> None:
    optimizer.zero_grad()
    losses.flatten(1).mean(1).sum().backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


def diffusion_samples(training: np.ndarray, seeds: Sequence[int], count: int) -> np.ndarray:
    """Train denoisers that predict velocity under a cosine schedule, and sample them with DDIM."""
    random, points = _Streams(seeds), torch.tensor(training, dtype=torch.float32)
    dimension = points.shape[1]
    network = _Perceptrons(random, dimension + 2, _WIDTH, _WIDTH, _WIDTH, dimension)

    def velocity(noisy: Tensor, angle: Tensor) -> Tensor:
        return network(torch.cat([noisy, angle.cos(), angle.sin()], dim=2))

    optimizer = torch.optim.Adam(network.parameters(), lr=5e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, DIFFUSION_STEPS)
    for _ in range(DIFFUSION_STEPS):
        clean, noise = random.rows_of(points, _BATCH), random.normal(_BATCH, dimension)
        angle = random.uniform(_BATCH, 1) * math.pi / 2
        predicted = velocity(angle.cos() * clean + angle.sin() * noise, angle)
        _descend(optimizer, (predicted - (angle.cos() * noise - angle.sin() * clean)) ** 2)
        schedule.step()
    samples, turn = random.normal(count, dimension), math.pi / 2 / _SAMPLING_STEPS
    with torch.no_grad():
        for step in range(_SAMPLING_STEPS, 0, -1):
            angle = torch.full((len(seeds), count, 1), step * turn)
            samples = math.cos(turn) * samples - math.sin(turn) * velocity(samples, angle)
    return samples.double().numpy()


def gan_samples(training: np.ndarray, seeds: Sequence[int], count: int) -> np.ndarray:
    """Train GANs with the non-saturating loss, and sample their generators."""
    random, points = _Streams(seeds), torch.tensor(training, dtype=torch.float32)
    generator = _Perceptrons(random, _LATENT, _WIDTH, _WIDTH, points.shape[1])
    critic = _Perceptrons(random, points.shape[1], _WIDTH, _WIDTH, 1)
    for_generator, for_critic = (
        torch.optim.Adam(network.parameters(), lr=1e-3, betas=(0.5, 0.999), fused=True)
        for network in (generator, critic)
    )
    for _ in range(GAN_STEPS):
        real, fake = random.rows_of(points, _BATCH), generator(random.normal(_BATCH, _LATENT))
        on_real, on_fake = critic(torch.cat([real, fake.detach()], dim=1)).chunk(2, dim=1)
        _descend(for_critic, functional.softplus(-on_real) + functional.softplus(on_fake))
        _descend(for_generator, functional.softplus(-critic(fake)))
    with torch.no_grad():
        return generator(random.normal(count, _LATENT)).double().numpy()
