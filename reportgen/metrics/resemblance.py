"""How closely a picture resembles any of many small grey outlines, allowing for shifts, crops, turns and marks."""

import functools
import math
from itertools import product

import numpy as np

from reportgen.metrics import views
from reportgen.metrics.copying import NEXT_NEIGHBOURS
from reportgen.metrics.rows import spans, unit_rows
from reportgen.metrics.views import View

_TILE, _BLOCK = 1024, 32_768
"""Outlines: a tile's products stay in the processor's cache, and a block's are ranked together."""
_GROUP = 8
_FREQUENCIES, _SHORTLIST = 7, 64
"""Only the outlines most like a picture in their lowest frequencies are compared cell by cell."""
_STRANGERS = 512
"""A plain picture resembles much. Where a set is too small to show that, so many outlines of nothing do."""
_STANDS_OUT = 0.7
"""A copy lies less than this fraction as far from its original as from the next ten."""
_STANDS_OUT_IN_PART = 0.5
"""The same where only a part is compared, which matches by chance more easily."""
_UNRELATED, _NEARLY_EQUAL = 0.7, 0.98
"""Correlations: what the next ten reach by chance in any large set, and what makes a copy whatever they reach."""
_OUTLINE_BLUR, _SQUARE_BLUR = 0.45, 0.55
"""What resizing leaves in an outline and in a picture of twice its side, as a standard deviation in their pixels."""
_FLAT, _SAME_GREY = 2, 4
"""Grey levels: the spread below which a picture has no shape to correlate, and how near its level must then be."""


@functools.cache
def _waves(side: int) -> np.ndarray:
    """The lowest frequencies of the cosine transform, as cells × waves."""
    cosines = unit_rows(np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(side) + 0.5) * np.pi / side))
    pairs = [pair for pair in product(range(_FREQUENCIES), repeat=2) if 0 < sum(pair) < _FREQUENCIES]
    return np.stack([np.outer(cosines[down], cosines[across]).ravel() for down, across in pairs], 1).astype(np.float32)


def _mirrored(rows: np.ndarray) -> np.ndarray:
    side = math.isqrt(rows.shape[-1])
    return rows.reshape(-1, side, side)[:, :, ::-1].reshape(rows.shape)


