"""What the page needs beyond the measurements, and what it concludes from them."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from reportgen.core.results import Record
from reportgen.core.store import SavedSection
from reportgen.suites.scm.kinds import Kind

Rates = dict[str, tuple[float, float, float]]
"""For `valid` and each rule, the share of images that keep it and the ends of its interval."""
PatternSource = Literal["given", "learnt", "built-in"]
_STEADY_FID_FROM = 1000


class Tally(Record):
    """A count that the rules fix for every image."""

    label: str
    legal: list[int]

    @property
    def legal_in_words(self) -> str:
        *others, last = map(str, self.legal)
        return f"{', '.join(others)} or {last}" if others else last


class Ensemble(Record):
    """A set as a whole, over all its draws. The means are None where no image could be judged."""

    judged: int
    shares: list[float] | None = None
    tally: list[tuple[int, int]]
    """Each value of the tally, with the number of images that have it."""
    tally_mean: float | None = None
    tally_legal: float | None = None


class ReferenceSet(Ensemble):
    n: int
    rates: Rates


class FaultRow(Record):
    where: str
    found: str
    required: str


class WorstImage(Record):
    file: str
    name: str
    rule: str
    score: float
    """A number of mistakes, or a multiple of the rule's tolerance."""
    tally: int
    faults: list[FaultRow] = Field(default_factory=list)
    """The first few against that rule."""
    fault_count: int = 0


class CandidateSet(Ensemble):
    name: str
    draws: int
    rates: Rates | None
    """None for several draws, whose mean has an interval of another kind."""
    worst: list[WorstImage]


class FidSubset(Record):
    encoder: str
    n: int
    baseline: float | None
    """The FID of other images of the reference."""

    @property
    def is_noisy(self) -> bool:
        return self.n < _STEADY_FID_FROM


class Evidence(Record):
    kind: Kind
    rules: list[str]
    patterns: PatternSource | None
    widened: dict[str, float]
    false_alarm: float
    classes: list[str]
    expected: list[float]
    tally: Tally
    reference: ReferenceSet | None
    sets: list[CandidateSet]
    fid: FidSubset | None

    @property
    def rate_keys(self) -> list[str]:
        return ["valid", *self.rules]

    @property
    def numbers(self) -> dict[str, int]:
        """By name, a set's place in `sets`, which its files are named after."""
        return {found.name: number for number, found in enumerate(self.sets)}

    @property
    def judged_sets(self) -> list[CandidateSet]:
        return [found for found in self.sets if found.judged]

    @property
    def has_several_draws(self) -> bool:
        return any(found.draws > 1 for found in self.sets)


@dataclass(frozen=True)
class Findings:
    broken: dict[str, list[tuple[str, float]]]
    """By set, the rules that it breaks and the share of its images that do, the commonest first."""
    has_real_fid: bool
    """Whether the table of FID shows what real images score."""


def _broken_rules(saved: SavedSection[Evidence], name: str) -> list[tuple[str, float]]:
    rates = ((rule, saved.value(name, rule)) for rule in saved.evidence.rules)
    return sorted(
        ((rule, 1 - rate) for rule, rate in rates if rate is not None and rate < 1), key=lambda item: -item[1]
    )


def findings(saved: SavedSection[Evidence]) -> Findings:
    evidence = saved.evidence
    real = [saved.value(candidate.name, "fid") for candidate in saved.section.candidates if candidate.origin == "real"]
    return Findings(
        broken={found.name: _broken_rules(saved, found.name) for found in evidence.sets},
        has_real_fid=any(fid is not None for fid in (*real, evidence.fid and evidence.fid.baseline)),
    )
