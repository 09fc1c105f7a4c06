"""The choices that turn a set's stored values into the pictures that are measured."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from reportgen.inputs.pixel_ranges import SIXTEEN_BITS, Range, kind_of


@dataclass(frozen=True)
class Reading:
    stated_range: Range | None = None
    class_names: Mapping[str, str] = field(default_factory=dict)
    """By the label that each replaces."""
    raw: bool = False
    """The encoder takes the stored values, and pictures are made only to be shown."""
    size: tuple[int, int] | None = None
    """The width and height to which each picture is resized and centre-cropped."""
    found_ranges: Mapping[str, Range] = field(default_factory=dict)
    """What the whole set's values fill, by their kind."""
    is_alone: bool = False
    """The file belongs to no set, and its 16 bits are read as a viewer shows them."""

    def range_for(self, dtype: np.dtype) -> Range | None:
        if self.is_alone and dtype.str[1:] == "u2":
            return SIXTEEN_BITS
        return self.stated_range or self.found_ranges.get(kind_of(dtype) or "")


PLAIN = Reading()
ALONE = Reading(is_alone=True)
