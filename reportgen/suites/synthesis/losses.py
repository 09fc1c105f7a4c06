"""The losses. Each gives one value per picture of a batch, and its gradient with respect to that picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from reportgen.suites.synthesis.digit_networks import as_digits
from reportgen.suites.synthesis.methods import Distance

_CONVINCED = 7.0
"""The logit, a probability of 0.999, at which ascent stops. Adam would otherwise push on for ever."""


@dataclass(frozen=True)
class Batch:
    targets: Tensor
    noise: Tensor
    scale: Tensor
    offset: Tensor

    def as_pixels(self, pictures: Tensor) -> Tensor:
        """In the targets' own tones, from 0 to 1 but not clipped."""
        return pictures * self.scale + self.offset


Features = Callable[[Tensor, Batch, float], list[Tensor]]
"""From pictures, their batch and a softness of pooling, to the outputs that are compared."""


def _softly_pooled(pool: nn.MaxPool2d, values: Tensor, softness: float) -> Tensor:
    """The maxima, with a share of their gradient spread over the whole window.

    A window whose wrong unit leads otherwise stays that way, and the descent stalls short of the target.
    """
    maxima = pool(values)
    blend = maxima.lerp(functional.avg_pool2d(values, pool.kernel_size, pool.stride, pool.padding), softness)
    return maxima.detach() + (blend - blend.detach())


def activations(modules: nn.Sequential, layers: Sequence[int], *, takes_digits: bool = False) -> Features:
    """The outputs after the given numbers of modules."""
    modules = modules[: max(layers)]
    for index, module in enumerate(modules):
        if isinstance(module, nn.ReLU):
            module.inplace = index not in layers  # Saves memory traffic, unless its input is one of the outputs.

    def features(pictures: Tensor, batch: Batch, softness: float) -> list[Tensor]:
        outputs, values = [], as_digits(batch.as_pixels(pictures)) if takes_digits else pictures
        for depth, module in enumerate(modules, 1):
            if softness and isinstance(module, nn.MaxPool2d):
                values = _softly_pooled(module, values, softness)
            else:
                values = module(values)
            if depth in layers:
                outputs.append(values)
        return outputs

    return features


def pixels(pictures: Tensor, batch: Batch, softness: float) -> list[Tensor]:
    return [pictures]


def _each(values: Tensor, *, keepdim: bool = False) -> Tensor:
    """The mean for each picture."""
    return values.mean(tuple(range(1, values.ndim)), keepdim=keepdim)


class Loss(Protocol):
    def value(self, pictures: Tensor) -> Tensor: ...

    def value_and_gradient(self, pictures: Tensor, softness: float = 0) -> tuple[Tensor, Tensor]: ...


class FeatureLoss:
    """The mean distance between the features of pictures and of their targets, averaged over layers.

    With `smooth`, the gradient of L1 is that of the Huber loss whose bend lies at the noise's mean difference:
    large errors are then corrected first, and small ones stop chattering. The value is still L1.
    """

    def __init__(self, features: Features, batch: Batch, distance: Distance = "l1", *, smooth: bool = False) -> None:
        self._features, self._batch, self._distance = features, batch, distance
        self._wanted = features(batch.targets, batch, 0)
        self._bends = None
        if smooth and distance == "l1":
            differences = self._differences(features(batch.noise, batch, 0))
            self._bends = [_each(difference.abs(), keepdim=True).clamp_min(1e-12) for difference in differences]

    def _differences(self, found: list[Tensor]) -> list[Tensor]:
        return [output.detach() - wanted for output, wanted in zip(found, self._wanted, strict=True)]

    def _value(self, differences: list[Tensor]) -> Tensor:
        return torch.stack([_each(d.abs() if self._distance == "l1" else d.square()) for d in differences]).mean(0)

    def value(self, pictures: Tensor) -> Tensor:
        return self._value(self._differences(self._features(pictures, self._batch, 0)))

    def value_and_gradient(self, pictures: Tensor, softness: float = 0) -> tuple[Tensor, Tensor]:
        pictures = pictures.detach().requires_grad_()
        found = self._features(pictures, self._batch, softness)
        differences = self._differences(found)
        value = self._value(differences)
        for layer, slope in enumerate(differences):
            if self._bends:
                slope.div_(self._bends[layer]).clamp_(-1, 1)
            elif self._distance == "l1":
                slope.sign_()
            else:
                slope.mul_(2)
            slope.div_(slope[0].numel() * len(differences))
        return value, torch.autograd.grad(found, pictures, differences)[0]


class ClassifierLoss:
    """Minus the logarithm of the classifier's probability of an 8. It sees the picture as it would be saved."""

    def __init__(self, classifier: nn.Module, batch: Batch) -> None:
        self._classifier, self._batch = classifier, batch

    def value(self, pictures: Tensor) -> Tensor:
        logits = self._classifier(as_digits(self._batch.as_pixels(pictures).clamp(0, 1)))[:, 0]
        return functional.softplus(-logits.clamp_max(_CONVINCED))

    def value_and_gradient(self, pictures: Tensor, softness: float = 0) -> tuple[Tensor, Tensor]:
        pictures = pictures.detach().requires_grad_()
        value = self.value(pictures)
        return value.detach(), torch.autograd.grad(value.sum(), pictures)[0]
