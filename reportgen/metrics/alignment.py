"""Whether two pictures are one: lay one over the other, then compare their fine detail.

Phase correlation over a ladder of scales finds a rough placement, and Lucas–Kanade steps refine it. Two photographs
of one subject can share a layout, but not the fur, grass and grain that the final comparison looks at.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import fft, ndimage

SKETCH_SIDE = 160
SAME_PICTURE = 0.8
"""The agreement from which two pictures count as one."""

_CANVAS = 48
_SCALES = np.geomspace(1, 0.45, 15)
_ROUGH_SIDE, _FINE_SIDE, _LEAST_SIDE = 32, 96, 16
_WORTH_REFINING = 0.45
_LEAST_OVERLAP = 0.5
_NOISE = 1.0
"""Detail of about this many grey levels is rounding and compression."""
_AMPLE_DETAIL = 1500
"""With fewer detailed pixels than this, different pictures correlate by chance, as two handwritten ones do."""

Box = tuple[float, float, float, float]
_WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Alignment:
    box: Box = _WHOLE
    """The second picture's left, top, right and bottom, as fractions of the first."""
    mirrored: bool = False
    upside_down: bool = False
    agreement: float = 0.0
    """From 0 to 1: the correlation of fine detail where they overlap, discounted where there is little of it."""

    @property
    def shared(self) -> tuple[float, float]:
        """The part of each picture's area that the other also shows."""
        first, second = (_area(_clipped(box)) for box in (self.box, _inverse(self.box)))
        return first, second


def sketch(pixels: np.ndarray) -> Image.Image:
    """The small grey copy that pictures are compared by."""
    image = Image.fromarray(pixels).convert("L")
    image.thumbnail((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.LANCZOS)
    return image


def align(first: Image.Image, second: Image.Image) -> Alignment:
    """The best way found to lay the second sketch over the first, allowing for resizing, cropping and flipping."""
    first, second = first.convert("F"), second.convert("F")
    best = _finish(first, second, _whole_on_whole(first, second))
    if best.agreement < SAME_PICTURE:
        best = max(best, _finish(first, second, _part_on_part(first, second)), key=lambda found: found.agreement)
    return best


def _area(box: Box) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def _clipped(box: Box) -> Box:
    return max(box[0], 0.0), max(box[1], 0.0), min(box[2], 1.0), min(box[3], 1.0)


def _inverse(box: Box) -> Box:
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    return -left / width, -top / height, (1 - left) / width, (1 - top) / height


def _flipped(image: Image.Image, found: Alignment) -> Image.Image:
    if found.mirrored:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM) if found.upside_down else image


def _resampled(image: Image.Image, size: tuple[int, int], box: Box = _WHOLE) -> np.ndarray:
    left, top, right, bottom = box
    region = (left * image.width, top * image.height, right * image.width, bottom * image.height)
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, region))


def _overlap(first: Image.Image, second: Image.Image, box: Box, side: int) -> np.ndarray | None:
    """What both show, at one size and no finer than either holds it. None where that is too little to judge."""
    if not _area(box):
        return None
    regions = [(first, _clipped(box)), (second, _clipped(_inverse(box)))]
    if max(_area(region) for _, region in regions) < _LEAST_OVERLAP:
        return None
    width = min(image.width * (region[2] - region[0]) for image, region in regions)
    height = min(image.height * (region[3] - region[1]) for image, region in regions)
    if min(width, height) < _LEAST_SIDE:
        return None
    scale = min(1, side / max(width, height))
    size = (max(8, round(width * scale)), max(8, round(height * scale)))
    return np.stack([_resampled(image, size, region) for image, region in regions])


def _detail(images: np.ndarray) -> np.ndarray:
    """Each picture less its local mean, with contrast evened out so that a few strong edges cannot decide."""
    detail = images - ndimage.uniform_filter(images, 5, axes=(1, 2))
    return detail / np.sqrt(ndimage.uniform_filter(detail * detail, 7, axes=(1, 2)) + (2 * _NOISE) ** 2)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-3))


def _agreement(pair: np.ndarray) -> float:
    first, second = _detail(pair)
    detailed_pixels = float(np.linalg.norm(first) * np.linalg.norm(second))
    return max(_correlation(first, second), 0.0) ** max(1.0, _AMPLE_DETAIL / (detailed_pixels + 1e-6))


def _whole_on_whole(first: Image.Image, second: Image.Image) -> Alignment:
    """The best flip of an uncropped copy, which may have been stretched."""
    fixed, moving = _detail(np.stack([_resampled(image, (_ROUGH_SIDE, _ROUGH_SIDE)) for image in (first, second)]))
    flips = (
        Alignment(_WHOLE, across < 0, down < 0, _correlation(fixed, moving[::down, ::across]))
        for across in (1, -1)
        for down in (1, -1)
    )
    return max(flips, key=lambda found: found.agreement)


