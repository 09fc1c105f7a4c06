"""A million points against a million training points, as a whole process, and the balance test's error rate."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.support import REPORTGEN, timed
from reportgen.metrics.balance import shares_p_value
from reportgen.suites.coverage.targets import DEFAULT_PRESET, PRESETS

RINGS = PRESETS[DEFAULT_PRESET]
# The noise round the rings, in the training set and in the candidate.
CASES = {"exact rings": (0, 0), "noisy points, exact training rings": (0, 0.05), "noisy rings": (0.02, 0.05)}


def ring_points(random: np.random.Generator, count: int, noise: float) -> np.ndarray:
    angles = random.uniform(0, 2 * np.pi, count)
    on_rings = random.choice(RINGS.centers, count) + RINGS.radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return on_rings + random.normal(0, noise, (count, 2))


def false_alarms(points: int, modes: int, trials: int) -> float:
    shares = np.full(modes, 1 / modes)
    tables = np.random.default_rng(0).multinomial(points, shares, size=(trials, 1))
    return float(np.mean([shares_p_value(counts, shares, seed) <= 0.05 for seed, counts in enumerate(tables, 1)]))


def main(count: int = 1_000_000) -> None:
    random = np.random.default_rng(0)
    for case, noises in CASES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for role, noise in zip(("training", "points"), noises, strict=True):
                points = ring_points(random, count, noise)
                np.save(folder / f"{role}.npy", points)
                np.savetxt(folder / f"{role}.csv", points, fmt="%.17g", delimiter=",", header="x,y", comments="")
            for suffix in (".npy", ".csv"):
                sets = [folder / f"points{suffix}", "--training", folder / f"training{suffix}"]
                taken = timed([*REPORTGEN, "coverage", *sets, "--out", folder / "report"], folder / "cache")
                print(f"{count:,} against {count:,}, {case}, {suffix}: {taken}")
    for points, modes in ((24, 4), (100, 25), (1000, 8)):
        rate = false_alarms(points, modes, trials=1000)
        print(f"balance test at p <= 0.05, {points:,} points on {modes} modes: {rate:.1%} false alarms in 1,000 sets")
