"""Two real eights, rebuilt from the same noise by five losses and by plain descent."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from reportgen.inputs.digits import mnist_digits

_HELD_OUT_EIGHTS = 40
"""The last eights of the set, which neither the small networks nor the optimizer's tuning have seen."""


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    pictures, labels = mnist_digits()
    eights = np.random.default_rng(seed).permutation(pictures[labels == 8][-_HELD_OUT_EIGHTS:])
    targets = folder / "synthesis" / "eights"
    targets.mkdir(parents=True)
    for letter, pixels in zip("ab", eights, strict=False):
        Image.fromarray(pixels).save(targets / f"eight-{letter}.png")
    return [
        {
            "title": "Synthesis: an 8 from noise",
            "candidates": [{"path": "synthesis/eights"}],
            "network": "vgg16",
            "starts": 3,
            "compare": ["sgd", "resnet18", "siamese", "pixel", "classifier"],
            "steps": 300,
            "gates": ["ssim >= 0.5", "target_probability >= 0.5"],
        }
    ]
