"""Real MNIST digits against a small generator and its checkpoints, and two sets built to fool a metric."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from reportgen.inputs.digits import mnist_digits
from reportgen.networks.onnx_sessions import export

SET_SIZE = 150
"""Each picture costs an Inception pass, which is most of the demo's time."""
_LATENTS, _DIGITS = 16, 10
_ASKED = np.arange(SET_SIZE) % _DIGITS
"""The digit that each sample is asked to show."""
_CLASS_WEIGHT = 4
"""At 1, so short a training leaves the digit to the latents."""
_CHECKPOINTS = (50, 100, 150, 200, 300, 400, 700)


def _train(model: nn.Module, loss_of: Any, count: int, steps: int, rate: float, after_step: Any = None) -> None:
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss_of(torch.randint(count, (96,))).backward()
        optimizer.step()
        schedule.step()
        if after_step:
            after_step(step)


def _generated(pictures: torch.Tensor, targets: torch.Tensor) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Samples of a class-conditional variational autoencoder: of the finished one, and of each checkpoint."""
    flat, one_hot = pictures.flatten(1), torch.eye(_DIGITS) * _CLASS_WEIGHT
    classes = one_hot[targets]
    encoder = nn.Sequential(nn.Linear(784 + _DIGITS, 192), nn.ReLU(), nn.Linear(192, 2 * _LATENTS))
    decoder = nn.Sequential(nn.Linear(_LATENTS + _DIGITS, 192), nn.ReLU(), nn.Linear(192, 784))

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        mean, log_variance = encoder(torch.cat([flat[rows], classes[rows]], 1)).chunk(2, dim=1)
        latents = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        logits = decoder(torch.cat([latents, classes[rows]], 1))
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return nn.functional.binary_cross_entropy_with_logits(logits, flat[rows], reduction="sum") + divergence

    @torch.no_grad()
    def decoded(latents: torch.Tensor) -> np.ndarray:
        logits = decoder(torch.cat([latents, one_hot[_ASKED]], 1))
        return (logits.sigmoid() * 255).round().byte().view(-1, 28, 28).numpy()

    noise = torch.randn(SET_SIZE, _LATENTS, generator=torch.Generator().manual_seed(torch.initial_seed()))
    checkpoints = {}

    def keep(step: int) -> None:
        if step in _CHECKPOINTS:
            checkpoints[step] = decoded(noise)

    _train(nn.ModuleList([encoder, decoder]), loss_of, len(flat), _CHECKPOINTS[-1], 6e-3, keep)
    return decoded(torch.randn(SET_SIZE, _LATENTS)), checkpoints


class _DigitClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(1, 16, 5, 2), nn.ReLU(), nn.Conv2d(16, 32, 5, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(512, 64), nn.ReLU()),
        )
        self.head = nn.Linear(64, 10)

    def forward(self, batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.body(batch.mean(1, keepdim=True))
        return features, self.head(features)


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    torch.manual_seed(seed)
    digits, labels = mnist_digits()
    order = np.random.default_rng(seed).permutation(len(digits))
    unseen, training = order[: 2 * SET_SIZE], order[2 * SET_SIZE :]
    pictures, targets = torch.from_numpy(digits[training])[:, None] / 255, torch.from_numpy(labels[training])
    classifier = _DigitClassifier()
    _train(
        classifier,
        lambda rows: nn.functional.cross_entropy(classifier(pictures[rows])[1], targets[rows]),
        len(pictures),
        400,
        1e-2,
    )
    with torch.no_grad():
        confidence = classifier(pictures)[1].log_softmax(1)
    clearest = training[confidence.argmax(0).numpy()]

    own = folder / "images"
    own.mkdir()
    export(classifier.eval(), (28, 28), ("features", "logits"), own / "digit-classifier.onnx")
    np.savez(own / "unseen-digits.npz", digits[unseen], labels[unseen])
    np.savez(own / "training-digits.npz", digits[training], labels[training])
    finished, checkpoints = _generated(pictures, targets)
    np.savez(own / "autoencoder.npz", finished, _ASKED)
    for step, samples in checkpoints.items():
        np.savez(own / f"step-{step}.npz", samples, _ASKED)
    np.savez(own / "training-copies.npz", digits[training[:SET_SIZE]], labels[training[:SET_SIZE]])
    np.savez(own / "one-per-class.npz", digits[clearest[_ASKED]], _ASKED)

    candidates = [
        (
            "autoencoder",
            "generated",
            f"A class-conditional variational autoencoder, trained for this report on {len(training):,} MNIST digits.",
        ),
        ("training-copies", "constructed", "Digits from the training set, passed off as samples."),
        ("one-per-class", "constructed", "The classifier's clearest training example of each digit, repeated."),
    ]
    return [
        {
            "title": "Digits: quality and variety",
            "reference": "images/unseen-digits.npz",
            "candidates": [
                {"path": f"images/{name}.npz", "origin": origin, "description": text}
                for name, origin, text in candidates
            ],
            "training": "images/training-digits.npz",
            "holdout": "images/unseen-digits.npz",
            "encoders": ["images/digit-classifier.onnx", "inception-tv"],
            "gates": ["precision >= 0.5", "recall >= 0.3", "class_accuracy >= 0.6", "near_copies <= 5%"],
        },
        # A section of its own, since Inception would take as long for each checkpoint as for the finished model.
        {
            "name": "checkpoints",
            "title": "Digits: which checkpoint?",
            "reference": "images/unseen-digits.npz",
            "candidates": {
                "sweep": "images/step-{step}.npz",
                "origin": "generated",
                "description": "The autoencoder as it was trained, decoding the same noise at each checkpoint.",
            },
            "encoders": "images/digit-classifier.onnx",
            "gates": ["precision >= 0.5", "recall >= 0.3"],
        },
    ]
