"""What the page shows of people's judgments."""

from reportgen.core.results import Record
from reportgen.suites.images.votes.key import Ask


class Tally(Record):
    hits: int
    votes: int


class StudyEvidence(Record):
    ask: Ask
    metric: str
    raters: int
    votes: int
    trials: int
    """The pictures or pairs that got a vote."""
    matched_by: str = ""
    tallies: dict[str, Tally]
    """By candidate: how often its pictures were called real, or won."""
    reference: Tally | None = None
    wins: dict[str, dict[str, Tally]]
    """Of each candidate against each other."""
    by_rater: dict[str, list[float]]
    """For each candidate, what single raters made of it, in rising order."""


class VoteEvidence(Record):
    studies: list[StudyEvidence]