def _largest(values: np.ndarray) -> np.ndarray:
    """The columns of each row's shortlist, in no order."""
    count, width = values.shape
    if width < 2 * _GROUP * _SHORTLIST or width % _GROUP:
        return np.argpartition(values, -min(_SHORTLIST, width), axis=1)[:, -_SHORTLIST:]
    # The largest values lie in the groups with the largest maxima, and maxima are quicker to find than ranks.
    groups = _largest(values.reshape(count, _GROUP, -1).max(axis=1))
    columns = (groups[:, :, None] + np.arange(0, width, width // _GROUP)).reshape(count, -1)
    return np.take_along_axis(columns, _largest(np.take_along_axis(values, columns, 1)), 1)


class _Search:
    """Correlates pictures with outlines in the best of some views."""

    def __init__(self, outlines: np.ndarray, ways: tuple[View, ...]) -> None:
        self._outlines, self._side = outlines, math.isqrt(outlines.shape[1])
        masks, waves = views.masks_of(ways, self._side), _waves(self._side)
        self._masks, self._mask_of = np.unique(masks, axis=0, return_inverse=True)
        self._searched = np.flatnonzero([view.is_searched for view in ways])
        searched, self._spectrum_of = np.unique(
            np.concatenate([masks[self._searched], _mirrored(masks[self._searched])]), axis=0, return_inverse=True
        )
        projection = np.hstack([mask[:, None] * (waves - mask @ waves / mask.sum()) for mask in searched])
        self._spectra = []
        """For each tile, the low frequencies under each mask. A byte for each is enough to rank them."""
        for rows in spans(len(outlines), _TILE):
            tile = outlines[rows].astype(np.float32)
            low = unit_rows(((tile - tile.mean(axis=1, keepdims=True)) @ projection).reshape(-1, waves.shape[1]))
            by_mask = (127 * low).round().reshape(len(tile), len(searched), -1).transpose(1, 2, 0)
            self._spectra.append(by_mask.astype(np.int8, order="C"))

    def _shortlists(self, laid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each picture: the rows of the outlines most like it in low frequencies, and which of them mirrored."""
        count, waves = len(laid), _waves(self._side)
        cells = laid[:, self._searched].reshape(-1, len(waves))
        low = [
            unit_rows(cells @ basis).reshape(count, len(self._searched), -1) for basis in (waves, _mirrored(waves.T).T)
        ]
        queries = np.ascontiguousarray(np.concatenate(low, axis=1).transpose(1, 0, 2))
        best, places = [], []
        for block in spans(len(self._spectra), _BLOCK // _TILE):
            found = np.concatenate([self._likeness(queries, tile) for tile in self._spectra[block]], axis=1)
            kept = _largest(found)
            best.append(np.take_along_axis(found, kept, 1))
            places.append(kept + 2 * _TILE * block.start)
        tiles, within = np.divmod(np.take_along_axis(np.hstack(places), _largest(np.hstack(best)), 1), 2 * _TILE)
        is_mirrored, rows = np.divmod(within, np.minimum(_TILE, len(self._outlines) - tiles * _TILE))
        return tiles * _TILE + rows, is_mirrored.astype(bool)

    def _likeness(self, queries: np.ndarray, tile: np.ndarray) -> np.ndarray:
        """Of each picture to a tile's outlines and then to their mirror images, in the best view of each."""
        spectra = tile.astype(np.float32)
        plain, mirrored, products = np.full((3, queries.shape[1], tile.shape[2]), -np.inf, np.float32)
        for index, (query, mask) in enumerate(zip(queries, self._spectrum_of, strict=True)):
            found = plain if index < len(self._searched) else mirrored
            np.maximum(found, np.matmul(query, spectra[mask], out=products), out=found)
        return np.hstack([plain, mirrored])

    def correlations(self, laid: np.ndarray) -> np.ndarray:
        """Each picture's correlations with its shortlist, highest first."""
        rows, is_mirrored = self._shortlists(laid)
        chosen = self._outlines[rows]
        chosen[is_mirrored] = _mirrored(chosen[is_mirrored])
        near = chosen.astype(np.float32)
        near -= near.mean(axis=2, keepdims=True)
        products = near @ laid.transpose(0, 2, 1)
        sums = near.reshape(rows.size, -1) @ self._masks.T
        squares = np.square(near, out=near).reshape(rows.size, -1) @ self._masks.T
        spread = np.sqrt(np.maximum(squares - sums**2 / self._masks.sum(axis=1), 1))
        found = (products / spread[:, self._mask_of].reshape(products.shape)).max(axis=2)
        # An outline that is listed both ways round counts once, or it would hide itself.
        order = np.lexsort((-found, rows))
        rows, found = np.take_along_axis(rows, order, 1), np.take_along_axis(found, order, 1)
        found[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
        return -np.sort(-found, axis=1)


@functools.cache
def _strangers(side: int, ways: tuple[View, ...]) -> _Search:
    """Seeded outlines of nothing, whose contrast falls with frequency as that of photographs does."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(2 * side)] * 2))
    noise = np.fft.fft2(np.random.default_rng(0).normal(size=(_STRANGERS, 2 * side, 2 * side)))
    fields = np.fft.ifft2(noise / np.maximum(frequency, 0.5 / side) ** 2).real
    return _Search(fields[:, :side, :side].reshape(_STRANGERS, -1).astype(np.float32), ways)


class _Comparison:
    """One kind of copy. Each is ranked apart, or the chance matches of one would hide the true match of another."""

    def __init__(self, outlines: np.ndarray, ways: tuple[View, ...], ratio: float, neighbours: int) -> None:
        self._side, self._ways, self._ratio, self._neighbours = math.isqrt(outlines.shape[1]), ways, ratio, neighbours
        self._search = _Search(outlines, ways)
        self._needs_strangers = len(outlines) < _STRANGERS and neighbours > 1

    def _stands_out(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        others = np.hstack([others, np.full((len(best), self._neighbours), _UNRELATED, np.float32)])
        nearest = np.sort(others, axis=1)[:, -self._neighbours :]
        first, next_ones = (np.sqrt(2 - 2 * correlations.clip(max=1)) for correlations in (best, nearest))
        return first < self._ratio * next_ones.mean(axis=1)

    def judge(self, squares: np.ndarray, always_above: float = math.inf) -> np.ndarray:
        if not len(squares):
            return np.zeros(0, bool)
        laid = views.laid_over(squares, self._ways, self._side)
        found = self._search.correlations(laid)
        best, others = found[:, 0], found[:, 1:]
        is_copy = self._stands_out(best, others)
        if self._needs_strangers and len(rows := np.flatnonzero(is_copy)):
            strangers = _strangers(self._side, self._ways).correlations(laid[rows])
            is_copy[rows] = self._stands_out(best[rows], np.hstack([others[rows], strangers]))
        return is_copy | (best > always_above)


def _stands_out_in_detail(squares: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """Low frequencies cannot tell apart the pictures of one layout, so all are compared cell by cell."""
    laid = views.laid_over(squares, views.RIGHT_ANGLES, math.isqrt(outlines.shape[1]))
    cells = np.concatenate([laid, _mirrored(laid)], axis=1).reshape(-1, outlines.shape[1])
    best = np.full((len(squares), 2), _UNRELATED, np.float32)
    for rows in spans(len(outlines), _TILE):
        tile = outlines[rows].astype(np.float32)
        found = (cells @ unit_rows(tile - tile.mean(axis=1, keepdims=True)).T).reshape(len(squares), -1, len(tile))
        best = np.partition(np.hstack([best, found.max(axis=1)]), -2, axis=1)[:, -2:]
    second, first = np.sqrt(2 - 2 * best.clip(max=1)).T
    return first < _STANDS_OUT * second


def _figures_of(outlines: np.ndarray) -> np.ndarray:
    """Of the outlines that show a figure on a plain ground, each figure in a frame of its own size."""
    side = math.isqrt(outlines.shape[1])
    tiles = np.array_split(outlines.reshape(-1, side, side), len(outlines) // _TILE + 1)
    figures = [views.halved(views.centred_figures(tile, 2 * side, _OUTLINE_BLUR)[1]) for tile in tiles]
    return np.concatenate(figures).reshape(-1, side**2)


class Originals:
    """Distinct outlines, prepared for the search of their copies.

    `share_layouts` says that unrelated pictures of this kind have nearly the same outline. A copy must then stand
    out from the next one, since ten more of its layout may not exist.
    """

    def __init__(self, outlines: np.ndarray, *, share_layouts: bool = False) -> None:
        self._side = math.isqrt(outlines.shape[1])
        neighbours = 1 if share_layouts else NEXT_NEIGHBOURS
        self._always_above = math.inf if share_layouts else _NEARLY_EQUAL
        self._darkest, self._brightest = outlines.min(axis=1), outlines.max(axis=1)
        self._of_one_layout = outlines if share_layouts else None
        figures = _figures_of(outlines[:0] if share_layouts else outlines)
        # Such pictures are much alike in their low frequencies, so that only the right view finds the original.
        are_alike = share_layouts or len(figures) > len(outlines) / 4

        def comparison(known: np.ndarray, ways: tuple[View, ...], ratio: float) -> _Comparison:
            ways = tuple(view._replace(is_searched=True) for view in ways) if are_alike else ways
            return _Comparison(known, ways, ratio, neighbours)

        self._moved = comparison(outlines, views.MOVED, _STANDS_OUT)
        self._marked, self._turned, self._framed = (
            comparison(outlines, ways, _STANDS_OUT_IN_PART) for ways in (views.MARKED, views.TURNED, views.FRAMED)
        )
        self._figures = comparison(figures, views.TILTED, _STANDS_OUT_IN_PART) if len(figures) else None

    def resemble(self, pictures: np.ndarray) -> np.ndarray:
        """Whether each grey square, of four times the outlines' side, may be a copy. It errs towards yes."""
        # Half the side is still finer than the cells, and a quarter of the work.
        squares = views.halved(pictures)
        found = self._moved.judge(squares, self._always_above)
        for comparison in (self._marked, self._turned):
            found[~found] = comparison.judge(squares[~found])
        if len(rest := pictures[~found]):
            found[~found] = self._framed.judge(
                views.halved(np.stack([views.without_bars(picture) for picture in rest]))
            )
        if self._of_one_layout is not None:
            found |= _stands_out_in_detail(squares, self._of_one_layout)
        if self._figures:
            rows, figures = views.centred_figures(squares, 2 * self._side, _SQUARE_BLUR)
            found[rows] |= self._figures.judge(figures)
        for row in np.flatnonzero(pictures.std(axis=(1, 2), dtype=np.float32) < _FLAT):
            level = pictures[row].mean()
            found[row] |= np.any((self._darkest >= level - _SAME_GREY) & (self._brightest <= level + _SAME_GREY))
        return found
