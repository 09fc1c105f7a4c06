"""What the plan says about any suite."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PlainSerializer, WithJsonSchema, field_validator, model_validator

from reportgen.core.errors import suggest
from reportgen.core.gates import Gate
from reportgen.core.models import OneOrMore, PlanModel
from reportgen.core.results import CandidateRecord, Measurement, Metric, Origin
from reportgen.inputs.sources import Source

WrittenGate = Annotated[
    Gate,
    PlainSerializer(str),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object", "properties": {"review": {"type": "string"}}}]}),
]


class Candidate(PlanModel):
    """A set to judge. A path alone is short for `path: ...`."""

    path: OneOrMore[Source] = Field(default_factory=list)
    """The samples. Several paths are independent draws of one model, and are reported as their mean."""
    name: str = Field("", max_length=200)
    """Defaults to the file stem or folder name."""
    origin: Origin = "unstated"
    """Constructed sets show how a measure can be fooled: they are never recommended and never fail a run."""
    description: str = ""
    """Shown beside the name."""

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"path": value}

    @property
    def default_name(self) -> str | None:
        """None where there is nothing to judge."""
        return self.path[0].stem if self.path else None

    @model_validator(mode="after")
    def _has_samples(self) -> Self:
        if self.default_name is None:
            raise ValueError("a candidate needs a 'path'")
        return self


class SuiteSettings(PlanModel):
    """One section of a plan. A suite subclasses this as `Settings` in its own `settings.py`."""

    suite: ClassVar[str]
    default_title: ClassVar[str]
    catalog: ClassVar[Mapping[str, Metric]]
    """Every metric that the suite can measure. The first one ranks the candidates unless the plan names another."""
    unstated_is_model: ClassVar[bool] = True

    name: str = Field("", pattern=r"^([a-z0-9][a-z0-9_-]{0,59})?$")
    """The page's file name. Defaults to the suite's name."""
    title: str = ""
    """The page's heading."""
    candidates: OneOrMore[Candidate] = Field(min_length=1)
    """The sets to judge."""
    gates: list[WrittenGate] = Field(default_factory=list)
    """Conditions that every candidate must meet, such as `fid <= 30`."""
    rank_by: str = ""
    """The metric that orders the candidates that pass."""

    @classmethod
    def known_metric(cls, key: str) -> str:
        key = key.strip().lower()
        if key not in cls.catalog:
            raise ValueError(f"the {cls.suite} suite has no metric '{key}'; {suggest(key, cls.catalog)}")
        return key

    @field_validator("gates", mode="before")
    @classmethod
    def read_gates(cls, written: Any) -> list[Gate]:
        gates, problems = [], []
        for item in written if isinstance(written, list | tuple) else [written]:
            # YAML reads `- review: x <= 1` as a mapping.
            text = "; ".join(f"{key}: {rule}" for key, rule in item.items()) if isinstance(item, Mapping) else str(item)
            try:
                gate = Gate.parse(text)
                if cls.catalog[cls.known_metric(gate.metric)].kind == "share" and not 0 <= gate.limit <= 1:
                    raise ValueError(
                        f"in '{gate}', {gate.metric} is a share from 0 to 1; write it like 0.75, 3/4 or 75%"
                    )
                gates.append(gate)
            except ValueError as error:
                problems.append(str(error))
        if problems:
            raise ValueError("\n".join(problems))
        return gates

    @field_validator("rank_by")
    @classmethod
    def _read_rank(cls, key: str) -> str:
        if key and cls.catalog[key := cls.known_metric(key)].better is None:
            raise ValueError(f"{key} cannot rank candidates: neither higher nor lower is better")
        return key

    def all_gates(self) -> list[Gate]:
        """The declared gates, and any that other settings imply."""
        return self.gates

    def least_gated_samples(self) -> int:
        return 0

    def real_sets(self) -> list[Source]:
        """The reference, training and holdout sets, whose pictures stay private."""
        return []

    def privacy_sources(self) -> list[Source]:
        """The inputs that decide which pictures the suite's `private_sets` holds."""
        return self.real_sets()

    def privacy_keys(self) -> Any:
        """The settings that do."""
        return None

    def ranking_metric(self) -> str:
        return self.rank_by or next(iter(self.catalog))

    def fair_ranking_metric(self, measurements: Sequence[Measurement]) -> str:
        """The ranking metric, or another where the measurements show that the default would be unfair."""
        return self.ranking_metric()

    def judged(self) -> list[CandidateRecord]:
        """Whom the gates apply to."""
        return [CandidateRecord(name=c.name, origin=c.origin, description=c.description) for c in self.candidates]

    def measuring_keys(self) -> dict[str, Any]:
        """The settings that decide the numbers. Changing any other costs no new measuring."""
        return self.model_dump(mode="json", exclude={"title", "gates", "rank_by", "least_samples"})

    def is_repeatable(self) -> bool:
        """Whether the settings and the sources' hashes fix the result, so that it may be taken from the cache."""
        return True
