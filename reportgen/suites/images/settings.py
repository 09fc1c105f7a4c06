"""The plan's keys for the images suite."""

import os
from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from reportgen.core.errors import suggest
from reportgen.core.models import DISTINCT_SEEDS, OneOrMore, PlanModel
from reportgen.core.results import Measurement
from reportgen.inputs.code import Code
from reportgen.inputs.pixel_ranges import StatedRange
from reportgen.inputs.reading import Reading
from reportgen.inputs.sources import Source
from reportgen.networks.encoders import DEFAULT, known_encoder
from reportgen.networks.preprocessing import Protocol
from reportgen.networks.weights import HUB_ID
from reportgen.suites.images.catalog import AGAINST_REFERENCE, AGAINST_TRAINING, CHECKS, DEFAULTS, METRICS
from reportgen.suites.settings import Candidate, SuiteSettings


def are_unequal(sizes: Collection[int]) -> bool:
    """Whether numbers of samples differ by enough to move FID."""
    return bool(sizes) and min(sizes) < 0.95 * max(sizes)


def _exactly_one(model: PlanModel, *keys: str) -> None:
    if sum(bool(getattr(model, key)) for key in keys) != 1:
        raise ValueError(f"give exactly one of {', '.join(keys)}")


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
        _exactly_one(self, "name", "onnx", "python")
        if (self.raw or self.version) and not self.python:
            raise ValueError("'raw' and 'version' are for a function of your own, under 'python'")
        return self

    @property
    def is_cacheable(self) -> bool:
        return bool(self.version or not self.python)

    @property
    def label(self) -> str:
        return self.python.name if self.python else self.onnx.stem if self.onnx else self.name


