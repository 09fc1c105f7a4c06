"""What the metrics are computed from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.suites.scm.checker import Checker
from reportgen.suites.scm.judging import repeated_rows, rules_kept
from reportgen.suites.scm.reading import Readings


@dataclass(frozen=True)
class Draw:
    """One set of images, as its family's checker read them."""

    readings: Readings
    checker: Checker
    limits: Mapping[str, float]
    training: Readings | None = None

    @property
    def n(self) -> int:
        return len(self.readings.names)

    @property
    def judged(self) -> int:
        return len(self.readings.positions)

    @property
    def left_out(self) -> int:
        return len(self.readings.problems)

    @cached_property
    def kept(self) -> dict[str, np.ndarray]:
        return rules_kept(self.readings, self.limits)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return self.checker.class_counts(self.readings.columns)

    @cached_property
    def repeated(self) -> list[str | None]:
        """For each judged image, the name of the training image that it repeats."""
        if not (training := self.training):
            return [None] * self.judged
        rows = repeated_rows(self.readings.signatures, training.signatures, self.checker.repeat_distance)
        return [training.names[training.positions[row]] if row >= 0 else None for row in rows]

    @property
    def repeats(self) -> int:
        return self.judged - self.repeated.count(None)
