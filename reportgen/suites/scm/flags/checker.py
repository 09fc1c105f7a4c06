"""The rules of the flags."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from PIL import Image

from reportgen.suites.scm.checker import (
    FALSE_ALARM,
    WHOLE_IMAGE,
    Checker,
    Columns,
    Fault,
    Reading,
    cut,
    tile_at,
    tile_marks,
)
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
_MOST_SQUARES = 12
"""More correlated squares than this are one fault of the whole image."""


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


class _Fit(NamedTuple):
    """The two cumulative histograms beside their laws, at the amount of noise that fits best."""

    found: np.ndarray
    laws: np.ndarray
    tolerances: np.ndarray
    misfits: np.ndarray
    """Each histogram's distance from its law, in tolerances."""

    def faults(self, bright: np.ndarray, limit: float) -> Iterator[Fault]:
        for side in np.flatnonzero(self.misfits > limit).tolist():
            places, name = np.flatnonzero(bright == side).tolist(), ("dark", "bright")[side]
            if not places:
                yield Fault("intensity", WHOLE_IMAGE, f"no {name} square", "both bright and dark ones")
                continue
            level = int(np.abs(self.found[side] - self.laws[side]).argmax())
            law, reach = self.laws[side, level], limit * self.tolerances[side]
            found = f"{self.found[side, level]:.1%} of the pixels at grey level {level} or below"
            required = f"{max(law - reach, 0):.1%} to {min(law + reach, 1):.1%}"
            yield Fault("intensity", f"the {len(places)} {name} squares", found, required, places)


def _wrong_squares(rule: str, squares: np.ndarray, wrong: np.ndarray, source: str) -> Iterator[Fault]:
    places = np.flatnonzero(wrong)
    for place, mean in zip(places.tolist(), squares[places].mean(axis=1).tolist(), strict=True):
        found, required = ("bright", "dark") if mean >= BRIGHT_FROM else ("dark", "bright")
        yield Fault(
            rule, tile_at(place, SQUARE), f"{found}, with a mean of {int(mean)}", f"{required}, {source}", [place]
        )


def _correlated_squares(correlation: np.ndarray, limit: float) -> Iterator[Fault]:
    def within(reach: float) -> str:
        return f"{_MEAN_I - reach:.3f} to {_MEAN_I + reach:.3f}"

    strays = np.abs(correlation - _MEAN_I)
    single, pooled = limit * _DEVIATION_I * _SINGLE_LIMIT, limit * _DEVIATION_I * _POOLED_LIMIT / SQUARE
    order = np.argsort(-strays, kind="stable").tolist()
    beyond = order[: np.count_nonzero(strays > single)]
    if abs(correlation.mean() - _MEAN_I) > pooled or not beyond:
        # Where only the squares together are at fault, those that add most are shown.
        found = f"a mean Moran's I of {correlation.mean():.3f}"
        yield Fault("texture", "all squares together", found, within(pooled), (beyond or order)[:_MOST_SQUARES])
    if len(beyond) > _MOST_SQUARES:
        where = f"{len(beyond)} squares, most at {tile_at(beyond[0], SQUARE)}"
        yield Fault(
            "texture", where, f"a Moran's I of {correlation[beyond[0]]:.3f}", within(single), order[:_MOST_SQUARES]
        )
    else:
        for place in beyond:
            found = f"a Moran's I of {correlation[place]:.3f}"
            yield Fault("texture", tile_at(place, SQUARE), found, within(single), [place])


class FlagsChecker(Checker):
    limits: ClassVar = {"pattern": 0.0, "forbidden": 0.0, "intensity": 1.0, "texture": 1.0}
    facts = ("class", "between", "bright_squares", "morans_i")
    classes = tuple(f"Flag {number}" for number in range(1, CLASSES + 1))
    expected = np.full(CLASSES, 1 / CLASSES)
    tally = ("bright_squares", "Bright squares in one image", (BRIGHT_SQUARES,))
    tiles = SQUARE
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

    def _fit(self, squares: np.ndarray, bright: np.ndarray) -> _Fit:
        cumulative = histograms(squares, bright).cumsum(axis=1)
        sizes = np.maximum(cumulative[:, -1], 1)
        found, tolerances = cumulative / sizes[:, None], np.sqrt(1 / sizes + self._law_error) * _KOLMOGOROV_LIMIT
        misfits = np.abs(found - self._cumulative).max(axis=2) / tolerances
        best = misfits.max(axis=1).argmin()
        return _Fit(found, self._cumulative[best], tolerances, misfits[best])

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
        fit = self._fit(squares, bright)
        scores = (fewest, np.count_nonzero(bright & self._forbidden), fit.misfits.max(), texture)
        facts = (nearest + 1, between, np.count_nonzero(bright), correlation.mean())
        signature = (centred[::2, _PIXELS // 2 + SQUARE // 2] + 128).clip(0, 255).astype(np.uint8)

        def explain(rule: str, limit: float) -> Iterator[Fault]:
            if rule == "pattern":
                return _wrong_squares(rule, squares, wrong[nearest], f"as in flag {nearest + 1}, the nearest")
            if rule == "forbidden":
                return _wrong_squares(rule, squares, bright & self._forbidden, "as in every flag")
            return fit.faults(bright, limit) if rule == "intensity" else _correlated_squares(correlation, limit)

        return Reading((*scores, *facts), signature, explain)

    def marks(self, pixels: np.ndarray, faults: Sequence[Fault]) -> np.ndarray:
        return tile_marks(faults, SQUARE, joined="intensity")

    def seems_foreign(self, columns: Columns) -> bool:
        return bool(np.mean((columns["pattern"] >= _FAR_FROM_ANY_CLASS) & (columns["between"] == 0)) > 0.5)

    def legend(self) -> Sequence[np.ndarray]:
        return list(np.where(self.masks, 200, 70).astype(np.uint8).reshape(-1, SQUARE, SQUARE))
