"""A million points against a million training points, as a whole process with the site, and the test's error rate.

Run `python benchmarks/coverage.py [POINTS]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from reportgen.metrics.balance import shares_p_value
from reportgen.suites.coverage.targets import DEFAULT_PRESET, PRESETS

RINGS = PRESETS[DEFAULT_PRESET]
# The noise round the rings, in the training set and in the candidate.
CASES = {"exact rings": (0, 0), "noisy points, exact training rings": (0, 0.05), "noisy rings": (0.02, 0.05)}


def ring_points(random: np.random.Generator, count: int, noise: float) -> np.ndarray:
    angles = random.uniform(0, 2 * np.pi, count)
    on_rings = random.choice(RINGS.centers, count) + RINGS.radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return on_rings + random.normal(0, noise, (count, 2))


def run_command(folder: Path, suffix: str) -> str:
    command = [sys.executable, "-m", "reportgen", "coverage", f"points{suffix}", "--training", f"training{suffix}"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"REPORTGEN_CACHE": cache}
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
            if hasattr(os, "wait4"):
                _, status, usage = os.wait4(process.pid, 0)
                megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
                used = f", {usage.ru_utime + usage.ru_stime:.1f} CPU-seconds, peak {megabytes:.0f} MB"
            else:
                status, used = process.wait(), ""
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit("the command failed")
    return f"{seconds:.1f} s{used}"


def false_alarms(points: int, modes: int, trials: int) -> float:
    shares = np.full(modes, 1 / modes)
    tables = np.random.default_rng(0).multinomial(points, shares, size=(trials, 1))
    return float(np.mean([shares_p_value(counts, shares, seed) <= 0.05 for seed, counts in enumerate(tables, 1)]))


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    random = np.random.default_rng(0)
    for case, noises in CASES.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for role, noise in zip(("training", "points"), noises, strict=True):
                points = ring_points(random, count, noise)
                np.save(folder / f"{role}.npy", points)
                np.savetxt(folder / f"{role}.csv", points, fmt="%.17g", delimiter=",", header="x,y", comments="")
            for suffix in (".npy", ".csv"):
                print(f"{count:,} against {count:,}, {case}, {suffix}: {run_command(folder, suffix)}", flush=True)
    for points, modes in ((24, 4), (100, 25), (1000, 8)):
        rate = false_alarms(points, modes, trials=1000)
        print(f"balance test at p <= 0.05, {points:,} points on {modes} modes: {rate:.1%} false alarms in 1,000 sets")


if __name__ == "__main__":
    main()
