"""Three small generators, each fitted to images of one family. They know its layout, but none of its rules."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from reportgen.suites.scm.alphabet.letters import GRID, TILE
from reportgen.suites.scm.checker import assemble, cut
from reportgen.suites.scm.families import Painter
from reportgen.suites.scm.flags.checker import bright_squares, histograms
from reportgen.suites.scm.flags.intensities import quantile_table
from reportgen.suites.scm.flags.painting import fill
from reportgen.suites.scm.flags.patterns import SQUARE
from reportgen.suites.scm.voronoi.cells import find_cells
from reportgen.suites.scm.voronoi.painting import shade, tessellate


def fit_flags(images: Sequence[np.ndarray]) -> Painter:
    """A logistic regression of each square on those before it, and two learnt histograms."""
    squares = [cut(pixels, SQUARE) for pixels in images]
    masks = np.array([bright_squares(square) for square in squares])
    counts = np.sum([histograms(square, mask) for square, mask in zip(squares, masks, strict=True)], axis=0)
    table = quantile_table(counts / counts.sum(axis=1, keepdims=True))
    size = masks.shape[1]
    # Column 0 is a constant, and square i sees only the squares before it.
    inputs = np.hstack([np.ones((len(masks), 1)), masks * 2.0 - 1]).astype(np.float32)
    visible = np.tri(size, size + 1, dtype=np.float32)
    weights, velocity = np.zeros_like(visible), np.zeros_like(visible)
    rates = 4 * visible / visible.sum(axis=1, keepdims=True) / len(masks)
    for _ in range(30):
        velocity = 0.9 * velocity - rates * ((expit(inputs @ weights.T) - masks).T @ inputs)
        weights += velocity

    def paint(random: np.random.Generator) -> np.ndarray:
        drawn = np.append(1.0, np.zeros(size))
        for square, threshold in enumerate(random.logistic(np.zeros(size))):
            drawn[square + 1] = 1 if weights[square] @ drawn > threshold else -1
        return assemble(fill(drawn[1:] > 0, table, random))

    return paint


def fit_voronoi(images: Sequence[np.ndarray]) -> Painter:
    """Kernel estimates of the number of cells, and of shade given a cell's share of the image."""
    found = [find_cells(pixels) for pixels in images]
    counts = np.array([np.count_nonzero(~cells.doubtful) for cells in found])
    sizes = np.concatenate([cells.visible / cells.visible.mean() for cells in found])
    shades = np.concatenate([cells.shades for cells in found])[np.argsort(sizes)]
    sizes.sort()

    def paint(random: np.random.Generator) -> np.ndarray:
        count = max(2, round(random.normal(random.choice(counts), 1)))
        cells, areas = tessellate(count, random, borders=True)
        neighbours = np.searchsorted(sizes, areas / areas.mean()) + random.integers(-20, 21, count)
        return shade(cells, np.rint(shades.take(neighbours, mode="clip")))

    return paint


def fit_alphabet(images: Sequence[np.ndarray]) -> Painter:
    """A codebook of tiles, and the odds of each tile given the tiles to its left and above."""
    codebook: dict[bytes, int] = {}
    codes = [[codebook.setdefault(tile.tobytes(), len(codebook)) for tile in cut(pixels, TILE)] for pixels in images]
    tiles = np.array([np.frombuffer(tile, np.uint8) for tile in codebook])
    edge = len(tiles)
    grids = np.pad(np.reshape(codes, (-1, GRID, GRID)), ((0, 0), (1, 0), (1, 0)), constant_values=edge)
    seen = np.full((edge + 1, edge + 1, edge), 1e-3)
    np.add.at(seen, (grids[:, 1:, :-1], grids[:, :-1, 1:], grids[:, 1:, 1:]), 1)
    cumulative = (seen / seen.sum(axis=2, keepdims=True)).cumsum(axis=2)[..., :-1]

    def paint(random: np.random.Generator) -> np.ndarray:
        grid = np.full((GRID + 1, GRID + 1), edge)
        for row, column in np.ndindex(GRID, GRID):
            odds = cumulative[grid[row + 1, column], grid[row, column + 1]]
            grid[row + 1, column + 1] = np.searchsorted(odds, random.random())
        return assemble(tiles[grid[1:, 1:].ravel()])

    return paint
