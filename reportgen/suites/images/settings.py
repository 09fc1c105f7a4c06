"""The plan's keys for the images suite."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reportgen.core.errors import InputError, suggest
from reportgen.core.models import OneOrMore, PlanModel, as_list, plain_key
from reportgen.core.params import name_of
from reportgen.core.results import MODEL_ORIGINS, Check, Measurement, Results, Section
from reportgen.inputs.code import Code
from reportgen.inputs.pixel_ranges import StatedRange
from reportgen.inputs.prompt_files import PromptSource
from reportgen.inputs.reading import Reading
from reportgen.inputs.sources import Source
from reportgen.metrics.pairs import Radii
from reportgen.networks.encoders import DEFAULT, known_encoder
from reportgen.networks.preprocessing import Protocol
from reportgen.suites.images.classes.ranking import mind_classes
from reportgen.suites.images.generator_settings import Generator
from reportgen.suites.images.own_metrics import OwnMetric
from reportgen.suites.images.votes.files import anonymous
from reportgen.suites.metric import Metric
from reportgen.suites.settings import Candidate, SuiteSettings

if TYPE_CHECKING:
    from reportgen.suites.images.real_sets import RealSets

_IS_THE_REFERENCE = Check(above=0.5, finding="are the reference's own pictures, and no reconstructions")
"""In a paired section, where a plain picture may well be rebuilt exactly."""


def are_unequal(sizes: Collection[int]) -> bool:
    """Whether numbers of samples differ by enough to move FID."""
    return bool(sizes) and min(sizes) < 0.95 * max(sizes)


class EncoderChoice(PlanModel):
    """The network that turns pictures into features. A name, an ONNX file or a function alone is short for its key."""

    name: str = ""
    """A built-in encoder, or `timm/MODEL`."""
    weights: Source | None = None
    """A local copy of its weights."""
    onnx: Source | None = None
    """Your own network, as an ONNX file."""
    python: Code | None = None
    """Your own function from a uint8 NHWC batch to a row of features for each picture, as `file.py:function`."""
    raw: bool = False
    """Give the function the arrays as they are stored, of any type and channel count."""
    version: str = ""
    """Lets the function's features be cached. Change it whenever the function or its weights change."""

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if isinstance(value, os.PathLike) or str(value).lower().endswith(".onnx"):
            return {"onnx": value}
        return {"python" if callable(value) or ":" in str(value) else "name": value}

    @field_validator("name")
    @classmethod
    def _known_name(cls, name: str) -> str:
        return name.strip() and known_encoder(name, "FILE.onnx")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.require_one("name", "onnx", "python")
        if (self.raw or self.version) and not self.python:
            raise ValueError("'raw' and 'version' are for a function of your own, under 'python'")
        return self

    @property
    def is_cacheable(self) -> bool:
        return bool(self.version or not self.python)

    @property
    def label(self) -> str:
        return self.python.name if self.python else self.onnx.stem if self.onnx else self.name


class ImageCandidate(Candidate):
    """A set to judge, or a generator to draw one from. A path alone is short for `path: ...`."""

    generator: Generator | None = None
    """In place of `path`."""

    @property
    def default_name(self) -> str | None:
        if not self.generator:
            return super().default_name
        return name_of(self.params, self.series) if self.params else self.generator.label

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.require_one("path", "generator")
        if self.generator and self.origin == "unstated":
            self.origin = "generated"
        return self


def _read_metric(value: Any, info: ValidationInfo) -> str | OwnMetric:
    if isinstance(value, str) and ":" not in value:
        return value.lower()
    code = Code.of(value, info)
    try:
        return (
            OwnMetric.unloaded(code) if (info.context or {}).get("allow_code") == "unloaded" else OwnMetric.load(code)
        )
    except InputError as error:
        raise ValueError(str(error)) from error


MetricChoice = Annotated[
    str | OwnMetric,
    PlainValidator(_read_metric, json_schema_input_type=str),
    PlainSerializer(lambda choice: choice if isinstance(choice, str) else choice.label),
]


class _ListsMetrics(PlanModel):
    """A base class, so that this key is read before the gates, which may name a user's metric."""

    metrics: OneOrMore[MetricChoice] = Field(default_factory=list)
    """The metrics to measure: keys, `all`, or your own as `file.py:function`. Those that gates name are added."""


