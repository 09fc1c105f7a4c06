"""The gallery demo, staged with freely licensed photographs that ship inside scikit-image.

The usual exercise asks for four dogs. scikit-image has none, so this one asks for three of the subjects that it has.
"""

import shutil
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from reportgen.core.hashing import file_digest
from reportgen.inputs.receipt_files import write_receipts
from reportgen.inputs.receipts import Receipt

# Authors and terms as scikit-image's documentation gives them.
_PHOTOGRAPHS = {
    "chelsea.png": ("Stefan van der Walt", "CC0-1.0", "cat", "A close view of a tabby cat's face."),
    "coffee.png": ("Rachel Michetti", "CC0-1.0", "coffee", "A cup of espresso on a saucer, with a spoon."),
    "camera.png": ("Lav Varshney", "CC0-1.0", "tripod", "A man looking through a camera on a tripod."),
    "astronaut.png": ("NASA", "public domain", "astronaut", "The astronaut Eileen Collins in an orange suit."),
}


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    """Nothing here is random, so the seed is not used."""
    galleries = [
        (
            "three photographs",
            "real",
            "The task is three distinct photographs of a cat, a coffee or a tripod, with receipts. The usual exercise "
            "asks for four dogs, but scikit-image, where these come from, has none.",
            lambda to: _copies(to, "chelsea.png", "coffee.png", "camera.png"),
        ),
        (
            "one cat three times",
            "constructed",
            "Three files with three hashes. Their receipts name no source, so only the pixels can give them away.",
            _one_cat,
        ),
        (
            "two and an astronaut",
            "constructed",
            "Three distinct photographs, one of which shows something that was not asked for.",
            lambda to: _copies(to, "chelsea.png", "coffee.png", "astronaut.png"),
        ),
        (
            "doubtful paperwork",
            "constructed",
            "The first gallery, spoilt on purpose: one file was saved again after its receipt was written, one receipt "
            "lost its licence, and made-up generator settings were planted in a real photograph.",
            _doubtful,
        ),
    ]
    candidates = []
    for name, origin, description, stage in galleries:
        path = Path("gallery", name.replace(" ", "-"))
        (folder / path).mkdir(parents=True)
        write_receipts(folder / path / "receipts.csv", stage(folder / path))
        candidates.append({"name": name, "path": path.as_posix(), "origin": origin, "description": description})
    return [
        {
            "candidates": candidates,
            "require": ["cat", "coffee", "tripod"],
            "gates": ["content >= 1", "sources >= 3", "licensed >= 1", "hash_ok >= 1", "review: origin_conflicts <= 0"],
        }
    ]


def _receipt(path: Path, original: str, transformations: str = "") -> Receipt:
    author, licence, label, alt_text = _PHOTOGRAPHS[original]
    return Receipt(
        file=path.name,
        author=author,
        licence=licence,
        collection="scikit-image",
        origin="real",
        label=label,
        alt_text=alt_text,
        sha256=file_digest(path),
        transformations=transformations,
    )


def _copies(folder: Path, *names: str) -> list[Receipt]:
    for name in names:
        with resources.as_file(resources.files("skimage") / "data" / name) as original:
            shutil.copyfile(original, folder / name)
    return [_receipt(folder / name, name) for name in names]


def _opened(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.copy()


def _one_cat(folder: Path) -> Sequence[Receipt]:
    receipts = _copies(folder, "chelsea.png")
    cat = _opened(folder / "chelsea.png")
    cropped = cat.crop((cat.width // 5, 0, cat.width, cat.height * 4 // 5))
    edits = {
        "grey-cat.jpg": (ImageOps.mirror(cropped).convert("L"), "cropped by a fifth, mirrored, made grey"),
        "small-cat.jpg": (cat.reduce(3), "a third of the size, saved as JPEG"),
    }
    for name, (image, transformations) in edits.items():
        image.save(folder / name, quality=70)
        receipts.append(_receipt(folder / name, "chelsea.png", transformations))
    return receipts


def _doubtful(folder: Path) -> Sequence[Receipt]:
    _, coffee, camera = _copies(folder, "chelsea.png", "coffee.png", "camera.png")
    planted = PngInfo()
    planted.add_text("parameters", "a tabby cat\nSteps: 20, Sampler: Euler, CFG scale: 7, Seed: 1")
    _opened(folder / "chelsea.png").save(folder / "chelsea.png", pnginfo=planted)
    _opened(folder / "coffee.png").save(folder / "coffee.png", compress_level=1)
    cat = _receipt(folder / "chelsea.png", "chelsea.png", "made-up generator settings added")
    return [cat, coffee, camera.model_copy(update={"licence": ""})]
