"""What the page shows of whether samples show the class that was asked for."""

from pydantic import Field

from reportgen.core.decisions import ranked
from reportgen.core.intervals import wilson_interval
from reportgen.core.results import Record
from reportgen.core.store import SavedSection

IGNORES_LABELS = "ignores_labels"
"""The key of the built-in check."""
_BEST_SHOWN, _HELD_SHOWN = 3, 2
_FAR_BEHIND = 0.9


class Accuracy(Record):
    """Of a candidate's first draw, whatever the metrics are."""

    hits: int
    count: int
    class_count: int
    real: float
    """What held-out real images score."""

    @property
    def share(self) -> float:
        return self.hits / self.count

    def is_far_behind(self, other: "Accuracy") -> bool:
        """By over a tenth, beyond chance. Strong guidance is more accurate than real images, which is no merit."""
        enough = min(wilson_interval(other.hits, other.count)[0], self.real)
        return wilson_interval(self.hits, self.count)[1] < _FAR_BEHIND * enough


class WorstClass(Record):
    name: str
    hits: int
    count: int
    real_accuracy: float
    taken_for: str | None
    """Its commonest mistake."""


class Matrix(Record):
    """Of many classes, the worst, with those that they are mostly taken for."""

    asked: list[str]
    seen: list[str]
    shares: list[list[float]]
    """A row for each class asked for. What it lacks of 1 was seen as a class that is not listed, or was unreadable."""


class CandidateClasses(Record):
    """From the candidate's first draw."""

    index: int
    count: int
    class_count: int
    chance: float
    worst_by_luck: float
    worst: list[WorstClass]
    matrix: Matrix


class RealScores(Record):
    """What real images score that the probe has not seen."""

    class_count: int
    trained_on: int
    held_out: int
    scores: dict[str, float]
    """By metric key."""
    small_trained_on: int | None = None
    """The real images behind its `train_on_samples`."""
    per_class: int | None = None
    """The usual number of a class's images behind its `class_fid`."""


class ClassEvidence(Record):
    real: RealScores | None = None
    candidates: dict[str, CandidateClasses] = Field(default_factory=dict)
    accuracies: dict[str, Accuracy] = Field(default_factory=dict)
    unjudged: dict[str, str] = Field(default_factory=dict)
    """Why, for each candidate whose labels are not the reference's."""

    def featured(self, saved: SavedSection) -> list[str]:
        """Those that the page shows. Of many, the best by gates and then by rank, and some that ignore their labels."""
        section = saved.section
        if len(self.candidates) <= _BEST_SHOWN + _HELD_SHOWN:
            return list(self.candidates)
        order = [found.candidate for found in ranked(saved.results, section, section.rank_by, self.candidates)]
        missing = {v.candidate for v in saved.results.verdicts if v.section == section.name and v.status != "pass"}
        names = sorted(dict.fromkeys([*order, *self.candidates]), key=lambda name: name in missing)
        held = {hold.candidate for hold in section.holds if hold.check == IGNORES_LABELS}
        best = [name for name in names if name not in held][:_BEST_SHOWN]
        return best + [name for name in names if name in held][:_HELD_SHOWN]
