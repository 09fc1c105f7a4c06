"""The eight letters: built in, read from files, or learnt from images. Each is a row of 32×32 pixels."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from reportgen.core.errors import InputError
from reportgen.metrics.rows import unit_rows
from reportgen.suites.scm.checker import cut, to_pixels
from reportgen.suites.scm.pattern_files import pattern_files, read_pattern

LETTERS = "HKLVWXYZ"
H, K, L, V, W, X, Y, Z = range(len(LETTERS))
COUNTS = np.array([24, 2, 16, 1, 1, 8, 8, 4])
TILE, GRID = 32, 8
_SAME_LETTER = 0.93
"""The correlation from which two tiles show one letter."""
_IMAGES_TO_LEARN_FROM = 100

_STROKES = {
    "H": [[(8, 5), (8, 27)], [(24, 5), (24, 27)], [(8, 16), (24, 16)]],
    "K": [[(9, 5), (9, 27)], [(24, 5), (10, 16), (24, 27)]],
    "L": [[(10, 5), (10, 27), (24, 27)]],
    "V": [[(6, 5), (16, 27), (26, 5)]],
    "W": [[(4, 5), (10, 27), (16, 12), (22, 27), (28, 5)]],
    "X": [[(7, 5), (25, 27)], [(25, 5), (7, 27)]],
    "Y": [[(5, 5), (16, 15), (27, 5)], [(16, 15), (16, 27)]],
    "Z": [[(7, 5), (25, 5), (7, 27), (25, 27)]],
}


def built_in_letters() -> np.ndarray:
    scale, width = 8, 28
    tiles = []
    for strokes in _STROKES.values():
        large = Image.new("L", (TILE * scale, TILE * scale))
        pen = ImageDraw.Draw(large)
        for stroke in strokes:
            points = [(x * scale, y * scale) for x, y in stroke]
            pen.line(points, 255, width)
            for point in points:
                pen.circle(point, width / 2 - 1, 255)
        tiles.append(np.asarray(large.reduce(scale)).ravel())
    return np.array(tiles)


def unit_vectors(tiles: np.ndarray) -> np.ndarray:
    """Tiles without their brightness and contrast, so that a dot product is a correlation."""
    return unit_rows(tiles - tiles.mean(axis=1, keepdims=True, dtype=np.float32))


def read_letters(folder: Path) -> np.ndarray:
    files = {path.stem.upper(): path for path in pattern_files(folder, "letter_templates")}
    if missing := [f"{letter}.png" for letter in LETTERS if letter not in files]:
        raise InputError(f"patterns: {folder} lacks {', '.join(missing)}")
    letters = np.array([read_pattern(files[letter], (TILE,)).ravel() for letter in LETTERS])
    shapes = unit_vectors(letters)
    if not shapes.any(axis=1).all() or np.triu(shapes @ shapes.T, 1).max() > 0.99:
        raise InputError(f"patterns: the letters in {folder} cannot be told apart; two are alike, or one is blank")
    return letters


def learn_letters(images: Iterable[np.ndarray], label: str) -> np.ndarray:
    """Group the tiles by shape, then name each group by how often it appears and what stands beside it."""
    tiles = np.concatenate([cut(pixels, TILE) for pixels in islice(images, _IMAGES_TO_LEARN_FROM)])
    shapes = unit_vectors(tiles)
    group = np.full(len(tiles), -1)
    for number in range(4 * len(LETTERS)):
        if (free := np.flatnonzero(group < 0)).size:
            group[(group < 0) & (shapes @ shapes[free[0]] > _SAME_LETTER)] = group[free[0]] = number
    sizes = np.bincount(group[group >= 0], minlength=len(LETTERS))
    ranked = np.argsort(-sizes, kind="stable")[: len(LETTERS)]
    per_image = sizes[ranked] * GRID * GRID / len(tiles)
    if not np.allclose(per_image, np.sort(COUNTS)[::-1], rtol=0.2):
        raise InputError(
            f"the reference {label} is not an alphabet set: its tiles are not eight shapes "
            "that appear 24, 16, 8, 8, 4, 2, 1 and 1 times in an image"
        )
    h, ell, x, y, z, k, v, w = ranked
    grids = group.reshape(-1, GRID, GRID)
    left, right = grids[..., :-1], grids[..., 1:]
    if np.sum((left == x) & (right == y)) < np.sum((left == y) & (right == x)):
        x, y = y, x
    means = {number: tiles[group == number].mean(axis=0) for number in ranked}
    # The rules treat V and W alike, so only their shapes can name them: W takes more ink.
    v, w = sorted((v, w), key=lambda number: np.abs(means[number] - np.median(means[number])).sum())
    return to_pixels(np.array([means[number] for number in (h, k, ell, v, w, x, y, z)]))
