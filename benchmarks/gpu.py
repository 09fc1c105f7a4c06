"""50,000 pictures a side on one CUDA GPU: reportgen and torch-fidelity, whole process against whole process."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.images import Bench
from benchmarks.support import DATA


def write_variations(source: Path, path: Path, count: int) -> Path:
    """Shifted and speckled, so that no two are equal and reportgen can skip none."""
    rng, originals = np.random.default_rng(0), np.load(source)["arr_0"]
    rounds = [np.roll(originals, rng.integers(-4, 5, 2), (1, 2)) for _ in range(0, count, len(originals))]
    shifted = np.concatenate(rounds)[:count]
    np.savez(path, (shifted + rng.integers(-6, 7, shifted.shape, np.int16)).clip(0, 255).astype(np.uint8))
    return path


def main(count: int = 50_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), "cuda")
        sources = DATA / "cifar10" / "test-2000.npz", DATA / "ddpm-cifar10" / "ddim10.npz"
        sets = [write_variations(source, bench.folder / source.name, count) for source in sources]
        core = ["--metrics", "fid,kid,is,precision,recall,density,coverage", "--no-site"]
        print(f"reportgen, core metrics: {(ours := bench.ours(*sets, *core))}")
        print("  " + ", ".join(f"{metric} {value:.8g}" for (_, metric), value in bench.values().items()))
        print(f"reportgen, with its explanations and the site: {bench.ours(*sets)}")
        theirs = bench.peer("torch_fidelity_cuda", 0, *sets)
        print(f"torch-fidelity: {theirs}: {theirs.seconds / ours.seconds:.2f} times; {theirs.output.splitlines()[-1]}")
