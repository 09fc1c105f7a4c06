"""Reading a set that arrives a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.metadata_files import class_of, prompt_text
from reportgen.inputs.picture_files import deep_values
from reportgen.inputs.pixel_ranges import SIXTEEN_BITS, Range, UnclearRangeError, kind_of, range_text, ranges_of
from reportgen.inputs.python_objects import as_array
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import EIGHT_BITS, ImageSet, Sample
from reportgen.inputs.sources import Source
from reportgen.inputs.together import check_ranges_agree

_ENOUGH_PICTURES = 64
"""A few bright pictures from -1 to 1 can look like 0 to 1."""
_MOST_HELD_BYTES = 1 << 28
_ADVICE = "give the Evaluator a pixel_range, such as (-1, 1)"


def _one_each(values: Any, count: int, name: str) -> list[Any]:
    if values is None:
        return [None] * count
    listed = values if isinstance(values, list | tuple) else np.atleast_1d(as_array(values))
    arrays = [as_array(value) for value in listed]
    if len(arrays) != count or any(array.size != 1 for array in arrays):
        raise InputError(f"the batch has {count} pictures, so give {count} single {name}")
    return [array.item() for array in arrays]


def _extremes(arrays: Iterable[np.ndarray]) -> list[np.ndarray]:
    """For each type that is not 8-bit, its least and greatest finite value. They tell the range as all values would."""
    found: dict[np.dtype, list[Any]] = {}
    for array in (array for array in arrays if kind_of(array.dtype) and array.size):
        ends = [array.min(), array.max()]
        if not all(map(math.isfinite, ends)):
            finite = array[np.isfinite(array)]
            ends = [finite.min(), finite.max()] if finite.size else []
        found.setdefault(array.dtype, []).extend(ends)
    return [np.array([min(ends), max(ends)] if ends else [], dtype) for dtype, ends in found.items()]


def _deep_values(samples: Sequence[Sample], depths: Sequence[str]) -> Iterable[np.ndarray]:
    """Only files are worth handing to threads."""
    arrays = [sample.data for sample in samples if isinstance(sample.data, np.ndarray)]
    files = [(sample.name, sample.data, None, None) for sample in samples if not isinstance(sample.data, np.ndarray)]
    return chain(arrays, deep_values(files, depths))


def _can_become_clear(extremes: Sequence[np.ndarray]) -> bool:
    """False where the values overshoot every range that needs no stating."""
    for known in ((0, 1), (-1, 1), (0, 255), SIXTEEN_BITS):
        with suppress(UnclearRangeError):
            ranges_of(np.append(ends, known).astype(float if ends.dtype.kind == "f" else int) for ends in extremes)
            return True
    return False


def _contradicted_range(images: ImageSet) -> Range | None:
    """The range that a set's first values clearly fill, where another is stated for it."""
    stated = images.reading.stated_range
    if not stated or {*images.depths} == {EIGHT_BITS}:
        return None
    with suppress(UnclearRangeError):
        found = ranges_of(_extremes(_deep_values(list(islice(images, _ENOUGH_PICTURES)), images.depths)))
        return next((own for own in found.values() if own != stated), None)
    return None


def range_cautions(real_sets: Iterable[ImageSet]) -> Iterator[str]:
    """A loader's pictures run from 0 to 1, where a model's often run from -1 to 1."""
    for images in real_sets:
        if found := _contradicted_range(images):
            yield (
                f"{images.label} seems to run from {range_text(found)}, but pixel_range applies to it too; "
                "scale it like the samples, or give it as uint8"
            )


