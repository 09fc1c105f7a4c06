"""Writing a training set, or a set with a planted fault."""

import os
import shutil
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from reportgen.core.cache import code_digest
from reportgen.core.errors import InputError, suggest
from reportgen.core.files import write_text
from reportgen.core.folder import locked
from reportgen.core.hashing import digest_of
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.sources import Source, is_hidden
from reportgen.suites.scm.families import make_painter
from reportgen.suites.scm.kinds import FAULTS, NO_PATTERNS

MOST_IMAGES = 1_000_000
_UNFINISHED = Path(".reportgen-unfinished")
"""In the output folder until the last image is written."""
_REQUEST = _UNFINISHED / "request"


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
    """Write `n` PNG files into a new or empty folder, or finish the same request where it was interrupted.

    Each file depends only on the seed and its own number.
    """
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
    own_patterns = Path(patterns).expanduser() if patterns else None
    paint = make_painter(kind, own_patterns, fault, borders)
    out = out.expanduser()
    request = digest_of(code_digest(), kind, n, seed, fault, borders, own_patterns and Source("", own_patterns).digest)
    names = [f"{kind}-{number:06}.png" for number in range(n)]
    # Searching for repeats in the flags' noise would take most of the time and find none.
    options = {"compress_type": zlib.Z_HUFFMAN_ONLY} if kind == "flags" else {"compress_level": 3}

    def write(numbers: list[int]) -> int:
        for number in numbers:
            part = out / _UNFINISHED / f"{number}.part"
            Image.fromarray(paint(np.random.default_rng([seed, number]))).save(part, "PNG", **options)
            part.rename(out / names[number])
        return len(numbers)

    _finished(out, request, names)  # Before anything is put into a folder that may be someone else's.
    (out / _UNFINISHED).mkdir(parents=True, exist_ok=True)
    with locked(out / _UNFINISHED / "lock", out):
        finished = _finished(out, request, names)
        if not finished:
            write_text(out / _REQUEST, request)
        due = [number for number, name in enumerate(names) if name not in finished]
        with progress(f"Writing {kind}", len(due)) as advance:
            for written in parallel_map(write, batched(due, 16)):
                advance(written)
    shutil.rmtree(out / _UNFINISHED, ignore_errors=True)
    return out


def _finished(out: Path, request: str, names: list[str]) -> set[str]:
    """The images that an interrupted run of this same request left. A folder with anything else is refused."""
    present = {entry.name for entry in out.iterdir() if not is_hidden(entry.name)} if out.is_dir() else set()
    is_unfinished = (out / _REQUEST).is_file()
    is_same = is_unfinished and (out / _REQUEST).read_text() == request and present.issubset(names)
    if out.is_file() or (present and not is_same):
        cause = "; it holds an unfinished set, but one with other options or further files" if is_unfinished else ""
        raise InputError(f"{out} already exists and is not an empty folder{cause}; choose another output folder")
    return present