class Generator(PlanModel):
    """A model to sample from, once for each seed."""

    model: str = Field("", pattern=f"^({HUB_ID})?$")
    """A diffusers pipeline on the Hugging Face hub, such as `google/ddpm-cifar10-32`."""
    folder: Source | None = None
    """A diffusers pipeline saved on this machine."""
    python: Code | None = None
    """A function of `(count, seed)` that returns that many pictures, as `file.py:function`."""
    count: int = Field(ge=1, le=10_000_000)
    """Pictures for each seed."""
    seeds: Annotated[OneOrMore[Annotated[int, Field(ge=0)]], DISTINCT_SEEDS] = Field(default_factory=list)
    """Defaults to the plan's seeds."""
    scheduler: Literal["ddim", "ddpm", "pndm", "dpm-solver", "euler", "unipc"] | None = None
    """Defaults to the pipeline's own."""
    steps: int | None = Field(None, ge=1)
    """Denoising steps. Defaults to the pipeline's own."""
    prompts: OneOrMore[str] = Field(default_factory=list)
    """For a text-to-image pipeline; used in turn."""
    guidance_scale: float | None = None
    """Passed to the pipeline."""
    batch_size: int = Field(16, ge=1)
    """Pictures drawn, and saved, at a time."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _exactly_one(self, "model", "folder", "python")
        return self

    @property
    def label(self) -> str:
        return self.python.name if self.python else self.folder.stem if self.folder else self.model.partition("/")[2]


class ImageCandidate(Candidate):
    """A set to judge, or a generator to draw one from. A path alone is short for `path: ...`."""

    generator: Generator | None = None
    """In place of `path`."""

    @property
    def default_name(self) -> str | None:
        return self.generator.label if self.generator else super().default_name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _exactly_one(self, "path", "generator")
        if self.generator and self.origin == "unstated":
            self.origin = "generated"
        return self


class Settings(SuiteSettings):
    """Image sets against a reference set."""

    suite = "images"
    default_title = "Image quality and variety"

    reference: Source | None = None
    """The real images, their features, or their statistics."""
    candidates: OneOrMore[ImageCandidate] = Field(min_length=1)  # type: ignore[assignment]
    """The sets to judge."""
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
    encoders: OneOrMore[EncoderChoice] = Field(default_factory=list)
    """The first searches for copies, and decides every gate that names none. Defaults to `inception-2015`."""
    weights: Source | None = None
    """A local copy of the first encoder's weights."""
    protocol: Protocol = "torch-fidelity"
    """How pictures are resized for Inception."""
    metrics: OneOrMore[str] = Field(default_factory=list)
    """The metrics to measure, or `all`. Those that gates name are added."""
    samples: int | None = Field(None, ge=2)
    """A quick estimate from a seeded subset of this many from the reference and from each candidate."""
    neighbour_samples: int = Field(50_000, ge=6)
    """KID, CMMD and the neighbour metrics compare all pairs, and use a seeded subset of a set larger than this."""
    least_samples: int = Field(100, ge=1)
    """With fewer samples than this on either side, a gate on a whole-set metric is `inconclusive`."""
    explain: bool | None = None
    """Add the real-against-real baseline, controls and uncovered regions. On unless `metrics` is given."""

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, written: list[str]) -> list[str]:
        keys = [key for text in written for key in text.lower().replace(",", " ").split()]
        return ["all"] if "all" in keys else [cls.known_metric(key, cls.metrics_known({})).key for key in keys]

    @model_validator(mode="after")
    def _images_fit(self) -> Self:
        problems = []
        labels = [choice.label for choice in self.encoders] or [DEFAULT]
        if len(set(labels)) < len(labels):
            problems.append("two encoders have the same name")
        if self.weights and self.encoders and (self.encoders[0].weights or self.encoders[0].name in ("", "pixels")):
            problems.append(f"'weights' does not apply to the encoder {labels[0]}, or it has its own")
        if self.fit_reference and not self.reference:
            problems.append("'fit_reference' needs a 'reference'")
        if self.reading.raw and (self.pixel_range or self.fit_reference or not all(c.raw for c in self.encoders)):
            problems.append("a raw encoder takes no 'pixel_range' or 'fit_reference', and only raw encoders beside it")
        if self.holdout and not self.training:
            problems.append("'holdout' calibrates the search for copies, which needs 'training'")
        for gate in self.gates:
            if gate.encoder and gate.encoder not in labels:
                problems.append(f"the gate '{gate}' names an encoder that is not used; {suggest(gate.encoder, labels)}")
        problems += [
            f"{key} needs a '{missing}' set" for key in self.named_metrics() if (missing := self._lacking(key))
        ]
        if problems:
            raise ValueError("\n".join(problems))
        for source in self.image_sets():
            source.reading = self.reading
        return self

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

    def _lacking(self, key: str) -> str | None:
        if key in AGAINST_REFERENCE and not self.reference:
            return "reference"
        return "training" if key in AGAINST_TRAINING and not self.training else None

    def least_gated_samples(self) -> int:
        return self.least_samples

    def real_sets(self) -> list[Source]:
        return [source for source in (self.reference, self.training, self.holdout) if source]

    def named_metrics(self) -> list[str]:
        """The metrics that the user asked for by name. Where one cannot be measured, the report says why."""
        named = {*self.metrics, *(gate.metric for gate in self.gates), self.rank_by}
        return [key for key in METRICS if key in named]

    def wanted_metrics(self) -> list[str]:  # type: ignore[override]
        implied = METRICS if self.metrics == ["all"] else CHECKS if self.metrics else DEFAULTS
        return [key for key in METRICS if (key in implied or key in self.named_metrics()) and not self._lacking(key)]

    def ranking_metric(self) -> str:
        return self.rank_by or next(key for key in self.wanted_metrics() if METRICS[key].better)

    def fair_ranking_metric(self, measurements: Sequence[Measurement]) -> str:
        """FID favours the larger set, and KID does not."""
        models = {c.name for c in self.candidates if c.origin in ("generated", "unstated")}
        sizes, kids = (
            {
                m.candidate: m.n
                for m in measurements
                if m.metric == key and m.candidate in models and m.value is not None
            }
            for key in ("fid", "kid")
        )
        is_unfair = not self.rank_by and are_unequal(sizes.values()) and sizes.keys() <= kids.keys()
        return "kid" if is_unfair else self.ranking_metric()

    def measuring_keys(self) -> dict[str, Any]:
        always_recorded = {*DEFAULTS} - {"is", "cmmd", "clip_score"}
        asked = [key for key in self.named_metrics() if key not in always_recorded]
        functions = [choice.python.identity for choice in self.encoders if choice.python]
        return super().measuring_keys() | {"wanted": self.wanted_metrics(), "asked": asked, "functions": functions}

    def is_repeatable(self) -> bool:
        generators = (candidate.generator for candidate in self.candidates if candidate.generator)
        return all(choice.is_cacheable for choice in self.encoders) and not any(g.python for g in generators)
