"""A method: the loss that is descended, and how."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from reportgen.inputs.sources import Source

FeatureNetwork = Literal["vgg19", "vgg16", "resnet18", "siamese", "pixel"]
Optimizer = Literal["adam", "sgd"]
Distance = Literal["l1", "mse"]

DEFAULT, SUBSTITUTE = "vgg19", "vgg16"
BASELINES = ("pixel", "classifier")
DEFAULT_STEPS = {"adam": 400, "sgd": 12_000}
DEFAULT_STEP_SIZES = {"adam": 0.25, "sgd": 8.0}
_OUTPUTS = {"resnet18": "ResNet-18's pooled features", "siamese": "the Siamese network's embeddings"}


class Kind(NamedTuple):
    label: str
    modules: int = 0
    default_layers: tuple[int, ...] = ()
    repository: str = ""
    coarse_first: bool = True
    """Whether Adam's steps are enlarged at low frequencies. Losses that are not about layout do better without."""
    needs_smoothing: bool = True
    """Whether it pins down a picture's layout but is nearly blind to some of the noise."""


KINDS = {
    "vgg19": Kind("VGG-19", 37, (9,), "timm/vgg19.tv_in1k"),
    "vgg16": Kind("VGG-16", 31, (9,), "timm/vgg16.tv_in1k"),
    "resnet18": Kind("ResNet-18", 9, (9,), "timm/resnet18.a1_in1k", coarse_first=False, needs_smoothing=False),
    # Noise can match its embedding of 32 values, so the two convolutions count too.
    "siamese": Kind("Siamese", 8, (2, 4, 8)),
    "pixel": Kind("Pixels", needs_smoothing=False),
    "classifier": Kind("Classifier only", coarse_first=False, needs_smoothing=False),
}


@dataclass(frozen=True)
class Method:
    network: str | None
    """None for the default, which may be substituted."""
    layers: tuple[int, ...]
    weights: Source | None
    distance: Distance
    optimizer: Optimizer
    steps: int
    step_size: float
    keep_noise: bool = False
    starts: int = 1

    @property
    def kind(self) -> Kind:
        """An unnamed network must also work as its substitute."""
        return KINDS[self.network or SUBSTITUTE]

    @property
    def is_smoothed(self) -> bool:
        return self.optimizer == "adam" and self.kind.needs_smoothing and not self.keep_noise

    @property
    def problem(self) -> str | None:
        """Why its layers or weights do not fit its network."""
        if self.layers and not self.kind.modules:
            return f"{self.network} has no layers to choose from"
        if not all(1 <= layer <= self.kind.modules for layer in self.layers):
            hint = "" if self.network else " (name `network: vgg19` to go deeper)"
            return f"layers of {self.network or 'VGG'} run from 1 to {self.kind.modules}{hint}"
        if self.weights and not self.kind.repository:
            return f"{self.network} takes no weights file"
        return None

    @property
    def loss_in_words(self) -> str:
        if self.network == "classifier":
            return "minus the logarithm of the classifier's probability of an 8; the target is never seen"
        distance = "mean absolute" if self.distance == "l1" else "mean squared"
        if self.network == "pixel":
            return f"the {distance} difference of the pixels"
        network = KINDS[self.network].label if self.network else "VGG"
        if self.network in _OUTPUTS and self.layers == (self.kind.modules,):
            return f"the {distance} difference of {_OUTPUTS[self.network]}"
        modules = "module" if len(self.layers) == 1 else "modules"
        return f"the {distance} difference of {network} activations after {modules} {', '.join(map(str, self.layers))}"

    @property
    def descent_in_words(self) -> str:
        adam = "Adam with a fading blur" if self.is_smoothed else "Adam"
        optimizer = "plain gradient descent" if self.optimizer == "sgd" else adam
        return f"{optimizer}, {self.steps:,} steps of size {self.step_size:g}"
