"""What a plan says about synthesis."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from reportgen.core.models import OneOrMore, PlanModel
from reportgen.core.results import CandidateRecord
from reportgen.inputs.sources import Source
from reportgen.suites.picture_settings import PictureSettings
from reportgen.suites.settings import Candidate
from reportgen.suites.synthesis.methods import (
    BASELINES,
    DEFAULT_STEP_SIZES,
    DEFAULT_STEPS,
    KINDS,
    SUBSTITUTE,
    Distance,
    FeatureNetwork,
    Method,
    Optimizer,
)

MIN_SIDE, DEFAULT_SIDE, MAX_SIDE = 8, 256, 2048

Steps = Annotated[int, Field(ge=1, le=1_000_000)]
Starts = Annotated[int, Field(ge=1, le=100)]
StepSize = Annotated[float, Field(gt=0, le=1e9)]


class ComparedMethod(PlanModel):
    """A further method for the same targets and noise. A network's or an optimizer's name alone is short for it."""

    name: str = Field("", max_length=200)
    """The name of its row. Defaults to its network's, with whatever else differs from the section."""
    network: FeatureNetwork | Literal["classifier"] | None = None
    """As in the section, or `classifier` for ascent on the 8-or-not classifier alone. Defaults to the section's."""
    layers: OneOrMore[int] = Field(default_factory=list)
    """As in the section. Defaults to the section's where the network does."""
    weights: Source | None = None
    """As in the section. Defaults to the section's where the network does."""
    distance: Distance | None = None
    """Defaults to the section's."""
    optimizer: Optimizer | None = None
    """Defaults to the section's."""
    steps: Steps | None = None
    """Defaults to the section's if that is set, and else to the optimizer's."""
    step_size: StepSize | None = None
    """Defaults to the section's where the optimizer does, and else to the optimizer's."""
    keep_noise: bool | None = None
    """Defaults to the section's."""
    starts: Starts | None = None
    """Defaults to the section's. A slow method may take fewer."""

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"optimizer" if str(value).strip().lower() in DEFAULT_STEPS else "network": value}


class Row(NamedTuple):
    """One judged result: a candidate's targets, rebuilt by one method."""

    record: CandidateRecord
    candidate: int
    method: int