@functools.cache
def _taper(length: int) -> np.ndarray:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return (np.sin(np.minimum(from_edge / 4, 1) * np.pi / 2) ** 2).astype(np.float32)


@functools.cache
def _passband() -> np.ndarray:
    frequency = np.hypot(fft.fftfreq(_CANVAS)[:, None], fft.rfftfreq(_CANVAS))
    return np.exp(-((frequency / 0.4) ** 2)).astype(np.float32)


def _ladder(image: Image.Image) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """The picture at each scale in the corner of a canvas, with faded edges; and its size there."""
    scales = _SCALES * _CANVAS / max(image.size)
    sizes = [(max(1, round(image.width * scale)), max(1, round(image.height * scale))) for scale in scales]
    # Without this, the outlines of two smooth pictures would match better than what they show.
    image = Image.fromarray(_detail(_resampled(image, sizes[0])[None])[0])
    canvases = np.zeros((len(sizes), _CANVAS, _CANVAS), np.float32)
    for canvas, (width, height) in zip(canvases, sizes, strict=True):
        canvas[:height, :width] = _resampled(image, (width, height)) * _taper(height)[:, None] * _taper(width)
    return canvases, sizes


def _phases(canvases: np.ndarray) -> np.ndarray:
    spectra = fft.rfft2(canvases)
    return spectra / (np.abs(spectra) + 1e-3)


def _part_on_part(first: Image.Image, second: Image.Image) -> Alignment:
    """The best rough placement where either picture, or each, may be cropped."""
    ladders = [_ladder(first), _ladder(second)]
    best, best_peak = Alignment(), -np.inf
    for second_is_larger in (False, True):
        (larger, ((width, height), *_)), (smaller, sizes) = ladders[::-1] if second_is_larger else ladders
        fixed = np.stack([larger[0], np.roll(larger[0, :, ::-1], width, axis=1)])
        peaks = fft.irfft2((_phases(fixed) * _passband())[:, None] * _phases(smaller).conj())
        if peaks.max() <= best_peak:
            continue
        best_peak = peaks.max()
        mirrored, rung, row, column = map(int, np.unravel_index(peaks.argmax(), peaks.shape))
        edges = []
        for shift, length, extent in zip((column, row), sizes[rung], (width, height), strict=True):
            # The correlation wraps round: take the shift that leaves the centres closest.
            start = shift - _CANVAS * round((shift + (length - extent) / 2) / _CANVAS)
            edges.append((start / extent, (start + length) / extent))
        (left, right), (top, bottom) = edges
        if second_is_larger:
            box = _inverse((left, top, right, bottom))
        else:
            box = (1 - right, top, 1 - left, bottom) if mirrored else (left, top, right, bottom)
        best = Alignment(box, bool(mirrored))
    return best


def _step(box: Box, pair: np.ndarray) -> Box:
    """One Lucas–Kanade step in shift and stretch along each axis."""
    fixed, moving = pair
    height, width = fixed.shape
    y, x = np.ogrid[-0.5 : 0.5 : height * 1j, -0.5 : 0.5 : width * 1j]
    down, across = np.gradient((fixed + moving) / 2, 1 / height, 1 / width)
    slopes = np.stack([across, across * x, down, down * y]).reshape(4, -1)
    moves = np.linalg.lstsq(slopes @ slopes.T, slopes @ (moving - fixed).ravel())[0].reshape(2, 2)
    region = _clipped(box)

    def moved(edge: int) -> float:
        axis = edge % 2
        start, end = region[axis], region[axis + 2]
        return float(box[edge] + moves[axis, 0] * (end - start) + moves[axis, 1] * (box[edge] - (start + end) / 2))

    return moved(0), moved(1), moved(2), moved(3)


def _finish(first: Image.Image, second: Image.Image, found: Alignment) -> Alignment:
    """Refine a promising placement, and measure the agreement there."""
    second, box = _flipped(second, found), found.box
    for side in (_ROUGH_SIDE, _ROUGH_SIDE, _ROUGH_SIDE, 2 * _ROUGH_SIDE, _FINE_SIDE):
        if (pair := _overlap(first, second, box, side)) is None:
            break
        pair = _detail(pair)
        if _correlation(*pair) < _WORTH_REFINING:
            break
        box = _step(box, pair)
    pair = _overlap(first, second, box, _FINE_SIDE)
    return Alignment() if pair is None else replace(found, box=box, agreement=_agreement(pair))
