"""What the coverage page needs beyond the measurements."""

from pydantic import Field

from reportgen.core.results import Record


class Tally(Record):
    """Counts of points, summed over a candidate's draws."""

    accepted: int
    distinct: int
    n: int
    modes: float
    """The mean over the draws."""
    flagged: list[int]
    """How many lie near a training point, at each threshold."""
    misses: list[str] | None
    """The metrics whose gate in the contract it misses. None where a draw is empty."""
    copies: int | None = Field(None, exclude_if=lambda copies: copies is None)
    """None without a training set."""

    def share(self, count: int) -> float:
        return count / self.n

    @property
    def flag_changes(self) -> list[int]:
        """From the first threshold to each."""
        return [count - self.flagged[0] for count in self.flagged]


class CandidateEvidence(Record):
    name: str
    draws: int
    counts: list[int]
    """The accepted points at each centre. Empty where the centres are too many to list."""
    whole: Tally
    prefixes: list[Tally]
    """For the first points of each draw, at each count in `Evidence.prefixes`."""


class Evidence(Record):
    references: dict[str, int]
    """The sizes of `training` and `development`, where they are given."""
    candidates: list[CandidateEvidence]
    held_out: Tally | None
    """The development set, judged against the training set."""
    modes: int
    dimension: int
    centers: list[str]
    """Like `shares`, empty where they are too many to list."""
    shares: list[float]
    radius: float
    accept: float
    tolerance: float
    near: list[float]
    prefixes: list[int]
    contract: str | None

    @property
    def numbers(self) -> dict[str, int]:
        """By name, a candidate's place in `candidates`, which its saved arrays are named after."""
        return {candidate.name: number for number, candidate in enumerate(self.candidates)}

    @property
    def has_training(self) -> bool:
        return "training" in self.references

    @property
    def compares_thresholds(self) -> bool:
        return self.has_training and len(self.near) > 1
