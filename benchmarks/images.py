"""From pictures to FID: reportgen and its peers, whole process against whole process, on the same weights."""

import json
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import reportgen
from benchmarks.support import DATA, REPORTGEN, Timing, timed, write_stand_in_weights

PEER = [sys.executable, "-m", "benchmarks.peers"]


class Bench:
    """A scratch folder with the weights, and a cache that holds their converted network but no features."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self.cache, self.device = folder, folder / "cache", device
        self.weights = write_stand_in_weights(folder / "weights.pth")
        np.save(folder / "blank.npy", np.zeros((2, 8, 8, 3), np.uint8))
        first = self.ours(folder / "blank.npy", folder / "blank.npy", "--no-site")
        print(f"first use of the weights: {first}")

    def ours(self, *arguments: object, cold: bool = True) -> Timing:
        for kind in ("features", "arrays", "sections") if cold else ():
            shutil.rmtree(self.cache / kind, ignore_errors=True)
        options = ["--weights", self.weights, "--device", self.device, "--out", self.folder / "report"]
        return timed([*REPORTGEN, "images", *arguments, *options], self.cache)

    def peer(self, tool: str, batch_size: int, *sets: Path) -> Timing:
        return timed([*PEER, tool, self.weights, batch_size, *sets])

    def values(self) -> dict[tuple[str, str], float]:
        saved = json.loads((self.folder / "report" / "results.json").read_bytes())
        return {(found["candidate"], found["metric"]): found["value"] for found in saved["measurements"]}


def compare_fast(bench: Bench, *arguments: object) -> Timing:
    """The last run again with `--arithmetic fast`: how far each value moves, against the error that it states."""
    exact = reportgen.load(bench.folder / "report")
    print(f"with --arithmetic fast: {(timing := bench.ours(*arguments, '--arithmetic', 'fast'))}")
    for found in reportgen.load(bench.folder / "report").measurements:
        if found.rounding and (value := exact.value(found.candidate, found.metric)):
            change, name = found.value - value, f"{found.candidate} {found.metric}"
            print(f"  {name}: {change:+.2g} ({change / value:+.3%}), allowed {found.rounding:.2g}")
    return timing


def job() -> None:
    """2,000 CIFAR-10 images against two samplers of 1,000: every core metric, and for reportgen the site too."""
    sets = [DATA / "cifar10" / "test-2000.npz", *(DATA / "ddpm-cifar10" / f"ddim{steps}.npz" for steps in (10, 4))]
    expected = json.loads((DATA / "ddpm-cifar10" / "expected.json").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        print(f"reportgen: {(ours := bench.ours(*sets, '--gate', 'recall >= 0.2'))}")
        for (candidate, metric), value in bench.values().items():
            if metric in expected[candidate]:
                print(f"  {candidate} {metric}: {value:.8g}, expected {expected[candidate][metric]}")
        print(f"the same again: {bench.ours(*sets, '--gate', 'recall >= 0.2', cold=False)}")
        fast = compare_fast(bench, *sets, "--gate", "recall >= 0.2")
        theirs = bench.peer("torch_fidelity_all", 0, *sets)
        ratios = " and ".join(f"{theirs.seconds / own.seconds:.2f}" for own in (ours, fast))
        print(f"torch-fidelity: {theirs}: {ratios} times")


def _write_sets(folder: Path, count: int) -> dict[str, list[Path]]:
    rng = np.random.default_rng(0)
    small = np.load(DATA / "cifar10" / "train-4000.npz")["arr_0"]
    photos = [Image.open(path).convert("RGB") for path in sorted((DATA / "oxford-pets").glob("*.jpg"))]
    kinds = {
        kind: [folder / f"{kind}-{side}" for side in "ab"]
        for kind in ("32-pixel arrays", "256-pixel PNGs", "large JPEGs")
    }
    for side, (tiny, medium, large) in enumerate(zip(*kinds.values(), strict=True)):
        chosen = small[side::2][:count]
        np.savez(f"{tiny}.npz", chosen)
        for path in (tiny, medium, large):
            path.mkdir()
        for index, pixels in enumerate(chosen):
            photo = photos[rng.integers(len(photos))]
            crop = photo.crop((*rng.integers(0, 40, 2), *(photo.size - rng.integers(0, 40, 2))))
            Image.fromarray(pixels).save(tiny / f"{index}.png")
            crop.resize((256, 256)).save(medium / f"{index}.png")
            crop.resize(tuple(rng.integers(1000, 3000, 2))).save(large / f"{index}.jpg", quality=90)
    return kinds


def fid(count: int = 150) -> None:
    """FID alone, from `count` pictures a side."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        for kind, folders in _write_sets(Path(folder), count).items():
            # pytorch-fid reads only folders, so it gets the arrays as PNG files.
            sets = [Path(f"{path}.npz") for path in folders] if kind.startswith("32") else folders
            ours = bench.ours(*sets, "--metrics", "fid", "--no-site")
            print(f"{kind}: reportgen {ours}, FID {next(iter(bench.values().values())):.4f}")
            # No peer can batch mixed sizes. Otherwise each runs at its default, and in batches of 4, which is faster.
            sizes = (1,) if "JPEG" in kind else (0, 4)
            for batch_size, tool in product(sizes, ("torch_fidelity", "pytorch_fid", "torchmetrics")):
                theirs = bench.peer(tool, batch_size, *(folders if tool == "pytorch_fid" else sets))
                ratio, last_line = theirs.seconds / ours.seconds, theirs.output.splitlines()[-1]
                print(f"  {tool}, batch {batch_size or 'default'}: {theirs}: {ratio:.2f} times; {last_line}")


def sweep(size: int = 4000) -> None:
    """`--find-best` on 12 blurs of 4,000 pictures, three of them close. The peer runs one, and is scaled to twelve."""
    reference, pictures = DATA / "cifar10" / "test-2000.npz", np.load(DATA / "cifar10" / "train-4000.npz")["arr_0"]
    radii = (0.3, 0.305, 0.31, 0.5, 0.6, 0.7, 0.8, 1.0, 1.2, 1.5, 2.0, 3.0)
    with tempfile.TemporaryDirectory() as folder:
        bench, sets = Bench(Path(folder)), [Path(folder) / f"blur-{radius}.npz" for radius in radii]
        for radius, path in zip(radii, sets, strict=True):
            np.savez(path, [Image.fromarray(own).filter(ImageFilter.GaussianBlur(radius)) for own in pictures[:size]])
        ours = bench.ours(reference, *sets, "--find-best", "--metrics", "fid", "--no-site")
        counts = [found.n for found in reportgen.load(bench.folder / "report").select(metric="fid")]
        print(f"reportgen: {ours}, on {counts}: {sum(counts) / (size * len(sets)):.0%} of the pictures")
        theirs, real_count = bench.peer("torch_fidelity", 0, reference, sets[0]), 2000
        scaled = theirs.seconds * (real_count + size * len(sets)) / (real_count + size)
        print(f"torch-fidelity on one: {theirs}; on all, scaled: {scaled:.0f} s: {scaled / ours.seconds:.1f} times")
