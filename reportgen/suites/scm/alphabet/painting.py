"""Painting alphabet images."""

import numpy as np

from reportgen.suites.scm.alphabet.letters import COUNTS, GRID, H, K, L, V, W, X, Y, Z
from reportgen.suites.scm.checker import assemble

_PLACES = np.arange(GRID * GRID).reshape(GRID, GRID)
_FIRST = np.array([X] * COUNTS[X] + [Z] * COUNTS[Z])
_SECOND = np.array([Y] * COUNTS[Y] + [K, K, V, W])
_SINGLES = np.repeat([H, L], COUNTS[[H, L]])


def arrange(random: np.random.Generator) -> np.ndarray:
    """A layout drawn uniformly from all legal ones: the pairs are thrown down until none overlaps another."""
    throws = 256
    while True:
        beside = random.choice(_PLACES[:, :-1].ravel(), (throws, COUNTS[X]))
        above = random.choice(_PLACES[:-1].ravel(), (throws, COUNTS[Z]))
        places = np.hstack([beside, above, beside + 1, above + GRID])
        apart = np.diff(np.sort(places)).all(axis=1)
        if apart.any():
            layout = np.full(GRID * GRID, -1)
            layout[places[apart.argmax()]] = np.concatenate([_FIRST, _SECOND])
            layout[layout < 0] = random.permutation(_SINGLES)
            return layout


def paint(letters: np.ndarray, random: np.random.Generator, fault: str | None = None) -> np.ndarray:
    layout = arrange(random)
    single = random.choice(np.flatnonzero(np.isin(layout, (H, L))))
    if fault == "changed-letter":
        layout[single] = H + L - layout[single]
    if fault == "broken-pair":
        paired = random.choice(np.flatnonzero(np.isin(layout, _SECOND)))
        layout[[single, paired]] = layout[[paired, single]]
    tiles = letters[layout]
    if fault == "illegible-tile":
        tiles[single] = letters[random.choice(len(letters), 3, replace=False)].mean(axis=0)
    return assemble(tiles)
