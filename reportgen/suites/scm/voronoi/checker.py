"""The rules of Voronoi images."""

from typing import ClassVar, NamedTuple

import numpy as np

from reportgen.suites.scm.checker import Checker, Reading
from reportgen.suites.scm.voronoi.cells import Cells, find_cells
from reportgen.suites.scm.voronoi.painting import COUNTS
from reportgen.suites.scm.voronoi.splitting import UNEVEN

NOISE_ALLOWED = 6.0
_STRAY_PIXELS = 40
"""How many pixels may lie far from any flat area, as they do where several edges meet."""


class _Order(NamedTuple):
    excess: np.ndarray
    """For each cell, its worst disagreement with the order, in tolerances."""
    correlation: float


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks, with ties averaged."""
    return np.sign(values[:, None] - values).sum(axis=1)


def _order(cells: Cells) -> _Order:
    """Shades may follow the areas with or without the borders: the better reading counts."""
    sure = ~cells.doubtful
    shades = cells.shades[sure]
    if len(shades) < 2 or np.ptp(shades) == 0:
        return _Order(np.full(len(sure), 0.0), np.nan)
    error = cells.noise / np.sqrt(cells.visible[sure])
    darker = shades[:, None] + 0.5 + 3 * np.hypot(error[:, None], error) < shades
    # An edge that is misplaced by a pixel moves an area by about its square root.
    tolerance = 3.0 if cells.sharp else 4.0 + cells.noise
    shade_ranks = _ranks(shades)
    orders = []
    for areas in (cells.areas[sure], cells.visible[sure]):
        inverted = darker * (areas[:, None] - areas) / (tolerance * np.sqrt((areas[:, None] + areas) / 2))
        inverted = np.maximum(inverted, inverted.T)
        if not cells.sharp:  # Noise and blur often spoil the outline of one cell; exchanged shades involve two.
            worst = (np.maximum(inverted - 1, 0).sum(axis=1) + inverted.max(axis=1)).argmax()
            inverted[worst] = inverted[:, worst] = 0
        excess = np.zeros(len(sure))
        excess[sure] = inverted.max(axis=1)
        ranks = _ranks(areas)
        scale = np.sqrt((ranks @ ranks) * (shade_ranks @ shade_ranks))
        orders.append(_Order(excess, float(ranks @ shade_ranks / scale) if scale else 0.0))
    return _Order(min((order.excess for order in orders), key=np.max), max(order.correlation for order in orders))


def _count(cells: Cells) -> tuple[int, int]:
    """The number of cells and the nearest legal one. A few doubtful cells count if that makes the number legal."""
    sure = int(np.count_nonzero(~cells.doubtful))
    most = sure + min(len(cells.doubtful) - sure, 1 + sure // 12)
    count = next((legal for legal in COUNTS if sure <= legal <= most), sure)
    return count, min(COUNTS, key=lambda legal: abs(legal - count))


class VoronoiChecker(Checker):
    limits: ClassVar = {"region_count": 0.0, "shade_order": 1.0, "flat_shading": 1.0}
    facts = ("class", "between", "cells", "correlation", "noise")
    classes = tuple(f"{count} cells" for count in COUNTS)
    expected = np.full(len(COUNTS), 1 / len(COUNTS))
    tally = ("cells", "Cells in one image", COUNTS)
    repeat_distance = 3.0

    def read(self, pixels: np.ndarray) -> Reading:
        cells = find_cells(pixels)
        count, nearest = _count(cells)
        order = _order(cells)
        stray = cells.stray / (_STRAY_PIXELS * (1 + cells.noise**2 / 2))
        flatness = max(cells.unevenness.max(initial=0) / UNEVEN, stray, cells.noise / NOISE_ALLOWED)
        scores = (abs(count - nearest), order.excess.max(initial=0), flatness)
        between = COUNTS[0] < count < COUNTS[-1] and count != nearest
        facts = (COUNTS.index(nearest) + 1, between, count, order.correlation, cells.noise)
        blocks = pixels.reshape(8, 32, -1).sum(axis=1, dtype=np.uint16).reshape(64, 32).sum(axis=1)
        return Reading((*scores, *facts), (blocks >> 10).astype(np.uint8))

    def marks(self, pixels: np.ndarray, rule: str, limit: float) -> np.ndarray:
        cells = find_cells(pixels)
        if rule == "flat_shading":
            marked = cells.unevenness > UNEVEN * limit
        elif rule == "shade_order":
            excess = _order(cells).excess
            marked = excess > max(limit, 0.75 * excess.max())
        else:
            marked = ~cells.doubtful
        # Pixels of no cell are numbered 1, and are marked where the cells are not flat.
        numbers = np.append(rule == "flat_shading", marked) * np.arange(1, len(marked) + 2)
        return numbers[cells.labels]
