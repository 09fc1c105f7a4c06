"""What the plan says about any suite that reads image sets."""

from typing import Any, Self

from pydantic import model_validator

from reportgen.inputs.pixel_ranges import StatedRange
from reportgen.inputs.reading import Reading
from reportgen.inputs.sources import Source
from reportgen.suites.settings import SuiteSettings


class PictureSettings(SuiteSettings):
    pixel_range: StatedRange | None = None
    """Black and white in every set that is not 8-bit, such as `[-1, 1]`. Values beyond are clipped."""

    @property
    def reading(self) -> Reading:
        return Reading(self.pixel_range)

    def image_sets(self) -> list[Source]:
        return [*self.real_sets(), *(source for candidate in self.candidates for source in candidate.path)]

    def privacy_keys(self) -> Any:
        return self.pixel_range

    @model_validator(mode="after")
    def _read_alike(self) -> Self:
        for source in self.image_sets():
            source.reading = self.reading
        return self
