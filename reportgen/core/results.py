"""The types of `results.json`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from reportgen.core.gates import Gate

if TYPE_CHECKING:
    import pandas

SCHEMA = 2
"""Schema 2 only adds fields to schema 1, with defaults that leave its verdicts as they were."""
TIMINGS = {"seconds"}
"""The metrics that differ between two runs of the same plan."""
EXPLORER_CAP, EXPLORER_ROWS, EXPLORER_BYTES = 1000, 40_000, 64_000_000
"""The most samples that the explorer draws of a candidate, and of a section; and a section's budget."""
SITE_BYTES = 512_000_000


def explorer_bytes(sections: int) -> int:
    """Each section's budget, so that a site of many sections still fits on a host such as GitHub Pages."""
    return min(EXPLORER_BYTES, SITE_BYTES // sections)


ColumnKind = Literal["number", "flag", "text"]
Question = Literal["fidelity", "diversity", "memorization", "utility", "provenance"]
QUESTIONS: tuple[Question, ...] = get_args(Question)
Origin = Literal["generated", "real", "constructed", "unstated"]
MODEL_ORIGINS: tuple[Origin, ...] = ("generated", "unstated")
Status = Literal["pass", "fail", "inconclusive", "review", "unmeasured"]
# A report may come from a stranger, and these become file names.
Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
SavedPath = Annotated[str, Field(pattern=r"^(data|tables)/[a-z0-9_-]+/[\w-][\w.-]*$")]


class Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def __contains__(self, key: str) -> bool:
        """Users' templates ask this of evidence, as of a mapping."""
        return getattr(self, key, None) is not None


class Check(Record):
    """The limit on a share, past which a candidate is held at `review` with or without a gate."""

    above: float
    finding: str
    """Completes "7 of its 50 samples ..."."""


class About(Record):
    """What a metric key means. Saved with the results, so that a report explains itself."""

    label: str
    question: Question
    kind: Literal["share", "count", "number"]
    better: Literal["higher", "lower"] | None
    """None where neither direction is better."""
    meaning: str
    blind_spot: str
    formula: str = ""
    """LaTeX."""
    source: str = ""
    """The paper that defines it."""
    bounds: tuple[float | None, float | None] | None = None
    """The least and the greatest value that a number can take, where there is one."""
    ideal: float | None = None
    """The best value, where going past it is no better."""
    check: Check | None = None
    """A metric with a check is always measured, and answers none of the five questions."""
    version: str = ""
    """Changes whenever the computation does. Values of different versions do not compare."""
    headline: bool = False
    """Shown on the decision brief."""

    def merit(self, value: float) -> float:
        """The higher, the better. Values that differ only by rounding have the same merit."""
        value = float(f"{value:.10g}")
        if self.ideal is not None:
            return -abs(value - self.ideal)
        return -value if self.better == "lower" else value

    def clamp(self, value: float) -> float:
        """The nearest value that the metric can take."""
        least, most = self.bounds or {"share": (0, 1), "count": (0, None), "number": (None, None)}[self.kind]
        return min(max(value, -math.inf if least is None else least), math.inf if most is None else most)


class Measurement(Record):
    suite: str
    section: str
    candidate: str
    metric: str
    encoder: str | None = None
    value: float | None
    n: int
    """The number of samples behind the value (in each draw, where there are several)."""
    reason: str | None = None
    """Why the value is null."""
    count: int | None = None
    total: int | None = None
    """A share is exactly count / total."""
    independent: bool = True
    """False where the counted samples depend on each other, so that no binomial interval applies."""
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    variance_slope: float | None = None
    """How fast the variance grows with the true value above zero, where it does."""
    clusters: float | None = Field(None, exclude_if=lambda clusters: clusters is None)
    """For a share whose samples come in groups, such as each rater's votes: how many equal groups they are worth."""
    units: str | None = Field(None, exclude_if=lambda units: units is None)
    """For a mean over reference pictures or prompts, their hash. Values with the same one are compared pair by pair."""
    blocks: list[float] = Field([], exclude_if=lambda blocks: not blocks)
    """The jackknife's pseudo-values for up to 100 blocks of those units."""
    spread: float | None = None
    """Standard deviation over splits or draws. It is not an interval."""
    draws: list[float] = []
    """The value in each independent draw; `value` is their mean."""
    left_out: int = 0
    """Unreadable samples that a whole-set metric could not include."""
    sketch: list[str] = []
    """Of all the pictures or prompts that a mean stands for, to tell whether another is over the same ones."""
    unseen: str | None = None
    """What it should judge and had no samples of, so that no gate passes on it."""
    smaller_side: int | None = None
    """For a whole-set metric, the size of the smallest set behind it."""
    substitute: bool = False
    """The network was a stand-in for the default one, so no gate is decided with this value."""
    rounding: float = 0
    """How far mixed precision may have moved the value from its float32 one."""

    def agrees_with(self, other: "Measurement") -> bool:
        """Another order of the same samples moves the last digits."""
        if self.value is None or other.value is None:
            return (self.n, self.value) == (other.n, other.value)
        return self.n == other.n and math.isclose(self.value, other.value, rel_tol=1e-6)

    @property
    def exact(self) -> Fraction | float | None:
        return Fraction(self.count, self.total) if self.count is not None and self.total else self.value


class Verdict(Record):
    candidate: str
    gate: str
    """A declared gate, a human check, or the key of a built-in check that holds the candidate."""
    status: Status
    section: str | None = None
    """None for a human check."""
    value: float | None = None
    reason: str | None = None


class CandidateRecord(Record):
    name: str
    origin: Origin = "unstated"
    description: str = ""
    params: dict[str, int | float | str] = {}
    series: str = ""
    """The curve that it lies on, where several sweeps have the same parameters."""
    task: str | None = None
    """What its samples show it to do, in the hub's words. None where nothing says that it is conditional."""
    lost_to: str | None = None
    """The leader at the time that `find_best` stopped measuring it."""
    dropped_at: int | None = None
    """The number of samples by then."""

    @property
    def dropped(self) -> bool:
        return self.lost_to is not None


class Hold(Record):
    """A finding that keeps a candidate at `review`, whatever the gates say."""

    candidate: str
    check: str
    reason: str


class Comparison(Record):
    """Whether a candidate can be told from the leader. All of a section's comparisons hold together at 95%."""

    first: str
    second: str
    metric: str
    encoder: str | None = None
    difference: float
    low: float
    high: float

    @property
    def too_close(self) -> bool:
        return self.low <= 0 <= self.high


class Problem(Record):
    """A sample that could not be judged."""

    owner: str
    sample: str
    cause: str


class InputRecord(Record):
    key: str
    """Where the plan names it, such as `candidates.0.path.0`."""
    label: str
    sha256: str | None
    """None for what has no fixed content, such as a Python callable."""
    without: list[str] = []
    """The other sets inside this folder, which are no part of it."""


class WeightsRecord(Record):
    network: str
    source: str
    sha256: str
    custom: bool = False
    """The file is not the published one."""
    of_candidate: bool = False
    """The weights of a model that is judged, not of one that judges."""


class Baseline(Record):
    """What a section took from an earlier report, so that its verdicts need that report no more."""

    created: str
    digest: str
    """Of the earlier report's results."""
    counterparts: dict[str, str] = {}
    """For each of this section's candidates that has one, the candidate of the earlier report that it is held to."""
    measurements: list[Measurement] = []
    """Those of the counterparts."""
    conditions: dict[str, Any] = {}
    """The settings and hashes behind them. Empty where the earlier report has no such section."""
    versions: dict[str, str] = {}
    """Of the metrics that have one."""
    obstacles: dict[str, str] = {}
    """By gated metric, why its values do not compare with this section's."""

    def values_for(self, candidate: str, metric: str, encoder: str | None = None) -> list[Measurement]:
        return [
            found
            for found in self.measurements
            if (found.candidate, found.metric) == (self.counterparts.get(candidate), metric)
            and encoder in (None, found.encoder)
        ]


class View(Record):
    """What shows the samples that are worst by a metric: those with a flag, in the order of a column, or both."""

    flag: str | None = None
    sort: str | None = None
    descending: bool = True


class HeldSamples(Record):
    """What the sample explorer holds of a candidate."""

    stem: Slug
    """Starts the names of its files."""
    total: int
    held: int
    drawn: int
    """The first of those held are a seeded draw. The others are flagged, or lie at one end of a score."""
    shown: int
    withheld: int
    """Of those held: how many have a picture, and how many have one that may copy a private picture."""
    columns: dict[str, ColumnKind]
    flagged: dict[str, int]
    flagged_held: dict[str, int]
    """By flag: how many of all the samples have it, and how many of those held."""
    views: dict[str, View]
    """By the key of a metric or a check."""
    preview: list[str]
    """The names of the few samples that are also saved one by one."""
    asked: list[str] = Field(default_factory=list)
    """The prompt or the class of each of those."""


class Section(Record):
    """One run of one suite. A plan may hold several of a suite."""

    name: Slug
    suite: Slug
    title: str
    status: Literal["complete", "failed"] = "complete"
    error: str | None = None
    candidates: list[CandidateRecord]
    gates: list[Gate]
    least_samples: int = 0
    """Below this many a side, a gate on a whole-set metric is inconclusive."""
    rank_by: str
    unstated_is_model: bool = True
    """Whether a candidate of unstated origin is taken for a model's output."""
    finds_best: bool = False
    """Its candidates are a sweep, whether or not they have params, and those that clearly lose may be dropped."""
    holds: list[Hold] = []
    baseline: Baseline | None = None
    metrics: dict[str, About]
    protocol: dict[str, str] = {}
    """How the numbers were made. Numbers compare only where this is equal."""
    sets: dict[str, str] = {}
    """What was read from each set, by its role."""
    facts: dict[str, str] = {}
    """Further lines for the protocol page."""
    cautions: list[str] = []
    """What a reader must know before trusting the numbers."""
    comparisons: list[Comparison] = []
    problems: list[Problem] = []
    """The first samples that could not be judged; the `problems` table has all."""
    problem_count: int = 0
    withheld: int = 0
    """The pictures that the page would have shown, had they not been private ones or copies of them."""
    samples: dict[str, HeldSamples] = {}
    """By candidate."""
    inputs: list[InputRecord] = []
    weights: list[WeightsRecord] = []
    tables: dict[Slug, str] = {}
    """Title by table name."""
    details: dict[str, Any] = {}
    """What the suite's page needs beyond the measurements: its evidence model, as JSON."""
    files: dict[SavedPath, str] = {}
    """SHA-256 of each saved table, array and picture, by its path in the report folder."""
    device: str = "cpu"
    seconds: float = 0.0
    reused: bool = False
    """Taken from the cache: inputs, settings, weights and code were those of an earlier run."""

    @property
    def is_sweep(self) -> bool:
        return self.finds_best or any(candidate.params for candidate in self.candidates)

    @property
    def dropped(self) -> list[str]:
        return [candidate.name for candidate in self.candidates if candidate.dropped]

    @property
    def genuine(self) -> list[str]:
        """The names of the candidates that were not constructed to show a fault."""
        return [candidate.name for candidate in self.candidates if candidate.origin != "constructed"]

    def gate(self, text: str) -> Gate | None:
        """The gate that a verdict names, or None where it names a check."""
        return next((gate for gate in self.gates if str(gate) == text), None)


class Change(Record):
    key: str
    old: Any
    new: Any


class Replacement(Record):
    """One use of `freeze --replace`."""

    frozen: str
    """When the lock that was replaced had been written."""
    replaced: str
    changes: list[Change]


class Declaration(Record):
    """How the run stands to the plan's lock."""

    frozen: str
    commit: str | None = None
    """The git commit that last changed the lock. None where the lock, as it is, was not committed."""
    committed: str | None = None
    changes: list[Change] = []
    history: list[Replacement] = []
    """The locks that came before this one, oldest first."""


class Results(Record):
    """Everything that a run measured."""

    schema_version: int = Field(SCHEMA, alias="schema")
    created: str
    plan: dict[str, Any]
    project: str | None = None
    """The folder that the plan's paths start from, relative to the report folder."""
    declaration: Declaration | None = None
    versions: dict[str, str]
    seconds: float
    sections: list[Section]
    measurements: list[Measurement]
    verdicts: list[Verdict] = []

    @cached_property
    def _index(self) -> dict[tuple[str | None, str | None], list[Measurement]]:
        """By candidate and metric, where None stands for any."""
        index = defaultdict(list)
        for found in self.measurements:
            for candidate in (found.candidate, None):
                for metric in (found.metric, None):
                    index[candidate, metric].append(found)
        return index

    def select(
        self,
        candidate: str | None = None,
        metric: str | None = None,
        encoder: str | None = None,
        section: str | None = None,
    ) -> Iterator[Measurement]:
        """The measurements that match every argument given."""
        return (
            found
            for found in self._index.get((candidate, metric), ())
            if section in (None, found.section) and encoder in (None, found.encoder)
        )

    def value(
        self, candidate: str, metric: str, encoder: str | None = None, section: str | None = None
    ) -> float | None:
        """One number. With several encoders or sections, the first unless another is named."""
        for found in self.select(candidate, metric, encoder, section):
            return found.value
        raise KeyError(f"{metric} was not measured for {candidate}")

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each measurement, with its 95% interval, its candidate's origin, and a column for each param."""
        from reportgen.core.frames import frame_of

        return frame_of(self)

    def __repr__(self) -> str:
        from reportgen.core.frames import text_of

        return text_of(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from reportgen.core.frames import html_of

        return html_of(self)

    def section(self, name: str) -> Section:
        return next(section for section in self.sections if section.name == name)

    @property
    def digest(self) -> str:
        """Identifies the evidence that a signature is given for."""
        from reportgen.core.signatures import evidence_digest

        return evidence_digest(self)

    @property
    def exit_status(self) -> int:
        """What the command line would exit with."""
        from reportgen.core.decisions import decide_all

        if any(section.status == "failed" for section in self.sections):
            return 3
        return int(not all(decision.is_clear for decision in decide_all(self)))
