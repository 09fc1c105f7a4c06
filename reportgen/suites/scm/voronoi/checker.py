"""The rules of Voronoi images."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from reportgen.core.text import listed
from reportgen.suites.scm.checker import WHOLE_IMAGE, Checker, Fault, Reading
from reportgen.suites.scm.voronoi.cells import Cells, find_cells
from reportgen.suites.scm.voronoi.painting import COUNTS
from reportgen.suites.scm.voronoi.splitting import UNEVEN

NOISE_ALLOWED = 6.0
_STRAY_PIXELS = 40
"""How many pixels may lie far from any flat area, as they do where several edges meet."""


class _Order(NamedTuple):
    excess: np.ndarray
    """For each cell, its worst disagreement with the order, in tolerances."""
    partners: np.ndarray
    """The cell that it disagrees with."""
    areas: np.ndarray
    correlation: float


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks, with ties averaged."""
    return np.sign(values[:, None] - values).sum(axis=1)


def _order(cells: Cells) -> _Order:
    """Shades may follow the areas with or without the borders: the better reading counts."""
    sure = ~cells.doubtful
    shades = cells.shades[sure]
    if len(shades) < 2 or np.ptp(shades) == 0:
        return _Order(np.zeros(len(sure)), np.zeros(len(sure), int), cells.areas, np.nan)
    error = cells.noise / np.sqrt(cells.visible[sure])
    darker = shades[:, None] + 0.5 + 3 * np.hypot(error[:, None], error) < shades
    # An edge that is misplaced by a pixel moves an area by about its square root.
    tolerance = 3.0 if cells.sharp else 4.0 + cells.noise
    shade_ranks = _ranks(shades)
    orders = []
    for all_areas in (cells.areas, cells.visible):
        areas = all_areas[sure]
        inverted = darker * (areas[:, None] - areas) / (tolerance * np.sqrt((areas[:, None] + areas) / 2))
        inverted = np.maximum(inverted, inverted.T)
        if not cells.sharp:  # Noise and blur often spoil the outline of one cell; exchanged shades involve two.
            worst = (np.maximum(inverted - 1, 0).sum(axis=1) + inverted.max(axis=1)).argmax()
            inverted[worst] = inverted[:, worst] = 0
        excess, partners = np.zeros(len(sure)), np.zeros(len(sure), int)
        excess[sure], partners[sure] = inverted.max(axis=1), np.flatnonzero(sure)[inverted.argmax(axis=1)]
        ranks = _ranks(areas)
        scale = np.sqrt((ranks @ ranks) * (shade_ranks @ shade_ranks))
        orders.append(_Order(excess, partners, all_areas, float(ranks @ shade_ranks / scale) if scale else 0.0))
    better = min(orders, key=lambda order: order.excess.max())
    return better._replace(correlation=max(order.correlation for order in orders))


def _count(cells: Cells) -> tuple[int, int]:
    """The number of cells and the nearest legal one. A few doubtful cells count if that makes the number legal."""
    sure = int(np.count_nonzero(~cells.doubtful))
    most = sure + min(len(cells.doubtful) - sure, 1 + sure // 12)
    count = next((legal for legal in COUNTS if sure <= legal <= most), sure)
    return count, min(COUNTS, key=lambda legal: abs(legal - count))


def _stray_allowed(cells: Cells) -> float:
    return _STRAY_PIXELS * (1 + cells.noise**2 / 2)


def _out_of_order(cells: Cells, order: _Order, limit: float) -> Iterator[Fault]:
    at = cells.middles()[1:]
    worst = np.argsort(-order.excess, kind="stable")[: np.count_nonzero(order.excess > limit)].tolist()
    pairs: dict[tuple[int, ...], float] = {}
    for cell in worst:
        pairs.setdefault(tuple(sorted((cell, order.partners[cell]), key=cells.shades.__getitem__)), order.excess[cell])
    for pair, excess in pairs.items():
        yield Fault(
            "shade_order",
            "the cells at " + " and ".join(str(at[cell]) for cell in pair),
            " against ".join(f"{order.areas[cell]:,.0f} pixels of shade {cells.shades[cell]:.0f}" for cell in pair),
            "the larger cell brighter",
            [cell + 1 for cell in pair] if excess > 0.75 * order.excess.max() else (),
            [at[cell] for cell in pair],
        )


def _uneven(cells: Cells, limit: float) -> Iterator[Fault]:
    rule, at = "flat_shading", cells.middles()
    worst = np.argsort(-cells.unevenness, kind="stable")[: np.count_nonzero(cells.unevenness / UNEVEN > limit)]
    for cell in worst.tolist():
        found = f"a shade with a standard deviation of {cells.unevenness[cell]:.3g}"
        yield Fault(
            rule, f"the cell at {at[cell + 1]}", found, f"at most {UNEVEN * limit:.3g}", [cell + 1], [at[cell + 1]]
        )
    if cells.stray / _stray_allowed(cells) > limit:
        where = WHOLE_IMAGE if cells.labels.all() else f"around {at[0]}"
        most = int(limit * _stray_allowed(cells))
        yield Fault(rule, where, f"{cells.stray:,} pixels in no flat cell", f"at most {most:,}", [0])
    if cells.noise / NOISE_ALLOWED > limit:
        yield Fault(
            rule, WHOLE_IMAGE, f"noise of {cells.noise:.3g} grey levels", f"at most {NOISE_ALLOWED * limit:.3g}"
        )


def _explain(cells: Cells, count: int, order: _Order, rule: str, limit: float) -> Iterator[Fault]:
    """Places are the cells' labels."""
    if rule == "region_count":
        sure = (np.flatnonzero(~cells.doubtful) + 1).tolist()
        yield Fault(rule, WHOLE_IMAGE, f"{count} cell{'s' * (count != 1)}", listed([*map(str, COUNTS)], "or"), sure)
    else:
        yield from _out_of_order(cells, order, limit) if rule == "shade_order" else _uneven(cells, limit)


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
        stray = cells.stray / _stray_allowed(cells)
        flatness = max(cells.unevenness.max(initial=0) / UNEVEN, stray, cells.noise / NOISE_ALLOWED)
        scores = (abs(count - nearest), order.excess.max(initial=0), flatness)
        between = COUNTS[0] < count < COUNTS[-1] and count != nearest
        facts = (COUNTS.index(nearest) + 1, between, count, order.correlation, cells.noise)
        blocks = pixels.reshape(8, 32, -1).sum(axis=1, dtype=np.uint16).reshape(64, 32).sum(axis=1)
        return Reading((*scores, *facts), (blocks >> 10).astype(np.uint8), partial(_explain, cells, count, order))

    def marks(self, pixels: np.ndarray, faults: Sequence[Fault]) -> np.ndarray:
        numbers, places = np.zeros(256, np.uint16), np.array([place for f in faults for place in f.places], int)
        numbers[places] = places + 1
        return numbers[find_cells(pixels).labels]
