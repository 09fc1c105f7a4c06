"""What the plan says about any suite."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from reportgen.core.errors import suggest
from reportgen.core.gates import Gate
from reportgen.core.models import OneOrMore, PlanModel, annotation_parts, as_list
from reportgen.core.params import Value, as_value, name_of, sorted_by_value
from reportgen.core.results import CandidateRecord, Measurement, Origin, Results, Section
from reportgen.inputs.sources import Source
from reportgen.suites import suite_named
from reportgen.suites.metric import Metric
from reportgen.suites.sweeps import series_of, sweep_in

WrittenGate = Annotated[
    Gate,
    PlainSerializer(str),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object", "properties": {"review": {"type": "string"}}}]}),
]


Param = Annotated[Value, BeforeValidator(as_value)]


def _is_empty(value: Any) -> bool:
    return not value


def _by_written_place(error: ValidationError, places: Sequence[int]) -> ValidationError:
    """Errors at the place of what the user wrote, and once for a sweep, not once for each of its candidates."""
    distinct: dict[Any, Any] = {}
    for found in error.errors():
        location = (places[int(found["loc"][0])], *found["loc"][1:]) if found["loc"] else ()
        distinct.setdefault((location, found["msg"]), {**found, "loc": location})
    return ValidationError.from_exception_data(error.title, list(distinct.values()))


class Candidate(PlanModel):
    """A set to judge. A path alone is short for `path: ...`."""

    path: OneOrMore[Source] = Field(default_factory=list)
    """The samples. Several paths are independent draws of one model, and are reported as their mean."""
    sweep: str = Field("", exclude=True)
    """In place of `path`: a path with fields, such as `'ckpt/step-{step}.npz'`. Each match is a candidate."""
    name: str = Field("", max_length=200)
    """Defaults to the file stem or folder name. A sweep's goes before the parameters, or holds fields itself."""
    origin: Origin = "unstated"
    """Constructed sets show how a measure can be fooled: they are never recommended and never fail a run."""
    description: str = ""
    """Shown beside the name."""
    params: dict[str, Param] = Field(default_factory=dict, exclude_if=_is_empty)
    """What sets it apart in a sweep, such as `{step: 1000}`."""
    series: str = Field("", max_length=200, exclude_if=_is_empty)
    """The curve that it lies on, where several sweeps have the same parameters. Defaults to a sweep's `name`."""
    matched_by: str = Field("", exclude_if=_is_empty)
    """Filled in by reportgen: the `sweep` that found it."""

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"path": value}

    @property
    def default_name(self) -> str | None:
        """None where there is nothing to judge."""
        if self.matched_by and (self.params or self.series):
            return name_of(self.params, self.series)
        return self.path[0].stem if self.path else None

    @model_validator(mode="after")
    def _has_samples(self) -> Self:
        if self.default_name is None:
            raise ValueError("a candidate needs a 'path'")
        return self


