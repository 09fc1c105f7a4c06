"""What the page shows of how well samples follow their prompts."""

from pydantic import Field

from reportgen.core.results import Record

Interval = tuple[float, float]


class Example(Record):
    prompt: str
    scores: list[float]
    """The mean over the prompt's pictures: of one candidate, or of the two that stand side by side."""
    is_cut: bool


class CandidatePrompts(Record):
    """From the candidate's first draw."""

    index: int
    score: float
    interval: Interval | None
    mismatched: float | None
    """Its score with the set's other prompts."""
    pictures: int
    prompts: int
    cut: int
    worst: list[Example]


class WinRate(Record):
    """The leader's, against one rival."""

    won: int
    tied: int
    prompts: int
    rate: float
    interval: Interval


class SideBySide(Record):
    rival: str
    examples: list[Example]
    """From the leader's largest lead to its smallest."""
    edges: list[float]
    counts: list[int]
    """A histogram of the lead on each prompt that is not tied."""


class PromptEvidence(Record):
    encoder: str
    text_length: int
    count: int
    """Of the candidates that have prompts."""
    candidates: dict[str, CandidatePrompts]
    """The best and the worst of them, best first."""
    leader: str | None = None
    win_rates: dict[str, WinRate] = Field(default_factory=dict)
    side_by_side: SideBySide | None = None
