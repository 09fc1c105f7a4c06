"""Painting Voronoi images."""

import numpy as np

from reportgen.suites.scm.checker import to_pixels
from reportgen.suites.scm.kinds import SIDE

COUNTS = (16, 32, 48, 64)
SHADES = np.arange(12, 252, dtype=np.uint8)
_SMALLEST_CELL = 24
_STEPS_PER_PIXEL = 4


def tessellate(count: int, random: np.random.Generator, borders: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cell (`count` on a border) and each cell's area. Every cell is large enough to be seen."""
    axis = np.arange(SIDE, dtype=np.int32) * _STEPS_PER_PIXEL + _STEPS_PER_PIXEL // 2
    while True:
        centres = random.integers(SIDE * _STEPS_PER_PIXEL, size=(2, count, 1), dtype=np.int32)
        # The cell's number rides in the low byte of its squared distance, so one minimum finds both.
        down, across = (axis - centres) ** 2 << 8
        nearest = np.full((SIDE, SIDE), np.iinfo(np.int32).max, np.int32)
        for cell in range(count):
            np.minimum(nearest, down[cell, :, None] + (across[cell] + cell), out=nearest)
        cells = nearest.astype(np.uint8)
        if borders:
            below, beside = cells[:-1] != cells[1:], cells[:, :-1] != cells[:, 1:]
            cells[:-1][below] = count
            cells[:, :-1][beside] = count
        areas = np.bincount(cells.ravel(), minlength=count)[:count]
        if areas.min() >= _SMALLEST_CELL:
            return cells, areas


def shade(cells: np.ndarray, shades: np.ndarray) -> np.ndarray:
    return np.append(shades, 0).astype(np.uint8).take(cells)


def paint(random: np.random.Generator, fault: str | None = None, borders: bool = True) -> np.ndarray:
    count = 24 if fault == "24-cells" else int(random.choice(COUNTS))
    cells, areas = tessellate(count, random, borders)
    shades = random.choice(SHADES, count, replace=False)
    if fault != "shuffled-shades":
        shades[np.argsort(areas, kind="stable")] = np.sort(shades)
    pixels = shade(cells, shades)
    if fault == "gradient":
        cell = random.choice(np.argsort(areas, kind="stable")[count // 4 : -count // 4])
        rows, columns = np.nonzero(cells == cell)
        angle = random.uniform(0, 2 * np.pi)
        along = rows * np.sin(angle) + columns * np.cos(angle)
        pixels[rows, columns] = to_pixels(shades[cell] + 20 * (along - along.mean()) / np.ptp(along))
    return pixels
