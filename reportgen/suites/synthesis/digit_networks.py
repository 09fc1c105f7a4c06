"""The small networks that are trained on the spot: two 8-or-not classifiers and a Siamese network."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reportgen.core.cache import Arrays, remembered
from reportgen.core.progress import progress
from reportgen.inputs.digits import mnist_digits
from reportgen.suites.synthesis.targets import DIGIT_SIDE

Role = Literal["classifier", "judge", "siamese"]

TRAINING_DIGITS = 4000
"""The digits after these are held out."""
_STEPS, _BATCH = 400, 64
_NON_DIGITS = 8
_MARGIN = 2.0


@dataclass(frozen=True)
class DigitNetwork:
    layers: nn.Sequential
    errors: int
    """Held-out digits, or pairs of them, that it gets wrong."""
    tested: int
    positives: int
    """How many of those are eights, or pairs of the same digit."""


def as_digits(pictures: Tensor) -> Tensor:
    """RGB pictures of any size, as the grey 28×28 that these networks take."""
    grey = pictures.mean(1, keepdim=True)
    if grey.shape[2:] == (DIGIT_SIDE, DIGIT_SIDE):
        return grey
    # On a GPU this resize's gradient is summed in no fixed order, and a descent would not repeat.
    return functional.interpolate(grey.cpu(), DIGIT_SIDE, mode="bilinear", antialias=True).to(grey.device)


def _architecture(role: Role) -> nn.Sequential:
    # With plain ReLU, so short and fast a training leaves dead units that cap the probability.
    if role == "judge":
        return nn.Sequential(
            nn.Flatten(),
            nn.LayerNorm(784),
            nn.Linear(784, 128),
            nn.LeakyReLU(0.1),
            nn.Linear(128, 64),
            nn.LeakyReLU(0.1),
            nn.Linear(64, 1),
        )
    return nn.Sequential(
        nn.Conv2d(1, 16, 5, stride=2, padding=2),
        nn.LeakyReLU(0.1),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.LeakyReLU(0.1),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 64),
        nn.LeakyReLU(0.1),
        nn.Linear(64, 32 if role == "siamese" else 1),
    )


def _roughened(digits: Tensor) -> Tensor:
    """Shifted by up to a pixel, faded and speckled, as rebuilt pictures are."""
    shifted = digits.roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
    contrast, lift, speckle = torch.rand(3, len(digits), 1, 1, 1)
    return (shifted * (1 - 0.3 * contrast) + 0.15 * (lift + speckle * torch.randn_like(digits))).clamp(0, 1)


def _classifier_loss(layers: nn.Sequential, digits: Tensor, labels: Tensor) -> Tensor:
    # Without examples of noise, a classifier may call the starting picture an 8 before any step is taken.
    brightness, contrast = torch.rand(2, _NON_DIGITS, 1, 1, 1)
    noise = (1.2 * brightness + 0.5 * contrast * torch.randn_like(digits[:_NON_DIGITS])).clamp(0, 1)
    is_eight = functional.pad((labels == 8).float(), (0, _NON_DIGITS))
    logits = layers(torch.cat([digits, noise]))[:, 0]
    return functional.binary_cross_entropy_with_logits(logits, is_eight)


def _contrastive_loss(layers: nn.Sequential, digits: Tensor, labels: Tensor) -> Tensor:
    """Over all pairs of a batch: pull equal digits together, and push others a margin apart."""
    first, second = torch.triu_indices(len(labels), len(labels), 1)
    distances, is_same = functional.pdist(layers(digits)), labels[first] == labels[second]
    return distances[is_same].square().mean() + (_MARGIN - distances[~is_same]).relu().square().mean()


def _held_out(role: Role, outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The network's answers and the true ones."""
    if role != "siamese":
        return outputs[:, 0] > 0, labels == 8
    by_label = labels.argsort(stable=True)
    # Neighbours in label order are nearly all the same digit; neighbours in the shuffled order are mostly not.
    pairs = torch.cat([by_label.view(-1, 2), torch.arange(len(labels)).view(-1, 2)])
    first, second = pairs.T
    return (outputs[first] - outputs[second]).norm(dim=1) < _MARGIN / 2, labels[first] == labels[second]


def _train(role: Role, layers: nn.Sequential) -> Arrays:
    pictures, classes = mnist_digits()
    digits, labels = torch.tensor(pictures)[:, None] / 255, torch.tensor(classes)
    loss_of = _contrastive_loss if role == "siamese" else _classifier_loss
    optimizer = torch.optim.Adam(layers.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, total_steps=_STEPS, pct_start=0.15)
    # Eights are a tenth of the digits; the classifiers see more of them, or they would miss the unusual ones.
    chances = torch.where(labels[:TRAINING_DIGITS] == 8, 1.0 if role == "siamese" else 6.0, 1.0)
    with progress(f"Training the {role} network", _STEPS) as advance:
        for chosen in chances.multinomial(_STEPS * _BATCH, replacement=True).view(_STEPS, _BATCH):
            optimizer.zero_grad()
            loss_of(layers, _roughened(digits[chosen]), labels[chosen]).backward()
            optimizer.step()
            schedule.step()
            advance(1)
    with torch.no_grad():
        answers, truth = _held_out(role, layers(digits[TRAINING_DIGITS:]), labels[TRAINING_DIGITS:])
    test = np.array([(answers != truth).sum(), len(truth), truth.sum()])
    return {"test": test} | {name: tensor.numpy() for name, tensor in layers.state_dict().items()}


def digit_network(role: Role, seed: int) -> DigitNetwork:
    """Always trained on the CPU, so that a seed gives the same network for every device."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        layers = _architecture(role)
        saved = remembered(["synthesis", role, seed, torch.__version__], lambda: _train(role, layers))
    layers.load_state_dict({name: torch.tensor(saved[name]) for name in layers.state_dict()})
    return DigitNetwork(layers.requires_grad_(False).eval(), *saved["test"].tolist())


def probability_of_eight(network: DigitNetwork, pixels: np.ndarray) -> float:
    """For one uint8 picture of height × width × 3."""
    picture = torch.tensor(pixels).permute(2, 0, 1)[None] / 255
    return float(network.layers(as_digits(picture)).sigmoid())
