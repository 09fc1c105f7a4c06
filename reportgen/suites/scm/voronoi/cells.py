"""Finding the cells of a Voronoi image, with or without borders, noise or blur."""

from dataclasses import dataclass

import numpy as np

from reportgen.suites.scm.kinds import SIDE
from reportgen.suites.scm.voronoi.patches import (
    BORDER_BELOW,
    exact_patches,
    is_sharp,
    noise_level,
    noisy_patches,
    variance_of_means,
    window,
)
from reportgen.suites.scm.voronoi.splitting import Part, split_exact, split_noisy

_MOST_CELLS = 250
_WIDEST_EDGE = 6
"""Pixels further than this from any cell's interior belong to no cell."""
_COLUMNS = np.tile(np.arange(SIDE, dtype=np.float32), SIDE)


@dataclass(frozen=True)
class Cells:
    labels: np.ndarray
    """Each pixel's cell, counted from 1, with edges and borders shared out. 0 where there is no sure one."""
    shades: np.ndarray
    areas: np.ndarray
    visible: np.ndarray
    """The areas without borders or edges."""
    unevenness: np.ndarray
    doubtful: np.ndarray
    """Too small or too faint to be sure of."""
    stray: int
    """Pixels that belong neither to a flat cell nor to an edge."""
    noise: float
    sharp: bool

    def middles(self) -> list[tuple[int, int]]:
        """The x and y of the middle of the pixels that have no cell, then that of each cell."""
        runs = _Runs(self.labels, len(self.shades) + 1)
        across, down = runs.starts % SIDE + (runs.lengths - 1) / 2, runs.starts // SIDE
        sizes = np.maximum(runs.sizes, 1)
        xs, ys = (np.bincount(runs.labels, runs.lengths * along, len(sizes)) / sizes for along in (across, down))
        return [(round(x), round(y)) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]


class _Runs:
    """Sums by label. Adding up each run of equal labels first is several times faster than `bincount` alone."""

    def __init__(self, labels: np.ndarray, count: int = 0) -> None:
        line = labels.ravel()
        is_start = np.concatenate([[True], line[1:] != line[:-1]])
        is_start[::SIDE] = True  # Within one row, even sums of squared bytes are exact in float32.
        self.starts = np.flatnonzero(is_start)
        self.lengths = np.diff(self.starts, append=line.size)
        self.labels = line[self.starts].astype(np.intp)
        self.sizes = np.bincount(self.labels, self.lengths, count)

    def of_runs(self, plane: np.ndarray) -> np.ndarray:
        return np.add.reduceat(plane.ravel().astype(np.float32, copy=False), self.starts)

    def of_labels(self, by_run: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, by_run)

    def sums(self, plane: np.ndarray) -> np.ndarray:
        return self.of_labels(self.of_runs(plane))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A flattened image with each label's value."""
        return values[self.labels].repeat(self.lengths)


