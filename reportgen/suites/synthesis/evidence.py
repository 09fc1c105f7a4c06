"""What the page needs beyond the measurements, and what it concludes from them."""

from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from pydantic import Field

from reportgen.core.names import short_names
from reportgen.core.results import Record
from reportgen.core.store import SavedSection

METHODS_IN_MOTION = 6
PIXELS_IN_VIEW = 6 * 256 * 256
"""As much noise as a page may load at once."""
LARGEST_SIDE = 512
_CONVINCED_ABOVE, _UNLIKE_BELOW, _FAITHFUL_FROM = 0.5, 0.3, 0.8


class NamedMethod(Record):
    name: str
    network: str
    is_smoothed: bool = False


class HeldOutTest(Record):
    errors: int
    tested: int
    positives: int

    @property
    def error_rate(self) -> float:
        return self.errors / self.tested

    @property
    def majority_error_rate(self) -> float:
        """Of always giving the commoner answer."""
        return min(self.positives, self.tested - self.positives) / self.tested


class ShownRun(Record):
    target: str
    draw: int
    width: int = 0
    height: int = 0
    zoom: int = 0
    """How many times its pictures are enlarged. 0 where an earlier version scaled them to fit."""
    is_cut: bool = False
    ssim: list[float | None] = Field(default_factory=list)
    """Of this very run, by method."""

    @property
    def results_in_view(self) -> int:
        """How many fit beside the target. Those of further methods are folded away."""
        return max(1, PIXELS_IN_VIEW // max(1, min(self.width, LARGEST_SIDE) * min(self.height, LARGEST_SIDE)) - 1)


class Evidence(Record):
    yardstick: str
    """The reported feature loss, in words."""
    descent: str
    """The first method's optimizer, in words."""
    methods: list[NamedMethod]
    inverted: int
    eights: int
    training_digits: int
    trained: dict[str, HeldOutTest]
    """By the key of a classifier's metric, or `siamese`."""
    targets: int
    draws: int
    shown: list[ShownRun]

    @property
    def is_comparison(self) -> bool:
        return len(self.methods) > 1

    @property
    def runs_per_method(self) -> int:
        return self.targets * self.draws

    @property
    def shows_every_run(self) -> bool:
        return len(self.shown) == self.runs_per_method

    @property
    def methods_in_motion(self) -> list[NamedMethod]:
        return self.methods[:METHODS_IN_MOTION] if self.shown and self.shown[0].zoom else self.methods

    @property
    def all_inverted(self) -> bool:
        return self.inverted == self.targets

    @property
    def has_classifiers(self) -> bool:
        return "target_probability" in self.trained

    @property
    def compares_pixels(self) -> bool:
        return self.methods[0].network == "pixel"


@dataclass(frozen=True)
class Findings:
    fooling: list[str]
    """The first candidate's rows of a comparison that convince the classifier with pictures unlike the target."""
    mean_ssim: dict[str, float]
    """By method, over the candidates."""
    short_names: dict[str, str]

    @property
    def by_likeness(self) -> dict[str, list[str]]:
        """The methods, best first, grouped by what their SSIM says of their results."""
        ranked = sorted(self.mean_ssim, key=lambda name: -self.mean_ssim[name])
        return {
            likeness: list(names) for likeness, names in groupby(ranked, lambda name: _likeness(self.mean_ssim[name]))
        }


def _mean_ssim(saved: SavedSection[Evidence]) -> dict[str, float]:
    methods, means = saved.evidence.methods, {}
    for index, method in enumerate(methods):
        values = [saved.value(row.name, "ssim") for row in saved.section.candidates[index :: len(methods)]]
        if known := [value for value in values if value is not None]:
            means[method.name] = fmean(known)
    return means


def _likeness(ssim: float) -> str:
    return "close" if ssim >= _FAITHFUL_FROM else "rough" if ssim >= _UNLIKE_BELOW else "unlike"


def findings(saved: SavedSection[Evidence]) -> Findings:
    def fools_classifier(row: str) -> bool:
        probability, ssim = saved.value(row, "target_probability"), saved.value(row, "ssim")
        return probability is not None and ssim is not None and probability > _CONVINCED_ABOVE and ssim < _UNLIKE_BELOW

    rows = [candidate.name for candidate in saved.section.candidates[: len(saved.evidence.methods)]]
    return Findings(
        fooling=[row for row in rows if saved.evidence.is_comparison and fools_classifier(row)],
        mean_ssim=_mean_ssim(saved),
        short_names=short_names([method.name for method in saved.evidence.methods]),
    )
