"""What the page shows of how well samples rebuild their reference pictures."""

from pydantic import Field

from reportgen.core.results import Record

GAIN = 4
"""Differences are shown this many times as strong."""


class WorstPair(Record):
    sample: str
    reference: str
    scores: dict[str, float]
    """By metric key, where the pair has one."""
    mean_difference: float
    """The sample less the reference picture, in levels of 255: a shift in brightness."""
    largest_difference: int


class Reconstructions(Record):
    """From the candidate's first draw."""

    index: int
    """In the names of its files."""
    rule: str
    count: int
    metrics: list[str]
    """The first chose the worst pairs."""
    quantiles: list[float]
    """Of the first metric: at 5%, 50% and 95%."""
    worst: list[WorstPair]


class PairEvidence(Record):
    candidates: dict[str, Reconstructions] = Field(default_factory=dict)
    gain: int = GAIN
