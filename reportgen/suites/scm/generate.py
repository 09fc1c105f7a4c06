"""Writing a training set, or a set with a planted fault."""

import os
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from reportgen.core.errors import InputError, suggest
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.sources import is_hidden
from reportgen.suites.scm.families import make_painter
from reportgen.suites.scm.kinds import FAULTS, NO_PATTERNS

MOST_IMAGES = 1_000_000


def generate(
    kind: str,
    n: int,
    out: Path,
    *,
    seed: int = 0,
    patterns: str | os.PathLike[str] | None = None,
    fault: str | None = None,
    borders: bool = True,
) -> Path:
    """Write `n` PNG files into a new or empty folder. Each depends only on the seed and its own number."""
    kind, fault = kind.lower(), fault and fault.lower().replace("_", "-")
    if kind not in FAULTS:
        raise InputError(f"there is no family '{kind}'; {suggest(kind, FAULTS)}")
    if fault and fault not in FAULTS[kind]:
        raise InputError(f"{kind} has no fault '{fault}'; {suggest(fault, FAULTS[kind])}")
    if not 1 <= n <= MOST_IMAGES:
        raise InputError(f"the number of images must be from 1 to {MOST_IMAGES:,}, not {n:,}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, as {seed} is")
    if kind == "voronoi" and patterns:
        raise InputError(NO_PATTERNS)
    if kind != "voronoi" and not borders:
        raise InputError(f"only voronoi images have borders to leave out, not {kind}")
    paint = make_painter(kind, Path(patterns).expanduser() if patterns else None, fault, borders)
    out = out.expanduser()
    if out.exists() and not (out.is_dir() and all(is_hidden(entry.name) for entry in out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder; choose another output folder")
    out.mkdir(parents=True, exist_ok=True)
    # Searching for repeats in the flags' noise would take most of the time and find none.
    options = {"compress_type": zlib.Z_HUFFMAN_ONLY} if kind == "flags" else {"compress_level": 3}

    def write(numbers: list[int]) -> int:
        for number in numbers:
            image = Image.fromarray(paint(np.random.default_rng([seed, number])))
            with (out / f"{kind}-{number:06}.png").open("xb") as file:
                image.save(file, "PNG", **options)
        return len(numbers)

    with progress(f"Writing {kind}", n) as advance:
        for written in parallel_map(write, batched(range(n), 16)):
            advance(written)
    return out
