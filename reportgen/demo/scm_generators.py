"""Three small generators, each fitted to images of one family. None is told the family's rules."""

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


def fit_flags(images: Sequence[np.ndarray], random: np.random.Generator) -> Painter:
    """A denoising network over the squares, run as a Markov chain from noise, and two learnt histograms."""
    squares = [cut(pixels, SQUARE) for pixels in images]
    masks = np.array([bright_squares(square) for square in squares])
    counts = np.sum([histograms(square, mask) for square, mask in zip(squares, masks, strict=True)], axis=0)
    table = quantile_table(counts / counts.sum(axis=1, keepdims=True))
    hidden, batch, step = 32, 64, 0.3
    encode, decode = random.normal(0, 0.05, (masks.shape[1], hidden)), np.zeros((hidden, masks.shape[1]))
    bias, usual = np.zeros(masks.shape[1]), masks.mean(axis=0)

    def corrupt(clean: np.ndarray, share: float | np.ndarray, random: np.random.Generator) -> np.ndarray:
        return np.where(random.random(clean.shape) < share, random.random(clean.shape) < usual, clean) - usual

    for _ in range(2000):
        clean = random.choice(masks, batch)
        noisy = corrupt(clean, random.random((batch, 1)), random)
        code = np.tanh(noisy @ encode)
        error = (expit(code @ decode + bias) - clean) / batch
        encode -= 0.1 * step * noisy.T @ (error @ decode.T * (1 - code**2))
        decode -= step * code.T @ error
        bias -= step * error.sum(axis=0)

    def paint(random: np.random.Generator) -> np.ndarray:
        mask = np.zeros(len(usual), bool)
        for share in np.linspace(1, 0, 6):
            mask = random.random(len(mask)) < expit(np.tanh(corrupt(mask, share, random) @ encode) @ decode + bias)
        return assemble(fill(mask, table, random))

    return paint


def fit_voronoi(images: Sequence[np.ndarray], random: np.random.Generator) -> Painter:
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


def fit_alphabet(images: Sequence[np.ndarray], random: np.random.Generator) -> Painter:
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
