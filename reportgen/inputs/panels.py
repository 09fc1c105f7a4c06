"""The parts of a picture that is made of several, such as a model's input beside its output."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from PIL import Image

_MOST_ACROSS, _LEAST_SIDE, _MOST_PANELS = 12, 16, 300
_ENOUGH = 256
"""Larger pictures are thinned to about this side first."""
_SEAM, _CLEAR_SEAM = 2, 3
"""Steps where equal panels would meet, and anywhere else."""
_PLAIN, _GUTTER = 12, 0.93
"""Grey levels within which a colour is plain after compression, and the share of a gutter that has one."""
_SQUARE, _ALIKE = 0.08, 0.6

Box = tuple[int, int, int, int]
"""Top, bottom, left and right."""


def _steps(grey: np.ndarray) -> np.ndarray:
    """From each column to the next, as a multiple of what four fifths of all steps stay below."""
    steps = np.abs(np.diff(grey.astype(np.int16), axis=1)).mean(axis=0)
    return steps / max(1, np.sort(steps)[len(steps) * 4 // 5])


def _has_like_halves(grey: np.ndarray) -> bool:
    """Whether they correlate, apart from what runs across both, such as a horizon."""
    small = np.asarray(Image.fromarray(grey).resize((2 * _LEAST_SIDE, _LEAST_SIDE), Image.Resampling.BOX), float)
    first, second = (panel - panel.mean(axis=1, keepdims=True) for panel in np.hsplit(small, 2))
    return bool((first * second).sum() > _ALIKE * np.sqrt((first**2).sum() * (second**2).sum()) > 0)


def _equal_spans(grey: np.ndarray) -> set[tuple[int, int]]:
    """The whole width, and equal parts of it that have seams or gutters between them, or are square or alike."""
    height, width = grey.shape
    if width < 2 * _LEAST_SIDE:
        return {(0, width)}
    is_cut, reach = (_steps(grey) > _SEAM) | (np.ptp(grey[:, 1:], axis=0) <= _PLAIN), 1 + width // 100

    def is_cut_into(count: int) -> bool:
        places = (round(width * number / count) - 1 for number in range(1, count))
        return all(is_cut[place - reach : place + reach + 1].any() for place in places)

    counts = {1, next(filter(is_cut_into, range(min(_MOST_ACROSS, width // _LEAST_SIDE), 0, -1)))}
    if 1 < (squares := round(width / height)) <= _MOST_ACROSS and abs(width / height / squares - 1) < _SQUARE:
        counts.add(squares)
    if counts == {1} and _has_like_halves(grey):
        counts.add(2)
    return {(width * part // count, width * (part + 1) // count) for count in counts for part in range(count)}


def _spans_between(grey: np.ndarray, ground: int | None) -> list[tuple[int, int]]:
    """The runs of columns between gutters in the ground's colour; without a ground, on each side of the best seam."""
    width = grey.shape[1]
    if ground is None:
        steps = _steps(grey)[_LEAST_SIDE - 1 : width - _LEAST_SIDE] if width >= 2 * _LEAST_SIDE else np.zeros(1)
        seam = int(steps.argmax()) + _LEAST_SIDE
        edges = [0, seam, seam, width] if steps.max() > _CLEAR_SEAM else [0, width]
    else:
        is_content = (np.abs(grey.astype(np.int16) - ground) <= _PLAIN).mean(axis=0) < _GUTTER
        edges = np.flatnonzero(np.diff(is_content, prepend=False, append=False)).tolist()
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start >= _LEAST_SIDE]


def _laid_out(grey: np.ndarray, ground: int | None) -> Iterator[Box]:
    """Panels of any size, as in a plotted figure or a padded grid: cut into rows, then columns, and trimmed."""
    for top, bottom in _spans_between(grey.T, ground):
        for left, right in _spans_between(grey[top:bottom], ground):
            yield top, bottom, left, right
            for start, end in _spans_between(grey[top:bottom, left:right].T, ground):
                yield top + start, top + end, left, right


def panels_of(pixels: np.ndarray) -> list[np.ndarray]:
    """In grey. Most ordinary pictures have none."""
    step = max(1, min(pixels.shape[:2]) // _ENOUGH)
    grey = np.asarray(Image.fromarray(pixels[::step, ::step]).convert("L"))
    boxes = [(*rows, *columns) for rows, columns in product(sorted(_equal_spans(grey.T)), sorted(_equal_spans(grey)))]
    has_ground = np.ptp(grey[0]) <= _PLAIN
    boxes = [*_laid_out(grey, int(grey[0, 0]) if has_ground else None), *boxes]
    panels = (grey[top:bottom, left:right] for top, bottom, left, right in dict.fromkeys(boxes))
    # A flat panel is padding, and would match every flat picture.
    return list(islice((own for own in panels if own.shape != grey.shape and np.ptp(own) > _PLAIN), _MOST_PANELS))
