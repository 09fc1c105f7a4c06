"""Reading a set that arrives a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.metadata_files import class_of, prompt_text
from reportgen.inputs.pixel_ranges import range_text
from reportgen.inputs.python_objects import as_array
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import Source
from reportgen.inputs.together import check_ranges_agree


def _one_each(values: Any, count: int, name: str) -> list[Any]:
    if values is None:
        return [None] * count
    listed = list(values) if isinstance(values, list | tuple) else np.atleast_1d(as_array(values)).tolist()
    if len(listed) != count or any(np.ndim(value) for value in listed):
        raise InputError(f"the batch has {count} pictures, so give {count} single {name}")
    return listed


class BatchReader:
    """Unless it is stated, the first batch settles the pixel range, and later ones must keep within it."""

    def __init__(self, reading: Reading, real_sets: Sequence[ImageSet]) -> None:
        names = next((images.reading.class_names for images in real_sets if images.reading.class_names), {})
        self._reading = replace(reading, class_names=reading.class_names or names)
        self._real_sets = real_sets
        self._first: ImageSet | None = None
        self._found_range: tuple[float, float] | None = None

    def _open(self, batch: Any) -> ImageSet:
        try:
            source = Source.of(batch)
        except ValueError as error:
            raise InputError(f"the batch: {error}") from error
        source.label, source.reading = "the batch", self._reading
        if self._found_range and source.array is not None and source.array.dtype != np.uint8:
            low, high = self._found_range
            slack = (high - low) * 1e-3
            if np.any(source.array < low - slack) or np.any(source.array > high + slack):
                raise InputError(
                    f"this batch leaves the range of the first, {range_text(self._found_range)}; give pixel_range"
                )
            source.reading = replace(self._reading, stated_range=self._found_range)
        return open_images(source)

    def samples(self, batch: Any, labels: Any, prompts: Any) -> Iterator[Sample]:
        images = self._open(batch)
        check_ranges_agree([*self._real_sets, images])
        self._found_range = self._found_range or next(iter(images.reading.found_ranges.values()), None)
        self._first = self._first or replace(images, stream=().__iter__)
        columns = _one_each(labels, images.count, "labels"), _one_each(prompts, images.count, "prompts")
        for sample, label, prompt in zip(images, *columns, strict=True):
            yield replace(
                sample,
                label=sample.label if label is None else class_of(label, self._reading.class_names),
                prompt=prompt_text(prompt) if prompt else sample.prompt,
            )

    def described(self, label: str, count: int) -> ImageSet:
        """An empty set that says how the batches were read."""
        first = self._first or ImageSet(label, ().__iter__, count)
        return replace(first, label=label, count=count, origin="an Evaluator")
