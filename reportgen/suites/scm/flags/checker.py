"""The rules of the flags."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

import numpy as np
from PIL import Image

from reportgen.suites.scm.checker import FALSE_ALARM, Checker, Columns, Reading, cut, numbered
from reportgen.suites.scm.flags.intensities import published_laws, with_noise
from reportgen.suites.scm.flags.patterns import BRIGHT_SQUARES, CLASSES, SQUARE, commonest_masks

BRIGHT_FROM = 135
"""Halfway between the means of the two laws."""
NOISES_ALLOWED = (2.0, 3.0, 4.0)
_PIXELS = SQUARE * SQUARE
_NEIGHBOURS = 2 * SQUARE * (SQUARE - 1)
# The Dvoretzky-Kiefer-Wolfowitz bound on √n times the Kolmogorov distance, shared between two histograms.
_KOLMOGOROV_LIMIT = math.sqrt(math.log(4 / FALSE_ALARM) / 2)
# Normal quantiles for half the false alarms each, with the second shared among 256 squares and widened for skew.
_POOLED_LIMIT, _SINGLE_LIMIT = 3.5, 5.1
_MEAN_I = -1 / (_PIXELS - 1)
_DEVIATION_I = math.sqrt(
    (2 * _NEIGHBOURS * _PIXELS**2 - 4 * _PIXELS * (4 * 4 + 56 * 9 + 196 * 16) / 2 + 6 * _NEIGHBOURS**2)
    / (2 * _NEIGHBOURS**2 * (_PIXELS**2 - 1))
    - _MEAN_I**2
)
"""Cliff and Ord's, for a square whose 4 corner, 56 edge and 196 inner pixels have 2, 3 and 4 neighbours."""
_FAR_FROM_ANY_CLASS = 24


def morans_i(centred: np.ndarray) -> np.ndarray:
    """Moran's I of each centred square, with the four nearest pixels as neighbours. 1 for a constant square."""
    across = np.vecdot(centred[:, 1:], centred[:, :-1])
    across -= np.vecdot(centred[:, SQUARE::SQUARE], centred[:, SQUARE - 1 : -1 : SQUARE])
    products = across + np.vecdot(centred[:, SQUARE:], centred[:, :-SQUARE])
    energy = np.vecdot(centred, centred)
    return np.where(energy > 0, products / np.maximum(energy, 1e-6) * (_PIXELS / _NEIGHBOURS), 1)


def _centred(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squares less their means, and which are bright."""
    values = squares.astype(np.float32)
    means = values @ np.full(_PIXELS, 1 / _PIXELS, np.float32)
    values -= means[:, None]
    return values, means >= BRIGHT_FROM


def bright_squares(squares: np.ndarray) -> np.ndarray:
    return _centred(squares)[1]


def histograms(squares: np.ndarray, bright: np.ndarray) -> np.ndarray:
    # Pillow counts bytes several times faster than NumPy does.
    return np.array([Image.fromarray(squares[side]).histogram() for side in (~bright, bright)])


class FlagsChecker(Checker):
    limits: ClassVar = {"pattern": 0.0, "forbidden": 0.0, "intensity": 1.0, "texture": 1.0}
    facts = ("class", "between", "bright_squares", "morans_i")
    classes = tuple(f"Flag {number}" for number in range(1, CLASSES + 1))
    expected = np.full(CLASSES, 1 / CLASSES)
    tally = ("bright_squares", "Bright squares in one image", (BRIGHT_SQUARES,))
    repeat_distance = 18.0

    def __init__(self, masks: np.ndarray, counts: np.ndarray | None = None) -> None:
        """`counts` are a training set's two histograms, to be used in place of the published laws."""
        self.masks = masks
        self._forbidden = ~masks.any(axis=0)
        self._law_error = 0.0 if counts is None else 1 / counts.sum(axis=1)
        laws = published_laws() if counts is None else counts / counts.sum(axis=1, keepdims=True)
        self._cumulative = np.array([laws, *(with_noise(laws, noise) for noise in NOISES_ALLOWED)]).cumsum(axis=2)

    @classmethod
    def learnt(cls, images: Iterable[np.ndarray], label: str, masks: np.ndarray | None) -> Self:
        seen: Counter[bytes] = Counter()
        counts = np.zeros((2, 256), int)
        for pixels in images:
            squares = cut(pixels, SQUARE)
            bright = bright_squares(squares)
            seen[bright.tobytes()] += 1
            if bright.sum() == BRIGHT_SQUARES:
                counts += histograms(squares, bright)
        return cls(commonest_masks(seen, label) if masks is None else masks, counts if counts.any() else None)

    def _misfits(self, squares: np.ndarray, bright: np.ndarray) -> np.ndarray:
        """Each histogram's distance from its law, in tolerances, at the amount of noise that fits best."""
        cumulative = histograms(squares, bright).cumsum(axis=1)
        sizes = np.maximum(cumulative[:, -1], 1)
        distance = np.abs(cumulative / sizes[:, None] - self._cumulative).max(axis=2)
        misfits = distance / (np.sqrt(1 / sizes + self._law_error) * _KOLMOGOROV_LIMIT)
        return misfits[misfits.max(axis=1).argmin()]

    def read(self, pixels: np.ndarray) -> Reading:
        squares = cut(pixels, SQUARE)
        centred, bright = _centred(squares)
        wrong = self.masks != bright
        mistakes = wrong.sum(axis=1)
        nearest = int(mistakes.argmin())
        fewest = int(mistakes[nearest])
        # A mixture of two flags is wrong for one only where it is right for the other.
        between = fewest >= 4 and (wrong & wrong[nearest]).sum(axis=1).min() <= fewest // 8
        correlation = morans_i(centred)
        z = (correlation - _MEAN_I) / _DEVIATION_I
        texture = max(abs(z.sum()) / math.sqrt(len(z)) / _POOLED_LIMIT, np.abs(z).max() / _SINGLE_LIMIT)
        scores = (fewest, np.count_nonzero(bright & self._forbidden), self._misfits(squares, bright).max(), texture)
        facts = (nearest + 1, between, np.count_nonzero(bright), correlation.mean())
        signature = (centred[::2, _PIXELS // 2 + SQUARE // 2] + 128).clip(0, 255).astype(np.uint8)
        return Reading((*scores, *facts), signature)

    def marks(self, pixels: np.ndarray, rule: str, limit: float) -> np.ndarray:
        squares = cut(pixels, SQUARE)
        centred, bright = _centred(squares)
        if rule == "pattern":
            return numbered(min(self.masks != bright, key=np.count_nonzero))
        if rule == "forbidden":
            return numbered(bright & self._forbidden)
        if rule == "texture":
            z = np.abs(morans_i(centred) - _MEAN_I) / _DEVIATION_I
            # Where only the squares together are at fault, the twelve that add most are shown.
            return numbered(z >= (_SINGLE_LIMIT if z.max() >= _SINGLE_LIMIT else np.sort(z)[-12]))
        misfit = self._misfits(squares, bright) > limit
        return np.kron((misfit * (1, 2))[bright.astype(int)].reshape(SQUARE, SQUARE), np.ones((SQUARE, SQUARE), int))

    def seems_foreign(self, columns: Columns) -> bool:
        return bool(np.mean((columns["pattern"] >= _FAR_FROM_ANY_CLASS) & (columns["between"] == 0)) > 0.5)

    def legend(self) -> Sequence[np.ndarray]:
        return list(np.where(self.masks, 200, 70).astype(np.uint8).reshape(-1, SQUARE, SQUARE))