class Settings(PictureSettings):
    """Rebuild target pictures from noise. Each candidate's `path` names targets: a picture or any image set."""

    suite = "synthesis"
    default_title = "Synthesis from noise"

    network: FeatureNetwork | None = None
    """`vgg19`, `vgg16`, `resnet18`, `siamese` or `pixel`. Unset, it is `vgg19`, or `vgg16` where that cannot be had."""
    layers: OneOrMore[int] = Field(default_factory=list)
    """Compare the activations after this many modules; several layers are averaged. Defaults to 9 for VGG, to the
    pooled features for ResNet-18 and to 2, 4 and 8 for the Siamese network."""
    weights: Source | None = None
    """A local state dict or safetensors file of the network, in torchvision's layout."""
    distance: Distance = "l1"
    """What is descended: `l1` or `mse`. The reported `loss` is always L1."""
    optimizer: Optimizer = "adam"
    """`adam` is the fast default; `sgd` is the classic recipe's plain gradient descent."""
    steps: Steps | None = None
    """Defaults to 400 for `adam` and 12,000 for `sgd`."""
    step_size: StepSize | None = None
    """Defaults to 0.25 for `adam` and 8 for `sgd`."""
    keep_noise: bool = False
    """With `adam`, VGG and the Siamese network start with a slight blur that fades out. This turns it off, to show
    the noise that the loss is blind to."""
    compare: OneOrMore[ComparedMethod] = Field(default_factory=list, max_length=20)
    """Further methods to run on the same targets and noise, such as `[resnet18, siamese, pixel, classifier, sgd]`."""
    size: int | None = Field(None, ge=MIN_SIDE, le=MAX_SIDE)
    """Resize each target so that its longer side has this many pixels. Unset, only targets over 256 are shrunk."""
    invert: bool | None = None
    """Descend towards max − x, as the classic recipe does. Unset, that is done for grey targets of 28×28 only."""
    starts: Starts = 1
    """Runs for each target and each of the plan's seeds. Every start is other noise, and counts as one draw."""

    @classmethod
    def as_it_ran(cls, saved: dict[str, Any]) -> dict[str, Any]:
        if "keep_noise" in saved:
            return saved
        # The release that lacked this key had no blur, and compared only the Siamese network's embeddings.
        section, *others = (dict(keys) for keys in (saved, *saved.get("compare", ())))
        compared = [ComparedMethod.model_construct(**keys) for keys in others]
        names = cls.model_construct(network=saved.get("network"), compare=compared).method_names()  # type: ignore[call-arg]
        others = [keys | {"name": name} for keys, name in zip(others, names[1:], strict=True)]
        for keys in (section, *(own for own in others if own.get("network") != section.get("network"))):
            if keys.get("network") == "siamese" and not keys.get("layers"):
                keys["layers"] = [8]
        return section | {"compare": others, "keep_noise": True}

    def problems(self) -> Iterator[str]:
        yield from dict.fromkeys(filter(None, (method.problem for method in self.methods())))
        for name, count in Counter(self.method_names()).items():
            if count > 1:
                yield f"two methods are called '{name}'; remove one from `compare`, or give it a `name`"

    def methods(self) -> list[Method]:
        """The section's own method, then those of `compare`."""
        return [self._method(compared) for compared in (ComparedMethod(), *self.compare)]

    def _method(self, compared: ComparedMethod) -> Method:
        network, optimizer = compared.network or self.network, compared.optimizer or self.optimizer
        layers = compared.layers or (self.layers if network == self.network else [])
        step_size = compared.step_size or (self.step_size if optimizer == self.optimizer else None)
        return Method(
            network=network,
            layers=tuple(sorted(set(layers))) or KINDS[network or SUBSTITUTE].default_layers,
            weights=compared.weights or (self.weights if network == self.network else None),
            distance=compared.distance or self.distance,
            optimizer=optimizer,
            steps=compared.steps or self.steps or DEFAULT_STEPS[optimizer],
            step_size=step_size or DEFAULT_STEP_SIZES[optimizer],
            keep_noise=self.keep_noise if compared.keep_noise is None else compared.keep_noise,
            starts=compared.starts or self.starts,
        )

    def method_names(self) -> list[str]:
        def name_of(compared: ComparedMethod) -> str:
            network = compared.network or self.network
            differences = [
                compared.layers and f"layers {' '.join(map(str, compared.layers))}",
                compared.distance and compared.distance.upper(),
                compared.optimizer and {"sgd": "plain descent", "adam": "Adam"}[compared.optimizer],
                compared.steps and f"{compared.steps} steps",
                compared.step_size and f"step size {compared.step_size:g}",
                compared.keep_noise is not None and ("no blur" if compared.keep_noise else "with blur"),
            ]
            return ", ".join([KINDS[network].label if network else "VGG", *map(str, filter(None, differences))])

        return [compared.name or name_of(compared) for compared in (ComparedMethod(), *self.compare)]

    def rows(self) -> list[Row]:
        methods, names = self.methods(), self.method_names()

        def record(candidate: Candidate, index: int) -> CandidateRecord:
            method = methods[index]
            # A baseline copies the target or fools the classifier, so it must never be recommended.
            is_constructed = candidate.origin == "constructed" or (index > 0 and method.network in BASELINES)
            name, description = candidate.name, candidate.description
            if self.compare:
                name = names[index] if len(self.candidates) == 1 else f"{name}: {names[index]}"
                description = f"Descends {method.loss_in_words}." if len(self.candidates) == 1 else ""
                if description and index and method.descent_in_words != methods[0].descent_in_words:
                    description += f" It uses {method.descent_in_words}."
            series = names[index] if self.compare and candidate.params else candidate.series
            origin: Literal["constructed", "generated"] = "constructed" if is_constructed else "generated"
            return CandidateRecord(
                name=name, origin=origin, description=description, params=candidate.params, series=series
            )

        return [
            Row(record(candidate, method), position, method)
            for position, candidate in enumerate(self.candidates)
            for method in range(len(methods))
        ]

    def judged(self) -> list[CandidateRecord]:
        return [row.record for row in self.rows()]

    def ranking_metric(self) -> str:
        """Compared methods are ranked by a measure that none of them descends."""
        return self.rank_by or ("ssim" if self.compare else "loss")
