"""The parts of a picture that is made of several, such as a model's input beside its output."""

from itertools import product

import numpy as np
from PIL import Image

_MOST_ACROSS, _LEAST_SIDE = 8, 16
_ENOUGH = 256
"""Larger pictures are thinned to about this side first."""
_SEAM = 2
"""The step across a seam is so many times what four fifths of all steps stay below."""
_PLAIN = 12
"""Grey levels: how much a gutter may vary, after compression."""
_SQUARE, _ALIKE = 0.08, 0.6


def _has_like_halves(grey: np.ndarray) -> bool:
    """Whether they correlate, apart from what runs across both, such as a horizon."""
    small = np.asarray(Image.fromarray(grey).resize((2 * _LEAST_SIDE, _LEAST_SIDE), Image.Resampling.BOX), float)
    first, second = (panel - panel.mean(axis=1, keepdims=True) for panel in np.hsplit(small, 2))
    return bool((first * second).sum() > _ALIKE * np.sqrt((first**2).sum() * (second**2).sum()) > 0)


def _counts(grey: np.ndarray) -> set[int]:
    """How many equal panels may stand side by side: by their seams or gutters, or by their being square or alike."""
    height, width = grey.shape
    if width < 2 * _LEAST_SIDE:
        return {1}
    steps, reach = np.abs(np.diff(grey.astype(np.int16), axis=1)).mean(axis=0), 1 + width // 100
    is_seam = (steps > _SEAM * max(1, np.sort(steps)[len(steps) * 4 // 5])) | (np.ptp(grey[:, 1:], axis=0) <= _PLAIN)

    def has_seams(count: int) -> bool:
        places = (round(width * number / count) - 1 for number in range(1, count))
        return all(is_seam[place - reach : place + reach + 1].any() for place in places)

    counts = {next(filter(has_seams, range(min(_MOST_ACROSS, width // _LEAST_SIDE), 0, -1)))}
    if 1 < (squares := round(width / height)) <= _MOST_ACROSS and abs(width / height / squares - 1) < _SQUARE:
        counts.add(squares)
    return {2} if counts == {1} and _has_like_halves(grey) else counts


def panels_of(pixels: np.ndarray) -> list[np.ndarray]:
    """In grey. An ordinary picture has none."""
    step = max(1, min(pixels.shape[:2]) // _ENOUGH)
    grey = np.asarray(Image.fromarray(pixels[::step, ::step]).convert("L"))
    panels = [
        panel
        for across, down in product({1, *_counts(grey)}, {1, *_counts(grey.T)})
        for row in np.array_split(grey, down)
        for panel in np.array_split(row, across, axis=1)
        if across * down > 1
    ]
    # A flat panel is padding, and would match every flat picture.
    return [panel for panel in panels if np.ptp(panel) > _PLAIN]