class SuiteSettings(PlanModel):
    """One section of a plan. Each suite subclasses this."""

    suite: ClassVar[str]
    """The name of its entry point, and its key in a plan."""
    default_title: ClassVar[str]
    unstated_is_model: ClassVar[bool] = True
    beside_protocol: ClassVar[frozenset[str]] = frozenset({"name", "title", "candidates", "gates", "rank_by"})
    """The keys that may differ between two runs whose numbers compare."""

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

    @cached_property
    def barred(self) -> set[str]:
        """Candidates that turned out not to qualify, so that no other may be dropped for losing to them."""
        return set()

    @classmethod
    def metrics_known(cls, validated: Mapping[str, Any]) -> dict[str, Metric]:
        """By key. A suite may add the user's own, from the keys that are validated so far."""
        return {metric.key: metric for metric in suite_named(cls.suite).metrics}

    @classmethod
    def as_it_ran(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """The keys that a report saved, with those of its release's defaults written out that have changed since."""
        return saved

    @cached_property
    def catalog(self) -> dict[str, Metric]:
        """Every metric that this section can measure."""
        return self.metrics_known(dict(self))

    @classmethod
    def known_metric(cls, key: str, catalog: Mapping[str, Metric]) -> Metric:
        key = key.strip().lower()
        if key not in catalog:
            raise ValueError(f"the {cls.suite} suite has no metric '{key}'; {suggest(key, catalog)}")
        return catalog[key]

    @classmethod
    def read_gates(cls, written: Any, catalog: Mapping[str, Metric]) -> list[Gate]:
        gates, problems = [], []
        for item in written if isinstance(written, list | tuple) else [written]:
            # YAML reads `- review: x <= 1` as a mapping.
            text = "; ".join(f"{key}: {rule}" for key, rule in item.items()) if isinstance(item, Mapping) else str(item)
            try:
                gate = Gate.parse(text)
                if cls.known_metric(gate.metric, catalog).about.kind == "share" and not 0 <= gate.limit <= 1:
                    raise ValueError(
                        f"in '{gate}', {gate.metric} is a share from 0 to 1; write it like 0.75, 3/4 or 75%"
                    )
                gates.append(gate)
            except ValueError as error:
                problems.append(str(error))
        if problems:
            raise ValueError("\n".join(problems))
        return gates

    @field_validator("candidates", mode="wrap")
    @classmethod
    def _expand_sweeps(cls, written: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        listed = as_list(written)
        sweeps, problems = {}, []
        for place, item in enumerate(listed):
            try:
                if sweep := sweep_in(item, info.context or {}):
                    sweeps[place] = sweep
            except ValueError as error:
                problems.append(str(error))
        if problems:
            raise ValueError("\n".join(problems))
        expanded = {place: own.candidates(series_of(own, [*sweeps.values()])) for place, own in sweeps.items()}
        items = [(place, one) for place, item in enumerate(listed) for one in expanded.get(place, [item])]
        try:
            return sorted_by_value(validate([item for _, item in items]))
        except ValidationError as error:
            if not sweeps:
                raise
            raise _by_written_place(error, [place for place, _ in items]) from None

    @model_validator(mode="after")
    def _sweeps_skip_real_sets(self) -> Self:
        """`{model}.npz` also matches `real.npz` beside them."""
        real = {source.path.resolve() for source in self.real_sets() if source.path}
        self.candidates = [
            candidate
            for candidate in self.candidates
            if not (candidate.matched_by and any(s.path and s.path.resolve() in real for s in candidate.path))
        ]
        if not self.candidates:
            raise ValueError("the sweep matches only the real sets, so there is no candidate")
        return self

    @field_validator("gates", mode="before")
    @classmethod
    def _read_gates(cls, written: Any, info: ValidationInfo) -> list[Gate]:
        return cls.read_gates(written, cls.metrics_known(info.data))

    @field_validator("rank_by")
    @classmethod
    def _read_rank(cls, key: str, info: ValidationInfo) -> str:
        metric = cls.known_metric(key, cls.metrics_known(info.data)) if key else None
        if metric and metric.about.better is None:
            raise ValueError(f"{metric.key} cannot rank candidates: neither higher nor lower is better")
        return metric.key if metric else ""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        obstacles = (self.obstacle(self.catalog[key]) for key in self.named_metrics())
        if problems := [*self.problems(), *filter(None, obstacles)]:
            raise ValueError("\n".join(problems))
        return self

    def problems(self) -> Iterable[str]:
        """Where a suite's keys do not fit each other."""
        return ()

    def obstacle(self, metric: Metric) -> str | None:
        """Why this section cannot measure a metric, whatever its sets hold."""
        for need in (need for need in metric.needs if need in type(self).model_fields and not getattr(self, need)):
            is_set = Source in annotation_parts(type(self).model_fields[need].annotation)
            return f"{metric.key} needs a '{need}' set" if is_set else f"{metric.key} needs '{need}' to be set"
        return None

    def named_metrics(self) -> list[str]:
        """The metrics that the user asked for by name. Where one cannot be measured, the report says why."""
        named = {*(gate.metric for gate in self.gates), self.rank_by}
        return [key for key in self.catalog if key in named]

    def wanted_metrics(self) -> list[Metric]:
        return [metric for metric in self.catalog.values() if not self.obstacle(metric)]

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

    def reconsider_ranking(self, results: Results, section: Section, pool: Sequence[str]) -> None:
        """May change the section's `rank_by`, or add a caution, where the first of `pool` is a poor choice."""

    def judged(self) -> list[CandidateRecord]:
        """Whom the gates apply to."""
        return [
            CandidateRecord(name=c.name, origin=c.origin, description=c.description, params=c.params, series=c.series)
            for c in self.candidates
        ]

    def measuring_keys(self) -> dict[str, Any]:
        """The settings that decide the numbers. Changing any other costs no new measuring."""
        return self.model_dump(mode="json", exclude={"title", "gates", "rank_by", "least_samples"})

    def is_repeatable(self) -> bool:
        """Whether the settings and the sources' hashes fix the result, so that it may be taken from the cache."""
        return True
