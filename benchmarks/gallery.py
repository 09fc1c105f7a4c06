"""How well and how fast the gallery suite joins edited copies.

The originals are drawn here, unless a folder of distinct photographs is given.
"""

import csv
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import reportgen
from reportgen.core.cache import without_cache
from reportgen.inputs.pictures import read_picture
from reportgen.suites.gallery.folders import picture_names


def cropped(image: Image.Image) -> Image.Image:
    return image.crop((0.15 * image.width, 0.02 * image.height, 0.95 * image.width, 0.82 * image.height))


# Each edit, and the JPEG quality at which it is saved.
EDITS: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "a third of the size": (lambda image: image.reduce(3), 85),
    "recompressed": (lambda image: image, 25),
    "mirrored": (ImageOps.mirror, 85),
    "grey": (ImageOps.grayscale, 85),
    "cropped by a fifth": (cropped, 85),
    "all five at once": (lambda image: ImageOps.grayscale(ImageOps.mirror(cropped(image))).reduce(3), 60),
}


def dead_leaves(seed: int) -> Image.Image:
    """Overlapping discs, which have edges at every scale as photographs do, and all look alike to a network."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (400, 300), "grey")
    pen = ImageDraw.Draw(image)
    palette = random.integers(0, 256, (12, 3)).tolist()
    for radius in np.geomspace(120, 4, 300):
        pen.circle((random.uniform(0, 400), random.uniform(0, 300)), radius, tuple(palette[random.integers(12)]))
    return image


def write_gallery(folder: Path, pictures: int, photographs: Path | None) -> int:
    """Save originals and copies as NUMBER_EDIT.jpg, and return the number of originals."""
    names = picture_names(photographs, str(photographs))[:pictures] if photographs else []
    originals = len(names) or pictures - pictures // 10
    for number in range(originals):
        if photographs:
            image, edits = Image.fromarray(read_picture(photographs / names[number]).rgb), list(EDITS)
        else:
            image, edits = dead_leaves(number), [list(EDITS)[number % len(EDITS)]] * (number < pictures - originals)
        image.save(folder / f"{number}_original.jpg", quality=92)
        for name in edits:
            edit, quality = EDITS[name]
            edit(image).save(folder / f"{number}_{name}.jpg", quality=quality)
    return originals


def main(pictures: int = 1000, photographs: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as temporary, without_cache():
        root = Path(temporary)
        (root / "pictures").mkdir()
        originals = write_gallery(root / "pictures", pictures, photographs)
        started = time.perf_counter()
        results = reportgen.gallery(root / "pictures", out=root / "report")
        seconds = time.perf_counter() - started
        with (root / "report/tables/gallery/pictures-1.csv").open(encoding="utf-8", newline="") as file:
            source = {tuple(Path(row["file"]).stem.split("_")): row["source_number"] for row in csv.DictReader(file)}
        page_bytes = (root / "report/site/gallery.html").stat().st_size
    joined = defaultdict(list)
    for (number, edit), found in source.items():
        joined[edit].append(found == source[number, "original"])
    merged = Counter(found for (_, edit), found in source.items() if edit == "original")
    files, aligned = len(source), results.sections[0].details["galleries"][0]["compared"]
    print(f"{files:,} files of {originals:,} originals: {len(set(source.values())):,} sources")
    print(f"originals wrongly joined: {originals - len(merged)}")
    for edit in EDITS:
        print(f"{edit}: {sum(joined[edit])} of {len(joined[edit])} joined to their original")
    print(f"alignments: {aligned:,}, {aligned / files:.1f} a file, of {files * (files - 1) // 2:,} possible pairs")
    print(f"page: {page_bytes / 1e6:.2f} MB")
    print(f"time with an empty cache: {seconds:.1f} s, {files / seconds:.1f} files/s")
