"""The two optimizers, and the loop that takes a batch from noise to results."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reportgen.suites.synthesis.losses import Loss
from reportgen.suites.synthesis.methods import Method

FRAMES = 25
_CURVE_POINTS = 200

# Tuned with VGG-16 on the first ten eights of `mnist_digits` and three photographs; the benchmark uses others.
_BETAS = (0.9, 0.99)
_GAIN_EXPONENT, _GAIN_CORNER = 0.8, 0.02
_SOFT_SHARE_OF_STEPS = 0.7
_FIRST_BLUR = 0.3


@dataclass(frozen=True)
class Descent:
    results: Tensor
    curves: np.ndarray
    """Loss, gradient sum and absolute gradient sum × `curve_steps` × pictures."""
    frames: np.ndarray
    """The first picture of the batch at each of `frame_steps`."""


def _dense_at_start(steps: int, points: int) -> np.ndarray:
    """From 0 to `steps`, closest together at the start, where most changes."""
    return np.ceil(np.linspace(0, 1, points) ** 2.5 * steps).astype(int)


def curve_steps(steps: int) -> np.ndarray:
    return np.union1d(_dense_at_start(steps, _CURVE_POINTS // 4), np.linspace(0, steps, _CURVE_POINTS + 1).astype(int))


def frame_steps(steps: int) -> np.ndarray:
    return _dense_at_start(steps, FRAMES)


class Adam:
    """Adam with cosine decay, whose steps may be enlarged at low spatial frequencies.

    Convolutional features answer to edges and barely to the level of a flat area, so plain steps spend most of
    their time creeping towards the right brightness.
    """

    def __init__(self, pictures: Tensor, method: Method) -> None:
        self._steps, self._step_size = method.steps, method.step_size
        self._mean, self._square = torch.zeros_like(pictures), torch.zeros_like(pictures)
        height, width = self._shape = pictures.shape[2:]
        frequency = torch.fft.fftfreq(height)[:, None] ** 2 + torch.fft.rfftfreq(width) ** 2
        gain = ((0.25 + _GAIN_CORNER**2) / (frequency + _GAIN_CORNER**2)) ** (_GAIN_EXPONENT / 2)
        self._gain = gain.to(pictures.device) if method.kind.coarse_first else 1

    def __call__(self, gradient: Tensor, step: int) -> Tensor:
        first, second = _BETAS
        gradient = gradient * gradient[0].numel()  # A mean's gradient shrinks with the picture; epsilon must not win.
        self._mean.lerp_(gradient, 1 - first)
        self._square.lerp_(gradient.square(), 1 - second)
        direction = self._mean / (self._square / (1 - second ** (step + 1))).sqrt_().add_(1e-8)
        rate = self._step_size * (1 + math.cos(math.pi * step / self._steps)) / 2 / (1 - first ** (step + 1))
        return torch.fft.irfft2(torch.fft.rfft2(direction) * self._gain, self._shape).mul_(rate)


def _blur(pictures: Tensor, share: float) -> None:
    """Move each pixel towards the mean of its 3×3 window.

    The loss restores the detail that it can see, so only the noise that it is blind to goes.
    """
    pictures.lerp_(functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False), share)


def descend(loss: Loss, noise: Tensor, method: Method, advance: Callable[[int], None] = lambda _: None) -> Descent:
    """Every picture follows its own gradient: sharing a batch changes nothing but rounding."""
    pictures = noise.clone()
    adam = Adam(pictures, method) if method.optimizer == "adam" else None
    on_curve, on_frames = set(curve_steps(method.steps).tolist()), frame_steps(method.steps).tolist()
    curves, frames = [], []
    for step in range(method.steps + 1):
        softness = max(0, 1 - step / method.steps / _SOFT_SHARE_OF_STEPS) if adam else 0
        value, gradient = loss.value_and_gradient(pictures, softness)
        if step in on_curve:
            curves.append(torch.stack([value, gradient.sum((1, 2, 3)), gradient.abs().sum((1, 2, 3))]))
        frames += [pictures[0].clone() for _ in range(on_frames.count(step))]
        if step < method.steps:
            pictures -= adam(gradient, step) if adam else gradient * method.step_size
            if method.is_smoothed and softness:
                _blur(pictures, _FIRST_BLUR * softness**2)
            advance(len(pictures))
    return Descent(pictures, torch.stack(curves, 1).cpu().numpy(), torch.stack(frames).cpu().numpy())
