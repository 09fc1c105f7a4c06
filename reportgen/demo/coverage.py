"""The coverage demo: sets that each fool one measure, beside two generators trained over several seeds."""

from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.files import write_csv
from reportgen.demo.coverage_generators import DIFFUSION_STEPS, GAN_STEPS, diffusion_samples, gan_samples
from reportgen.suites.coverage.targets import DEFAULT_PRESET, PRESETS

POINTS = 24
# The rings are short: with many more training points, most fresh points would lie near one.
TRAINING_POINTS = 16
SEEDS = 5
_RINGS = PRESETS[DEFAULT_PRESET]
_CENTERS = np.array(_RINGS.centers, float)


def ring_points(random: np.random.Generator, modes: np.ndarray) -> np.ndarray:
    """A real point for each of the given modes."""
    angles = random.uniform(0, 2 * np.pi, len(modes))
    return _CENTERS[modes] + _RINGS.radius * np.column_stack([np.cos(angles), np.sin(angles)])


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    random = np.random.default_rng(seed)
    in_turn = np.arange(POINTS) % len(_CENTERS)
    training, development = (ring_points(random, in_turn[:TRAINING_POINTS]) for _ in range(2))
    fresh = ring_points(random, random.integers(len(_CENTERS), size=POINTS))
    one_mode = ring_points(random, np.zeros(POINTS, int))
    jittered = ring_points(random, in_turn[: len(_CENTERS)])[in_turn] + random.normal(0, 1e-5, (POINTS, 2))
    with_outliers = ring_points(random, in_turn)
    with_outliers[-7:] = random.uniform(-0.6, 0.6, (7, 2))
    with_outliers[-1] = np.nan
    seeds = range(seed * SEEDS, (seed + 1) * SEEDS)
    trained = f"on the {TRAINING_POINTS} training points, from each of the seeds {seeds[0]} to {seeds[-1]}."

    def saved(name: str, points: np.ndarray) -> str:
        path = f"coverage/{name.lower().replace(' ', '-')}.csv"
        # As text, since an empty row would be skipped where "nan" is counted.
        columns = [[x if np.isfinite(x) else str(x) for x in column] for column in points.T.tolist()]
        write_csv(folder / path, dict(zip("xy", columns, strict=True)))
        return path

    def candidate(name: str, origin: str, description: str, *draws: np.ndarray) -> dict[str, Any]:
        paths = [saved(f"{name} {i}" if len(draws) > 1 else name, points) for i, points in enumerate(draws, 1)]
        return {"name": name, "origin": origin, "description": description, "path": paths}

    candidates = [
        candidate(
            "diffusion",
            "generated",
            f"A small denoising network, trained for {DIFFUSION_STEPS:,} steps {trained}",
            *diffusion_samples(training, seeds, POINTS),
        ),
        candidate(
            "GAN",
            "generated",
            f"A small adversarial network, trained for {GAN_STEPS:,} steps {trained}",
            *gan_samples(training, seeds, POINTS),
        ),
        candidate("fresh ring points", "real", "New points from the target itself, which copy nothing.", fresh),
        candidate("all on one centre", "constructed", "One centre, repeated.", _CENTERS[np.zeros(POINTS, int)]),
        candidate(
            "training copies",
            "constructed",
            f"The training points, repeated to make {POINTS}.",
            np.resize(training, (POINTS, 2)),
        ),
        candidate("one mode", "constructed", "Distinct real points, all from one ring.", one_mode),
        candidate("tiny jitter", "constructed", "One point from each ring, repeated with noise of 0.00001.", jittered),
        candidate("outliers", "constructed", "Real points, then six between the modes and one NaN.", with_outliers),
    ]
    return [
        {
            "candidates": candidates,
            "training": saved("training", training),
            "development": saved("development", development),
            "near": [0.02, 0.1],
            "prefixes": [8],
            "contract": "broad-coverage",
        }
    ]
