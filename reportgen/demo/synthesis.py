"""A real 8, rebuilt from the same noise by five losses and by the classic recipe."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from reportgen.inputs.digits import mnist_digits
from reportgen.suites.synthesis.methods import DEFAULT_STEPS

_HELD_OUT_EIGHTS = 40
"""The last eights of the set, which neither the small networks nor the optimizer's tuning have seen."""


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    pictures, labels = mnist_digits()
    eight = np.random.default_rng(seed).permutation(pictures[labels == 8][-_HELD_OUT_EIGHTS:])[0]
    (folder / "synthesis").mkdir(parents=True)
    Image.fromarray(eight).save(folder / "synthesis" / "eight.png")
    # The recipe's 12,000 steps take longer than all other runs together, so it gets one start.
    classic = {"name": "Classic recipe", "optimizer": "sgd", "steps": DEFAULT_STEPS["sgd"], "starts": 1}
    return [
        {
            "title": "Synthesis: an 8 from noise",
            "candidates": [{"path": "synthesis/eight.png"}],
            "network": "vgg16",
            "starts": 3,
            "compare": [classic, "resnet18", "siamese", "pixel", "classifier"],
            "steps": 200,
            "gates": ["ssim >= 0.5", "target_probability >= 0.5"],
        }
    ]
