"""What the page needs beyond the measurements, and what it concludes from them."""

from dataclasses import dataclass

from reportgen.core.results import Record
from reportgen.core.store import SavedSection

_CONVINCED_ABOVE, _UNLIKE_BELOW = 0.5, 0.3


class NamedMethod(Record):
    name: str
    network: str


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
    """About the rows of the first candidate."""

    first: str
    loss_left: float | None
    """The first row's feature loss, as a share of that of the noise."""
    rms_error: float | None
    """What the first row's PSNR stands for, in levels out of 255."""
    classified: list[str]
    """The rows that have a probability of being an 8."""
    fooling: list[str]
    """Those of a comparison that convince the classifier with pictures unlike the target."""


def findings(saved: SavedSection[Evidence]) -> Findings:
    def fools_classifier(row: str) -> bool:
        probability, ssim = saved.value(row, "target_probability"), saved.value(row, "ssim")
        return probability is not None and ssim is not None and probability > _CONVINCED_ABOVE and ssim < _UNLIKE_BELOW

    rows = [candidate.name for candidate in saved.section.candidates[: len(saved.evidence.methods)]]
    before, after, psnr = (saved.value(rows[0], key) for key in ("initial_loss", "loss", "psnr"))
    return Findings(
        first=rows[0],
        loss_left=after / before if before and after is not None else None,
        rms_error=None if psnr is None else 255 * 10 ** (-psnr / 20),
        classified=[row for row in rows if saved.value(row, "target_probability") is not None],
        fooling=[row for row in rows if saved.evidence.is_comparison and fools_classifier(row)],
    )