def _suspects(runs: _Runs, values: np.ndarray, by_run: np.ndarray, noise: float, variance: float) -> np.ndarray:
    """The patches that lean or vary more than noise explains. `by_run` holds each run's sum of the values."""
    sizes, lengths = np.maximum(runs.sizes, 1), runs.lengths.astype(float)
    shades = runs.of_labels(by_run) / sizes
    rows, first_columns = (runs.starts // SIDE).astype(float), runs.starts % SIDE
    middles = first_columns + (lengths - 1) / 2
    lean = np.zeros(len(sizes))
    # A run's own spread of positions is known from its length, so only one sum over pixels involves them.
    for middle, spread, products in (
        (rows, 0, rows * by_run),
        (middles, (lengths * lengths - 1) / 12, runs.of_runs(values * _COLUMNS)),
    ):
        total = runs.of_labels(lengths * middle)
        squares = runs.of_labels(lengths * (middle * middle + spread)) - total * total / sizes
        lean += (runs.of_labels(products) - total * shades) ** 2 / np.maximum(squares, 1)
    excess = ((runs.sums(values * values) / sizes - shades * shades) / noise**2 - 1) * np.sqrt(runs.sizes / 2)
    return (runs.sizes >= 60) & ((lean > 9 * variance) | (excess > 4))


def _grown(labels: np.ndarray) -> np.ndarray:
    for _ in range(_WIDEST_EDGE):
        empty = labels == 0
        if not empty.any():
            break
        labels = labels + window(labels, np.maximum) * empty
    return labels


def find_cells(pixels: np.ndarray) -> Cells:
    noise = noise_level(pixels)
    sharp = not noise and is_sharp(pixels)
    line = pixels.ravel()
    if noise:
        patches = noisy_patches(pixels, noise)
        solid = window(patches > 0, np.logical_and)
    else:
        patches, spread = exact_patches(pixels)
        solid = spread == 0 if sharp else window(pixels, np.maximum) == window(pixels, np.minimum)
    runs = _Runs(patches)
    floats = line.astype(np.float32)
    by_run = runs.of_runs(floats)
    shades, bulk = runs.of_labels(by_run) / np.maximum(runs.sizes, 1), runs.sums(solid)
    if noise:
        variance = variance_of_means(pixels, patches, noise)
        suspects = _suspects(runs, floats, by_run, noise, variance)
        kept, doubtful = runs.sizes >= 8, bulk < 12
    else:
        suspects = (runs.sums(spread) > 0) & (runs.sizes >= 30)
        kept, doubtful = runs.sizes >= (1 if sharp else 4), bulk < (12 if sharp else 4)
    kept[0] = suspects[0] = False

    whole = np.flatnonzero(kept & ~suspects)
    parts: list[Part] = []
    for patch in np.flatnonzero(suspects):
        places = np.flatnonzero(patches.ravel() == np.uint16(patch))
        values = line[places]
        found = (
            split_noisy(places, values, variance)
            if noise
            else split_exact(places, values, solid.ravel()[places], sharp)
        )
        parts += [part._replace(doubtful=part.doubtful or (doubtful[patch] and not part.unevenness)) for part in found]
    sizes = np.concatenate([runs.sizes[whole], [len(part.places) for part in parts]])
    shades = np.concatenate([shades[whole], [part.shade for part in parts]])
    unevenness = np.concatenate([np.zeros(len(whole)), [part.unevenness for part in parts]])
    doubtful = np.concatenate([doubtful[whole], np.array([part.doubtful for part in parts], bool)])

    # A scrap with the shade of a sure cell is that cell's tip, cut off by its own borders.
    is_tip = doubtful & (sizes < 30) & (np.abs(shades[:, None] - shades[~doubtful]) < 0.5).any(axis=1) & sharp
    chosen = np.flatnonzero(~is_tip)
    chosen = chosen[np.argsort(-sizes[chosen], kind="stable")[:_MOST_CELLS]]
    numbers = np.zeros(len(sizes), np.uint8)
    numbers[chosen] = np.arange(1, len(chosen) + 1) * ~doubtful[chosen]
    by_patch = np.zeros(len(runs.sizes), np.uint8)
    by_patch[whole] = numbers[: len(whole)]
    labels = runs.spread(by_patch)
    for part, number in zip(parts, numbers[len(whole) :], strict=True):
        labels[part.places] = number
    labels = _grown(labels.reshape(SIDE, SIDE))
    shades, visible, unevenness, doubtful = shades[chosen], sizes[chosen], unevenness[chosen], doubtful[chosen]
    areas = _Runs(labels, len(chosen) + 1).sizes
    stray = areas[0]
    if sharp:
        by_level, levels = _Runs(pixels, 256).sizes, np.rint(shades).astype(int)
        if not unevenness.any() and len(set(levels.tolist())) == len(levels):
            visible = by_level[levels]
        by_level[:BORDER_BELOW] = by_level[(levels[~doubtful, None] + (-1, 0, 1)).clip(0, 255)] = 0
        # The commonest levels left may be a grey border or a tiny cell.
        stray = max(stray, np.sort(by_level)[:-3].sum())
    return Cells(labels, shades, areas[1:], visible, unevenness, doubtful, int(stray), noise, sharp)
