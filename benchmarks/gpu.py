"""50,000 pictures a side on one CUDA GPU: reportgen and torch-fidelity, whole process against whole process."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import reportgen
from benchmarks.images import Bench, compare_fast
from benchmarks.support import DATA
from reportgen.core.cache import without_cache


def write_variations(source: Path, path: Path, count: int) -> Path:
    """Shifted and speckled, so that no two are equal and reportgen can skip none."""
    rng, originals = np.random.default_rng(0), np.load(source)["arr_0"]
    rounds = [np.roll(originals, rng.integers(-4, 5, 2), (1, 2)) for _ in range(0, count, len(originals))]
    shifted = np.concatenate(rounds)[:count]
    np.savez(path, (shifted + rng.integers(-6, 7, shifted.shape, np.int16)).clip(0, 255).astype(np.uint8))
    return path


def _compare(bench: Bench, sets: list[Path]) -> None:
    core = ["--metrics", "fid,kid,is,precision,recall,density,coverage", "--no-site"]
    print(f"reportgen, core metrics: {(exact := bench.ours(*sets, *core))}")
    fast = compare_fast(bench, *sets, *core)
    print(f"fast, with its explanations and the site: {bench.ours(*sets, '--arithmetic', 'fast')}")
    theirs = bench.peer("torch_fidelity_cuda", 0, *sets)
    ratios = " and ".join(f"{theirs.seconds / ours.seconds:.2f}" for ours in (exact, fast))
    print(f"torch-fidelity: {theirs}: {ratios} times; {theirs.output.splitlines()[-1]}")


def _as_png_folder(path: Path, count: int) -> Path:
    (folder := path.with_suffix("")).mkdir()
    for index, pixels in enumerate(np.load(path)["arr_0"][:count]):
        Image.fromarray(pixels).resize((256, 256)).save(folder / f"{index}.png", compress_level=1)
    return folder


def _from_python(bench: Bench, sets: list[Path], count: int) -> None:
    """The Evaluator on tensors that lie on the GPU, and sampling from a small published pipeline."""
    import torch

    keys = {"weights": bench.weights, "device": bench.device, "metrics": "fid"}
    real, made = (np.load(path)["arr_0"][:count] for path in sets)
    for arithmetic in ("exact", "fast"):
        evaluator = reportgen.Evaluator(real, arithmetic=arithmetic, **keys)
        batches, started = torch.from_numpy(made).to(bench.device).split(250), time.perf_counter()
        for batch in batches:
            evaluator.update(batch)
        evaluator.compute()
        print(f"Evaluator, {arithmetic}: {count / (time.perf_counter() - started):.0f} pictures a second")
    generator = {"model": "google/ddpm-cifar10-32", "scheduler": "ddim", "steps": 10, "count": count, "batch_size": 250}
    with without_cache():
        results = reportgen.images(real, {"generator": generator}, out=None, **keys)
    print(f"sampling {count:,} pictures in 10 steps, and their FID: {results.seconds:.1f} s")


def main(count: int = 50_000, device: str = "cuda") -> None:
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), device)
        sources = DATA / "cifar10" / "test-2000.npz", DATA / "ddpm-cifar10" / "ddim10.npz"
        sets = [write_variations(source, bench.folder / source.name, count) for source in sources]
        print(f"{count:,} a side in .npz files")
        _compare(bench, sets)
        print(f"{count // 5:,} a side in folders of 256-pixel PNGs")
        _compare(bench, [_as_png_folder(path, count // 5) for path in sets])
        _from_python(bench, sets, count // 5)
