"""The rules of the alphabet images."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import ndimage

from reportgen.suites.scm.alphabet.letters import COUNTS, GRID, LETTERS, TILE, H, K, V, W, X, Y, Z, unit_vectors
from reportgen.suites.scm.checker import WHOLE_IMAGE, Checker, Columns, Fault, Reading, cut, tile_at, tile_marks

_BLURS_ALLOWED = (0.0, 0.7, 1.1)
_MISFIT_ALLOWED = 0.3
"""A share of the way to the most similar other letter. An even blend of the two lies at 0.5."""
_CONTRAST_ALLOWED = 2.0
_UNREAD = len(LETTERS)
_TILES_NAMED = 6
"""Any of a letter's tiles may be the one too many, so only those of a rare letter are worth naming."""


def _pair_table(first: int, seconds: list[int]) -> np.ndarray:
    """Whether one letter followed by another is half a pair."""
    codes = np.arange(_UNREAD + 1)
    return (codes == first)[:, None] != np.isin(codes, seconds)


_BROKEN_ACROSS, _BROKEN_DOWN = _pair_table(X, [Y]), _pair_table(Z, [K, V, W])


def _half_pairs(layout: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a pair lacks one half, across and down. The grid gets a margin, since no pair may run off its edge."""
    grid = np.full((GRID + 2, GRID + 2), _UNREAD)
    grid[1:-1, 1:-1] = layout.reshape(GRID, GRID)
    return _BROKEN_ACROSS[grid[1:-1, :-1], grid[1:-1, 1:]], _BROKEN_DOWN[grid[:-1, 1:-1], grid[1:, 1:-1]]


_PARTNERS = {
    X: (0, 1, "to its right", "Y"),
    Y: (0, -1, "to its left", "X"),
    Z: (1, 0, "below it", "K, V or W"),
    **dict.fromkeys((K, V, W), (-1, 0, "above it", "Z")),
}
"""By letter: the step down and across to its partner, that step in words, and the partner."""


def _explain(layout: np.ndarray, misfit: np.ndarray, rule: str, limit: float) -> Iterator[Fault]:
    if rule == "legible":
        for tile in np.argsort(-misfit, kind="stable")[: np.count_nonzero(misfit > limit)].tolist():
            found = f"a shape {misfit[tile]:.3g} tolerances from the nearest letter, {LETTERS[layout[tile]]}"
            yield Fault(rule, tile_at(tile, GRID), found, f"at most {limit:.3g}", [tile])
    elif rule == "letter_counts":
        counts = np.bincount(layout, minlength=len(LETTERS))
        for letter in np.flatnonzero(counts != COUNTS):
            too_many = np.flatnonzero(layout == letter).tolist() if counts[letter] > COUNTS[letter] else []
            name = LETTERS[letter]
            where = "; ".join(tile_at(tile, GRID) for tile in too_many) if len(too_many) <= _TILES_NAMED else ""
            yield Fault(rule, where or WHOLE_IMAGE, f"{counts[letter]} {name}", f"{COUNTS[letter]} {name}", too_many)
    else:
        yield from _lone_letters(layout.tolist())


def _lone_letters(layout: list[int]) -> Iterator[Fault]:
    for tile, letter in enumerate(layout):
        if letter in _PARTNERS:
            down, across, side, partners = _PARTNERS[letter]
            row, column = tile // GRID + down, tile % GRID + across
            beside = LETTERS[layout[row * GRID + column]] if 0 <= row < GRID and 0 <= column < GRID else "the edge"
            if beside not in partners:
                found = f"{LETTERS[letter]} with {beside} {side}"
                yield Fault("pairs", tile_at(tile, GRID), found, f"{partners} {side}", [tile])


class AlphabetChecker(Checker):
    limits: ClassVar = {"legible": 1.0, "letter_counts": 0.0, "pairs": 0.0}
    facts = ("unread_tiles", *LETTERS)
    classes = tuple(LETTERS)
    expected = COUNTS / COUNTS.sum()
    tally = ("H", "Letters H in one image", (int(COUNTS[H]),))
    tiles = GRID
    repeat_distance = 0.1

    def __init__(self, letters: np.ndarray) -> None:
        self.letters = letters
        tiles = letters.reshape(-1, TILE, TILE).astype(np.float32)
        variants = np.concatenate([ndimage.gaussian_filter(tiles, (0, blur, blur)) for blur in _BLURS_ALLOWED])
        variants = variants.reshape(-1, TILE * TILE)
        shapes = unit_vectors(variants)
        by_blur = shapes.reshape(len(_BLURS_ALLOWED), len(LETTERS), -1)
        similar = (by_blur @ by_blur.swapaxes(1, 2) - 2 * np.eye(len(LETTERS))).max(axis=2).ravel()
        self._allowed = _MISFIT_ALLOWED**2 * (1 - similar)
        self._energy = variants.var(axis=1) * TILE * TILE
        # The last column gives each tile's mean in the same product.
        self._probes = np.vstack([shapes, np.full((1, TILE * TILE), 1 / TILE, np.float32)]).T.copy()

    def _match(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each tile's nearest letter, and its distance from it in tolerances."""
        tiles = cut(pixels, TILE).astype(np.float32)
        products = tiles @ self._probes
        energy = np.maximum(np.vecdot(tiles, tiles) - products[:, -1] ** 2, 1)
        best = products[:, :-1].argmax(axis=1)
        correlation = products[np.arange(len(best)), best] / np.sqrt(energy)
        shape = np.sqrt(np.maximum(1 - correlation, 0) / self._allowed[best])
        contrast = np.sqrt(self._energy[best] / energy) / _CONTRAST_ALLOWED
        return best % len(LETTERS), np.maximum(shape, np.minimum(contrast, 10))

    def read(self, pixels: np.ndarray) -> Reading:
        layout, misfit = self._match(pixels)
        counts = np.bincount(layout, minlength=len(LETTERS))
        across, down = _half_pairs(layout)
        scores = (misfit.max(), np.abs(counts - COUNTS).sum() // 2, np.count_nonzero(across) + np.count_nonzero(down))
        facts = (np.count_nonzero(misfit > 1), *counts.tolist())
        return Reading((*scores, *facts), layout.astype(np.uint8), partial(_explain, layout, misfit))

    def marks(self, pixels: np.ndarray, faults: Sequence[Fault]) -> np.ndarray:
        return tile_marks(faults, GRID)

    def class_counts(self, columns: Columns) -> np.ndarray:
        return np.array([columns[letter].sum() for letter in LETTERS], int)

    def seems_foreign(self, columns: Columns) -> bool:
        return bool(np.median(columns["unread_tiles"]) > GRID * GRID / 2)

    def legend(self) -> Sequence[np.ndarray]:
        return list(self.letters.reshape(-1, TILE, TILE))