class Settings(SuiteSettings, _ListsMetrics):
    """Image sets against a reference set."""

    suite = "images"
    default_title = "Image quality and variety"
    beside_protocol = SuiteSettings.beside_protocol | {
        "metrics",
        "explain",
        "least_samples",
        "class_names",
        "find_best",
        "votes",
        "arithmetic",
    }

    reference: Source | None = None
    """The real images, their features, or their statistics."""
    candidates: OneOrMore[ImageCandidate] = Field(min_length=1)  # type: ignore[assignment]
    """The sets to judge. With `sweep`, there need be no other."""
    sweep: OneOrMore[str] = Field(default_factory=list, exclude=True)
    """Paths with fields, such as `'ckpt/step-{step}.npz'`. Each is short for a candidate with that `sweep`."""
    training: Source | None = None
    """The generator's training set, to look for copies of it."""
    holdout: Source | None = None
    """Real images outside the training set, to calibrate that search. It may be the reference."""
    pixel_range: StatedRange | None = None
    """Black and white in every set that is not 8-bit, such as `[-1, 1]`. Values beyond are clipped."""
    fit_reference: bool = False
    """Resize and centre-crop the reference, and any training and holdout set, to the samples' size."""
    class_names: list[str] | dict[str, str] = Field(default_factory=list)
    """Names for the labels 0, 1, 2 and so on, or a mapping from each label to its name."""
    prompts: PromptSource | None = None
    """The prompts of the candidates' pictures: a list with one on each line, a table, or COCO's captions."""
    paired: bool = False
    """Each sample rebuilds one reference picture: the one of its name, or at its position in an array."""
    votes: OneOrMore[Source] = Field(default_factory=list)
    """The files of votes from a `reportgen study`, or the folder that holds them."""
    encoders: OneOrMore[EncoderChoice] = Field(default_factory=list)
    """The first searches for copies, and decides every gate that names none. Defaults to `inception-2015`."""
    weights: Source | None = None
    """A local copy of the first encoder's weights."""
    protocol: Protocol = "torch-fidelity"
    """Whose conventions to follow: how pictures are resized, and the metrics' parameters."""
    arithmetic: Literal["auto", "exact", "fast"] = Field("auto", exclude_if=lambda choice: choice == "auto")
    """`fast` encodes in mixed precision, where the hardware gains and a trial agrees. `auto` is `exact`: float32."""
    parameters: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """By metric, such as `{precision: {k: 5}}`. They replace the protocol's."""
    samples: int | None = Field(None, ge=2)
    """A quick estimate from a seeded subset of this many from the reference and from each candidate."""
    find_best: bool = False
    """Measure in growing rounds, and drop the candidates that have clearly lost."""
    neighbour_samples: int = Field(50_000, ge=6)
    """KID, CMMD and the neighbour metrics compare all pairs, and use a seeded subset of a set larger than this."""
    least_samples: int = Field(100, ge=1)
    """With fewer samples than this on either side, a gate on a whole-set metric is `inconclusive`."""
    explain: bool | None = None
    """Add the real-against-real baseline, controls and uncovered regions. On unless `metrics` is given."""

    _real_views: Sequence["RealSets"] = PrivateAttr(())

    @classmethod
    def metrics_known(cls, validated: Mapping[str, Any]) -> dict[str, Metric]:
        own = (choice.metric for choice in validated.get("metrics", ()) if isinstance(choice, OwnMetric))
        known = super().metrics_known(validated) | {metric.key: metric for metric in own}
        if validated.get("paired"):
            copies = known["reference_copies"]
            known[copies.key] = replace(copies, about=copies.about.model_copy(update={"check": _IS_THE_REFERENCE}))
        return known

    @model_validator(mode="before")
    @classmethod
    def _sweeps_as_candidates(cls, written: Any) -> Any:
        names = {plain_key(key): key for key in written} if isinstance(written, Mapping) else {}
        if "sweep" not in names:
            return written
        keys = dict(written)
        patterns, others = (as_list(keys.pop(names.get(key), None)) for key in ("sweep", "candidates"))
        return keys | {"candidates": [*others, *({"sweep": pattern} for pattern in patterns)]}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = super().__get_pydantic_json_schema__(core, handler)
        own = handler.resolve_ref_schema(schema)
        own.pop("required", None)
        own["anyOf"] = [{"required": [key]} for key in ("candidates", "sweep")]
        return schema

    @field_validator("votes")
    @classmethod
    def _name_no_rater(cls, sources: list[Source]) -> list[Source]:
        return anonymous(sources)

    @field_validator("metrics", mode="before")
    @classmethod
    def _split_metrics(cls, written: Any) -> list[Any]:
        listed = written if isinstance(written, list | tuple) else [written]
        parts = [part.strip() for item in listed if isinstance(item, str) for part in item.split(",")]
        keys = [key for part in parts for key in ([part] if ":" in part else part.split())]
        return [*keys, *(item for item in listed if not isinstance(item, str))]

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, choices: list[str | OwnMetric]) -> list[str | OwnMetric]:
        catalog = cls.metrics_known({})
        for choice in choices:
            if isinstance(choice, str) and choice != "all":
                cls.known_metric(choice, catalog)
            elif (
                isinstance(choice, OwnMetric)
                and catalog.setdefault(choice.metric.key, choice.metric) is not choice.metric
            ):
                raise ValueError(f"there is a metric named '{choice.metric.key}' already; give yours another `key`")
        return choices

    def problems(self) -> Iterator[str]:
        labels = [choice.label for choice in self.encoders] or [DEFAULT]
        if len(set(labels)) < len(labels):
            yield "two encoders have the same name"
        if self.weights and self.encoders and (self.encoders[0].weights or self.encoders[0].name in ("", "pixels")):
            yield f"'weights' does not apply to the encoder {labels[0]}, or it has its own"
        if self.fit_reference and not self.reference:
            yield "'fit_reference' needs a 'reference'"
        if self.paired and not self.reference:
            yield "'paired' needs a 'reference'"
        if self.reading.raw and (self.pixel_range or self.fit_reference or not all(c.raw for c in self.encoders)):
            yield "a raw encoder takes no 'pixel_range' or 'fit_reference', and only raw encoders beside it"
        if self.find_best and not (self.reference and self.ranking_metric() in ("fid", "fid_excess", "kid")):
            yield "'find_best' needs a 'reference', and candidates that are ranked by fid, fid_excess or kid"
        if self.holdout and not self.training:
            yield "'holdout' calibrates the search for copies, which needs 'training'"
        for gate in self.gates:
            if gate.encoder and gate.encoder not in labels:
                yield f"the gate '{gate}' names an encoder that is not used; {suggest(gate.encoder, labels)}"
        adjustable = [key for key, metric in self.catalog.items() if metric.parameters]
        for key in self.parameters:
            if key not in adjustable:
                yield f"parameters: '{key}' is no metric that takes any; {suggest(key, adjustable)}"
                continue
            try:
                self.parameters_of(self.catalog[key])
            except ValidationError as error:
                name, cause = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
                known = dict(self.catalog[key].parameters or {})
                yield f"parameters.{key}.{name}: {cause if name in known else suggest(str(name), known)}"

    @model_validator(mode="after")
    def _tell_sources(self) -> Self:
        for source in self.image_sets():
            source.reading = self.reading
        return self

    def parameters_of(self, metric: Metric) -> PlanModel | None:
        if metric.parameters is None:
            return None
        chosen = {**metric.presets.get(self.protocol, {}), **self.parameters.get(metric.key, {})}
        return metric.parameters.model_validate(dict(metric.parameters) | {plain_key(k): v for k, v in chosen.items()})

    @property
    def radii(self) -> Radii:
        precision, density = (dict(self.parameters_of(self.catalog[key]) or {}) for key in ("precision", "density"))
        return Radii(precision["k"], density["k"], precision["strict"])

    @property
    def real_views(self) -> Sequence["RealSets"]:
        """The real sets under each encoder, where an Evaluator has encoded them already."""
        return self._real_views

    def use_real_views(self, views: Sequence["RealSets"]) -> None:
        self._real_views = [view.with_settings(self) for view in views]

    @property
    def lists_metrics(self) -> bool:
        return bool(self.metrics) and "all" not in self.metrics

    @property
    def explains(self) -> bool:
        return not self.lists_metrics if self.explain is None else self.explain

    @property
    def reading(self) -> Reading:
        names = self.class_names
        by_label = names if isinstance(names, dict) else {str(label): name for label, name in enumerate(names)}
        return Reading(self.pixel_range, by_label, any(choice.raw for choice in self.encoders))

    def image_sets(self) -> list[Source]:
        return [*self.real_sets(), *(source for candidate in self.candidates for source in candidate.path)]

    def privacy_sources(self) -> list[Source]:
        return self.image_sets() if self.fit_reference else self.real_sets()

    def privacy_keys(self) -> Any:
        keys = {"pixel_range", "fit_reference", "candidates"} if self.fit_reference else {"pixel_range"}
        is_plain = not (self.pixel_range or self.fit_reference or self.reading.raw)
        return None if is_plain else [self.model_dump(mode="json", include=keys), self.reading.raw]

    def least_gated_samples(self) -> int:
        return self.least_samples

    def real_sets(self) -> list[Source]:
        return [source for source in (self.reference, self.training, self.holdout) if source]

    def named_metrics(self) -> list[str]:
        named = {*super().named_metrics(), *(c if isinstance(c, str) else c.metric.key for c in self.metrics)}
        named |= {"clip_score"} if self.prompts else set()
        return [key for key in self.catalog if key in named]

    def obstacle(self, metric: Metric) -> str | None:
        """Votes come only after a first report, in which a gate on them is unmeasured."""
        return None if "votes" in metric.needs else super().obstacle(metric)

    def wanted_metrics(self) -> list[Metric]:
        def is_implied(metric: Metric) -> bool:
            is_usual = metric.is_default or self.protocol in metric.presets
            return bool(metric.about.check) or "all" in self.metrics or (is_usual and not self.metrics)

        named = self.named_metrics()
        if self.paired and not any("paired" in self.catalog[key].needs for key in named):
            named.append("psnr")  # No other metric can tell a reconstruction from another picture's.
        of_draws = (metric for metric in super().wanted_metrics() if "votes" not in metric.needs)
        return [metric for metric in of_draws if metric.key in named or is_implied(metric)]

    def ranking_metric(self) -> str:
        """A check ranks only where nothing else can."""
        rankable = sorted(self.wanted_metrics(), key=lambda metric: bool(metric.about.check))
        return self.rank_by or next(metric.key for metric in rankable if metric.about.better)

    def fair_ranking_metric(self, measurements: Sequence[Measurement]) -> str:
        """FID favours the larger set, and KID does not."""
        models = {c.name for c in self.candidates if c.origin in MODEL_ORIGINS}
        sizes, kids = (
            {
                m.candidate: m.n
                for m in measurements
                if m.metric == key and m.candidate in models and m.value is not None
            }
            for key in ("fid", "kid")
        )
        is_unfair = not (self.rank_by or self.paired) and are_unequal(sizes.values()) and sizes.keys() <= kids.keys()
        return "kid" if is_unfair else self.ranking_metric()

    def reconsider_ranking(self, results: Results, section: Section, pool: Sequence[str]) -> None:
        if not self.rank_by:
            mind_classes(results, section, pool)

    def measuring_keys(self) -> dict[str, Any]:
        wanted, named = self.wanted_metrics(), self.named_metrics()
        return super().measuring_keys() | {
            "wanted": [(metric.key, metric.about.version) for metric in wanted],
            # These are listed with a reason where no encoder can give them, but only if they were asked for.
            "asked": [m.key for m in wanted if m.key in named and {"logits", "spatial", "text", "labels"} & {*m.needs}],
            "asked_of_people": [key for key in named if "votes" in self.catalog[key].needs],
            "ranks_by_default": not self.rank_by,
            "race": self.find_best and [self.rank_by, self.ranking_metric(), sorted(self.barred)],
            "functions": [choice.python.identity for choice in self.encoders if choice.python],
        }

    def is_repeatable(self) -> bool:
        generators = (candidate.generator for candidate in self.candidates if candidate.generator)
        parts = [*(choice.is_cacheable for choice in self.encoders), *(m.cacheable for m in self.wanted_metrics())]
        return all(parts) and not any(generator.python for generator in generators)
