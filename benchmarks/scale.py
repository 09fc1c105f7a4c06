"""Metrics from ready features, and memory on very large sets. The large files need 11 GB of temporary disk."""

import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from benchmarks.support import REPORTGEN, Timing, timed

CORE = ["--metrics", "fid,kid,precision,recall,density,coverage"]
WIDTH = 2048


def _stream(file: IO[bytes], shape: tuple[int, ...], dtype: str, blocks: Iterator[np.ndarray]) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    for block in blocks:
        file.write(block.data)


def _write_features(path: Path, count: int, seed: int) -> Path:
    """Non-negative and correlated, like a network's."""
    mixing = np.random.default_rng(0).standard_normal((64, WIDTH), np.float32) / 20
    rng = np.random.default_rng(seed)
    sizes = [min(10_000, count - start) for start in range(0, count, 10_000)]
    blocks = (
        np.abs((rng.standard_normal((n, 64), np.float32) + seed / 20) @ mixing + rng.random((n, WIDTH), np.float32) / 4)
        for n in sizes
    )
    with path.open("wb") as file:
        _stream(file, (count, WIDTH), "<f4", blocks)
    return path


def _ours(folder: Path, *arguments: object, cache: str = "cache") -> Timing:
    return timed([*REPORTGEN, "images", *arguments, "--device", "cpu", "--out", folder / "report"], folder / cache)


def features(count: int = 10_000) -> None:
    """FID, KID and the four neighbour metrics from `count` features a side."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        real, made, further = (_write_features(folder / f"{seed}.npy", count, seed) for seed in (1, 2, 3))
        print(f"{count:,} a side: reportgen {(ours := _ours(folder, real, made, *CORE, '--no-site'))}")
        print(f"  the same again, with the site: {_ours(folder, real, made, *CORE)}")
        x, y = (np.load(path, mmap_mode="r")[:10_000].copy() for path in (real, made))
        started = time.perf_counter()
        for first, second in ((x, x), (y, y), (x, y)):
            first @ second.T
        bare = (time.perf_counter() - started) * (count / len(x)) ** 2
        print(f"  the bare matrix products, scaled: {bare:.1f} s; reportgen takes {ours.seconds / bare:.2f} times that")
        if count <= 10_000:
            print(f"  a further candidate: {_ours(folder, real, further, *CORE, '--no-site')}")
            print(f"  with explanations and the site: {_ours(folder, real, made, cache='other')}")
            arrays = f"*map(numpy.load, {[str(real), str(made)]})"
            call = f"import numpy, reportgen; reportgen.images({arrays}, metrics={CORE[1]!r}, out=None)"
            print(f"  through Python: {timed([sys.executable, '-c', call], folder / 'third')}")
            seconds = float(
                timed(
                    [sys.executable, "-m", "benchmarks.peers", "torch_fidelity_features", "", 0, real, made]
                ).output.split()[-1]
            )
            print(f"  torch-fidelity, in process: {seconds:.1f} s: {seconds / ours.seconds:.2f} times")


def memory() -> None:
    """A 50,000 × 256 × 256 `.npz` through the `pixels` encoder, and 1.3 million reference features."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rng = np.random.default_rng(0)
        blocks = (rng.integers(0, 256, (100, 8, 8, 3), np.uint8).repeat(32, 1).repeat(32, 2) for _ in range(500))
        with (
            zipfile.ZipFile(folder / "large.npz", "w") as archive,
            archive.open("arr_0.npy", "w", force_zip64=True) as file,
        ):
            _stream(file, (50_000, 256, 256, 3), "|u1", blocks)
        np.save(folder / "small.npy", rng.integers(0, 256, (500, 256, 256, 3), np.uint8))
        streamed = _ours(folder, folder / "small.npy", folder / "large.npz", "--encoder", "pixels")
        print(f"a streamed 9.8 GB .npz: {streamed}")
        (folder / "large.npz").unlink()
        real, made = _write_features(folder / "real.npy", 1_300_000, 1), _write_features(folder / "made.npy", 10_000, 2)
        print(f"1.3 million reference features: {_ours(folder, real, made, '--metrics', 'fid,precision')}")
