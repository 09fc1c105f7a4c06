"""Speed and accuracy of the scm suite."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import reportgen
from reportgen.core.cache import without_cache
from reportgen.suites.scm.alphabet.checker import AlphabetChecker
from reportgen.suites.scm.checker import Checker
from reportgen.suites.scm.flags.checker import FlagsChecker
from reportgen.suites.scm.kinds import FAULTS
from reportgen.suites.scm.voronoi.checker import VoronoiChecker

CONDITIONS = ((0, 0), (1, 0), (2, 0), (4, 0), (0, 0.5), (0, 1), (2, 0.5))
"""Noise and blur, each as a standard deviation."""


def timed(work: Callable[[], object]) -> np.ndarray:
    """Wall and processor seconds."""
    started = np.array([time.perf_counter(), time.process_time()])
    work()
    return np.array([time.perf_counter(), time.process_time()]) - started


def decode(folder: Path) -> None:
    for path in folder.iterdir():
        with Image.open(path) as image:
            np.asarray(image)


def check(kind: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, without_cache():
        reportgen.scm(kind, folder, out=Path(scratch, "report"), site=False)


def speed(n: int = 3000) -> None:
    """The cost of a further image is the difference between checking `n` and a tenth as many."""
    for kind, target in (("flags", 3), ("voronoi", 8), ("alphabet", 3)):
        with tempfile.TemporaryDirectory() as scratch:
            few, many = Path(scratch, "few"), Path(scratch, "many")
            reportgen.scm_generate(kind, n // 10, few, seed=1)
            wall, processor = timed(partial(reportgen.scm_generate, kind, n, many)) * 10_000 / n
            print(f"{kind}: 10,000 images are written in {wall:.1f} s ({processor:.1f} processor s); target 60 s")
            check(kind, few)
            pillow = timed(partial(decode, many))[1] / n
            further = (timed(partial(check, kind, many)) - timed(partial(check, kind, few))) / (n - n // 10)
            print(
                f"{kind}: Pillow decodes an image in {pillow * 1e3:.2f} ms. A further image costs "
                f"{further[0] / pillow:.1f} times that in wall time and {further[1] / pillow:.1f} in processor time; "
                f"target {target}"
            )
            peaks = []
            for folder in (few, many):
                tracemalloc.start()
                check(kind, folder)
                peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
                tracemalloc.stop()
            print(
                f"{kind}: peak allocation is {peaks[0]:.1f} MB for {n // 10:,} images and {peaks[1]:.1f} MB for {n:,}"
            )


def accuracy(n: int = 2000) -> None:
    """Rates on images from the tests' own painters, which share no code with reportgen. Takes several minutes."""
    from tests.scm import by_the_rules as rules

    random = np.random.default_rng(0)
    masks, tiles = rules.random_masks(random), rules.font_letters()

    def families() -> Iterator[tuple[str, str, Checker, Callable[..., np.ndarray]]]:
        yield "flags", "", FlagsChecker(masks.reshape(8, -1)), partial(rules.flag, random, masks)
        letters = np.array([tile.ravel() for tile in tiles.values()])
        yield "alphabet", "", AlphabetChecker(letters), partial(rules.alphabet, random, tiles)
        for border in range(3):
            yield "voronoi", f", borders of {border}", VoronoiChecker(), partial(rules.voronoi, random, border)

    def keeps(checker: Checker, pixels: np.ndarray) -> np.ndarray:
        return np.less_equal(checker.read(pixels).values[: len(checker.limits)], list(checker.limits.values()))

    for kind, variant, checker, paint in families():
        images = (paint() for _ in range(n))
        kept = np.array([[keeps(checker, rules.degraded(x, random, *how)) for how in CONDITIONS] for x in images])
        for (noise, blur), found in zip(CONDITIONS, kept.swapaxes(0, 1), strict=True):
            each = ", ".join(f"{rule} {share:.2%}" for rule, share in zip(checker.limits, found.mean(0), strict=True))
            print(f"{kind}{variant}, noise {noise}, blur {blur}: valid {found.all(1).mean():.2%} ({each})", flush=True)
        for fault, rule in FAULTS[kind].items():
            place = list(checker.limits).index(rule)
            caught = np.mean([not keeps(checker, paint(fault=fault))[place] for _ in range(n)])
            print(f"{kind}{variant}, {fault}: breaks {rule} in {caught:.2%}", flush=True)