class BatchReader:
    """Unless the pixel range is stated, the first pictures are held back until they show it, as a whole set would."""

    def __init__(self, reading: Reading, real_sets: Sequence[ImageSet]) -> None:
        names = next((images.reading.class_names for images in real_sets if images.reading.class_names), {})
        self._reading = replace(reading, class_names=reading.class_names or names)
        self._real_sets = real_sets
        self._first: ImageSet | None = None
        self._grey_shape: tuple[int, ...] | None = None
        self._held: list[Sample] = []
        self._held_bytes = 0
        self.extremes: list[np.ndarray] = []
        self.found_ranges: dict[str, Range] = {}

    def _open(self, batch: Any) -> ImageSet:
        try:
            source = Source.of(batch)
        except ValueError as error:
            raise InputError(f"the batch: {error}") from error
        shape = source.array.shape if source.array is not None and not self._reading.raw else ()
        if source.array is not None and shape[1:] == self._grey_shape:
            source.array = source.array[..., None]  # Or a last batch of three could be one colour picture.
        # With a range stated, opening does not judge it by this batch alone.
        source.label, source.reading = "the batch", replace(self._reading, stated_range=(0, 1))
        images = open_images(source)
        self._grey_shape = shape[1:] if len(shape) == 3 else self._grey_shape
        self._first = self._first or replace(images, stream=().__iter__)
        return images

    def read(self, batch: Any, labels: Any, prompts: Any) -> list[Sample]:
        """The samples that can be encoded now. A batch that is refused leaves no trace."""
        images = self._open(batch)
        columns = _one_each(labels, images.count, "labels"), _one_each(prompts, images.count, "prompts")
        samples = [
            replace(
                sample,
                label=sample.label if label is None else class_of(label, self._reading.class_names),
                prompt=prompt_text(prompt) if prompt else sample.prompt,
            )
            for sample, label, prompt in zip(images, *columns, strict=True)
        ]
        if not (self._reading.stated_range or self._reading.raw):
            extremes = _extremes(chain(self.extremes, _deep_values(samples, images.depths)))
            if self._must_wait(extremes, len(self._held) + len(samples)):
                self._hold(samples)
                self.extremes = extremes
                return []
            self.settle(extremes)
        return self.release(samples)

    def _must_wait(self, extremes: Sequence[np.ndarray], count: int) -> bool:
        if self.found_ranges or not extremes or self._held_bytes > _MOST_HELD_BYTES:
            return False
        try:
            ranges_of(extremes)
        except UnclearRangeError:
            return _can_become_clear(extremes)
        return count < _ENOUGH_PICTURES

    def _hold(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            is_array = isinstance(sample.data, np.ndarray)
            # A copy, since the caller may use the batch's memory again.
            self._held.append(replace(sample, data=np.array(sample.data)) if is_array else sample)
            self._held_bytes += np.asarray(sample.data).nbytes

    def settle(self, extremes: Iterable[np.ndarray], earlier: Iterable[dict[str, Range]] = ()) -> None:
        """Fix the range that these values show. It must be the one that pictures were read with, here or `earlier`."""
        extremes = _extremes(extremes)
        try:
            found = ranges_of(extremes)
        except UnclearRangeError as error:
            raise InputError(f"the samples: {str(error).partition(';')[0]}; {_ADVICE}") from error
        for kind, used in (item for ranges in (self.found_ranges, *earlier) for item in ranges.items()):
            if found[kind] != used:
                raise InputError(f"these samples leave the range of earlier ones, {range_text(used)}; {_ADVICE}")
        samples = ImageSet("the samples", ().__iter__, 0, reading=Reading(found_ranges=found))
        check_ranges_agree([*self._real_sets, samples])
        self.extremes, self.found_ranges = extremes, found

    def release(self, samples: Iterable[Sample] = ()) -> list[Sample]:
        """Those that were held back, and then these, to be read with the settled range."""
        reading = replace(self._reading, found_ranges=self.found_ranges)
        released = [replace(sample, reading=reading) for sample in (*self._held, *samples)]
        self._held, self._held_bytes = [], 0
        return released

    def reset(self) -> None:
        """Drop what is held back. A range that is settled stays."""
        self.release()
        self.extremes = self.extremes if self.found_ranges else []

    def described(self, label: str, count: int) -> ImageSet:
        """An empty set that says how the batches were read."""
        first = self._first or ImageSet(label, ().__iter__, count)
        reading = replace(self._reading, found_ranges=self.found_ranges)
        return replace(first, label=label, count=count, origin="an Evaluator", reading=reading)
