"""How many planted copies of CIFAR-10 training images are flagged, and how many unseen real images."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

import reportgen
from benchmarks.support import DATA, write_stand_in_weights


def _jpeg(pixels: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80)
    return np.asarray(Image.open(file))


EDITS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "exact": lambda pixels: pixels,
    "JPEG 80": _jpeg,
    "flipped": lambda pixels: pixels[:, ::-1],
    "shifted": lambda pixels: np.pad(pixels, ((0, 0), (1, 0), (0, 0)), mode="edge")[:, :-1],
    "darkened": lambda pixels: (pixels * 0.7).astype(np.uint8),
}


def planted(training: np.ndarray, each: int) -> dict[str, np.ndarray]:
    chosen = np.random.default_rng(0).permutation(len(training))[: each * len(EDITS)].reshape(-1, each)
    return {
        name: np.stack([edit(training[i]) for i in rows])
        for (name, edit), rows in zip(EDITS.items(), chosen, strict=True)
    }


def main() -> None:
    training, test = (np.load(DATA / "cifar10" / name)["arr_0"] for name in ("train-4000.npz", "test-2000.npz"))
    test = np.random.default_rng(0).permutation(test)
    candidates = planted(training, 100) | {"unseen real": test[1000:], "ddim10": DATA / "ddpm-cifar10" / "ddim10.npz"}
    with tempfile.TemporaryDirectory() as folder:
        file = write_stand_in_weights(Path(folder) / "weights.pth")
        results = reportgen.images(
            None, candidates, training=training, holdout=test[:1000], weights=file, metrics="near_copies", out=None
        )
    for found in results.select(metric="near_copies"):
        print(f"{found.candidate}: {found.count} of {found.total} flagged")
