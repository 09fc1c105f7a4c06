"""Reading the targets, and the map between their pixels and the space in which the descent runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from reportgen.core.errors import InputError
from reportgen.core.hashing import array_digest
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.networks.preprocessing import IMAGENET_MEAN, IMAGENET_STD
from reportgen.suites.recorder import Recorder
from reportgen.suites.synthesis.settings import DEFAULT_SIDE, MIN_SIDE, Settings

MAX_TARGETS = 1000
DIGIT_SIDE = 28
_GREY_TOLERANCE = 8  # JPEG leaves a little colour in a grey picture.
_MEAN, _STD = (np.array(values, np.float32).reshape(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD))


def is_grey(pixels: np.ndarray) -> bool:
    return bool(np.ptp(pixels, axis=2).max() <= _GREY_TOLERANCE)


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    pixels: np.ndarray
    """uint8, height × width × 3."""
    inverted: bool
    candidate: int = 0

    @property
    def _normalised(self) -> np.ndarray:
        return (self.pixels.transpose(2, 0, 1) / np.float32(255) - _MEAN) / _STD

    @property
    def values(self) -> np.ndarray:
        """What the networks see: 3 × height × width, ImageNet-normalised and perhaps inverted."""
        normalised = self._normalised
        return normalised.max() - normalised if self.inverted else normalised

    @cached_property
    def to_pixels(self) -> np.ndarray:
        """The scale and the offset that turn such values back into pixels from 0 to 1."""
        return np.stack([-_STD, _MEAN + _STD * self._normalised.max()] if self.inverted else [_STD, _MEAN])

    def picture_of(self, values: np.ndarray) -> np.ndarray:
        """Any values as an 8-bit picture in the target's own tones."""
        scale, offset = self.to_pixels
        return np.rint(np.nan_to_num(values * scale + offset).clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0)

    def noise(self, seed: int, start: int) -> np.ndarray:
        """Standard normal noise that no other target, and no file name or order, has a say in."""
        generator = np.random.default_rng([seed, start, int(array_digest(self.pixels)[:8], 16)])
        return generator.standard_normal((3, *self.pixels.shape[:2]), np.float32)


def open_targets(source: Source) -> ImageSet:
    """As `open_images`, but an array that can only be a single picture is taken as one."""
    if source.array is not None:
        shape = source.array.shape
        if len(shape) == 2 or (len(shape) == 3 and (shape[0] == 3 or shape[2] in (1, 3, 4))):
            source = Source(source.label, array=source.array[None], reading=source.reading)
    return open_images(source)


def _resized(pixels: np.ndarray, size: int | None) -> np.ndarray:
    height, width = pixels.shape[:2]
    scale = (size or min(max(height, width), DEFAULT_SIDE)) / max(height, width)
    new_size = round(width * scale), round(height * scale)
    if min(new_size) < MIN_SIDE:
        raise UnreadableError(f"at {new_size[0]}×{new_size[1]} pixels it is under the least side of {MIN_SIDE}")
    return np.asarray(Image.fromarray(pixels).resize(new_size, Image.Resampling.LANCZOS))


def read_targets(settings: Settings, recorder: Recorder) -> tuple[list[Target], list[int]]:
    """Every readable target, and how many of each candidate's are not."""
    sets = [
        (index, open_targets(source))
        for index, candidate in enumerate(settings.candidates)
        for source in candidate.path
    ]
    too_many = InputError(f"there are more targets than the limit of {MAX_TARGETS:,} in one section")
    if sum(images.count or 0 for _, images in sets) > MAX_TARGETS:
        raise too_many
    targets: list[Target] = []
    unreadable, first_problem, resized = [0] * len(settings.candidates), "", 0
    for index, images in sets:
        owner = settings.candidates[index].name
        for sample in images:
            if len(targets) == MAX_TARGETS:
                raise too_many
            try:
                original = sample.read().rgb
                pixels = _resized(original, settings.size)
            except UnreadableError as error:
                recorder.problem(owner, sample.name, str(error))
                unreadable[index] += 1
                place = images.label if images.label.endswith(sample.name) else f"{sample.name} in {images.label}"
                first_problem = first_problem or f"{place}: {error}"
                continue
            resized += pixels.shape != original.shape
            is_digit = pixels.shape[:2] == (DIGIT_SIDE, DIGIT_SIDE) and is_grey(pixels)
            is_alone = images.count == 1 and len(settings.candidates[index].path) == 1
            name = owner if is_alone else sample.name if len(sets) == 1 else f"{owner}/{sample.name}"
            targets.append(Target(name, pixels, is_digit if settings.invert is None else settings.invert, index))
    if not targets:
        raise InputError(f"no target can be used; {first_problem}")
    if resized and not settings.size:
        recorder.caution(
            f"Targets shrunk to {DEFAULT_SIDE} pixels on the longer side: {resized:,}. Set `size` to choose."
        )
    return targets, unreadable
