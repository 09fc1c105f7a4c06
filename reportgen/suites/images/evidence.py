"""What an images page shows beyond the measurements."""

from pydantic import Field

from reportgen.core.results import Record
from reportgen.suites.images.classes.evidence import ClassEvidence
from reportgen.suites.images.paired.evidence import PairEvidence
from reportgen.suites.images.prompts.evidence import PromptEvidence
from reportgen.suites.images.votes.evidence import VoteEvidence

Values = dict[str, int | float]
"""By metric key, with `n` and `kid_error` beside them."""


class Curve(Record):
    n: list[int]
    fid: list[float]


class ClosestPair(Record):
    sample: str
    training: str
    ratio: float
    flagged: bool | None


class CandidateEvidence(Record):
    """From the candidate's first draw."""

    index: int
    """In the names of its files."""
    curve: Curve | None = None
    like_for_like: Values | None = None
    """Only in reports of schema 1."""
    withheld: int = 0
    pairs: list[ClosestPair] = Field(default_factory=list)


class Control(Record):
    values: Values
    fools: list[str]
    """The metrics on which it does about as well as real images."""


class Baseline(Record):
    """One part of the reference as a perfect generator, against the rest."""

    n: int
    target_n: int
    curve: Curve
    reference_n: int
    """The real images that the controls are measured against."""
    real: Values
    controls: dict[str, Control]


class ClassCoverage(Record):
    name: str
    coverage: dict[str, float]


class Classes(Record):
    count: int
    shown: list[ClassCoverage]
    """The least covered first."""


class Region(Record):
    number: int
    size: int
    typical: str
    mostly: str | None
    coverage: dict[str, float]


class Copies(Record):
    expected_rate: float | None
    training_n: int


class Evidence(Record):
    encoder: str
    candidates: dict[str, CandidateEvidence] = Field(default_factory=dict)
    baseline: Baseline | None = None
    classes: Classes | None = None
    regions: list[Region] | None = None
    has_pictures: bool = False
    copies: Copies | None = None
    conditioning: ClassEvidence | None = None
    prompts: PromptEvidence | None = None
    paired: PairEvidence | None = None
    votes: VoteEvidence | None = None
