"""Finding and reading the files that `patterns` names."""

from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.archives import is_picture_name
from reportgen.inputs.pictures import UnreadableError, read_picture
from reportgen.inputs.sources import list_files
from reportgen.suites.scm.reading import grey


def pattern_files(folder: Path, published_name: str) -> list[Path]:
    """The pictures in a folder or, where it is the authors' whole repository, in its folder for this family."""
    if not folder.is_dir():
        raise InputError(f"patterns: {folder} is not a folder")
    if (folder / published_name).is_dir():
        folder = folder / published_name
    return [folder / name for name in list_files(folder) if is_picture_name(name)]


def read_pattern(path: Path, sides: tuple[int, ...]) -> np.ndarray:
    try:
        pixels = grey(read_picture(path).pixels)
    except UnreadableError as error:
        raise InputError(f"the pattern {path} cannot be read: {error}") from error
    if pixels.shape not in [(side, side) for side in sides]:
        allowed = " or ".join(f"{side}×{side}" for side in sides)
        raise InputError(f"the pattern {path} is {pixels.shape[1]}×{pixels.shape[0]}, not {allowed}")
    return pixels
