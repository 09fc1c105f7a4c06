"""Choosing, fetching and building the ImageNet networks, only as deep as the loss looks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reportgen.core.errors import InputError
from reportgen.networks.partial_weights import partial_hub_weights
from reportgen.networks.weights import Weights, default_or_substitute, hub_weights
from reportgen.suites.synthesis.methods import DEFAULT, KINDS, SUBSTITUTE, Method

if TYPE_CHECKING:
    from torch import nn

_VGG_WIDTHS = (64, 128, 256, 512, 512)
_VGG_CONVOLUTIONS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}


@dataclass(frozen=True)
class Choice:
    """The network that a method really runs with."""

    network: str
    weights: Weights | None = None
    substitute: bool = False


def vgg_layout(network: str) -> list[int | str]:
    """The modules of torchvision's `features`: a convolution's width, "relu" or "pool"."""
    layout: list[int | str] = []
    for width, convolutions in zip(_VGG_WIDTHS, _VGG_CONVOLUTIONS[network], strict=True):
        layout += [width, "relu"] * convolutions
        layout.append("pool")
    return layout


def least_side(network: str, layers: tuple[int, ...]) -> int:
    """The smallest picture that survives the network's pooling."""
    return 2 ** vgg_layout(network)[: max(layers)].count("pool") if network in _VGG_CONVOLUTIONS else 1


def _weights(network: str, method: Method) -> Weights | None:
    repository = KINDS[network].repository
    if method.weights:
        path = method.weights.require_path("the weights")
        if not path.is_file():
            raise InputError(f"{method.weights.label}: the weights must be a file")
        return Weights.at(path, network, path.name, custom=True)
    if network in _VGG_CONVOLUTIONS:
        modules = enumerate(vgg_layout(network)[: max(method.layers)])
        convolutions = [index for index, module in modules if isinstance(module, int)]
        names = [f"features.{index}.{part}" for index in convolutions for part in ("weight", "bias")]
        return partial_hub_weights(network, repository, names)
    return hub_weights(network, repository) if repository else None


def choose_networks(methods: list[Method]) -> list[Choice]:
    """With no network named, the default or, failing its download, its substitute. A named one is never replaced."""

    def choose(network: str) -> list[Choice]:
        return [
            Choice(network, _weights(network, method), substitute=network != DEFAULT)
            for method in methods
            if method.network is None
        ]

    unnamed = iter(default_or_substitute(choose, DEFAULT, SUBSTITUTE))
    return [
        Choice(method.network, _weights(method.network, method)) if method.network else next(unnamed)
        for method in methods
    ]


def build_network(network: str, weights: Weights, depth: int) -> "nn.Sequential":
    """The first `depth` modules, frozen."""
    layers = _vgg(network, weights, depth) if network in _VGG_CONVOLUTIONS else _resnet(weights, depth)
    return layers.requires_grad_(False).eval()


def _vgg(network: str, weights: Weights, depth: int) -> "nn.Sequential":
    from torch import nn

    layers, channels = nn.Sequential(), 3
    for module in vgg_layout(network)[:depth]:
        if isinstance(module, int):
            layers.append(nn.utils.skip_init(nn.Conv2d, channels, module, 3, padding=1))
            channels = module
        else:
            layers.append(nn.ReLU() if module == "relu" else nn.MaxPool2d(2))
    deeper = (f"features.{index}." for index in range(depth, KINDS[DEFAULT].modules))
    weights.load_into(nn.ModuleDict({"features": layers}), ignore=(*deeper, "classifier.", "pre_logits.", "head."))
    return layers


def _resnet(weights: Weights, depth: int) -> "nn.Sequential":
    import torch
    from torchvision.models import resnet18

    with torch.device("meta"):
        model = resnet18()
    weights.load_into(model.to_empty(device="cpu"))
    return torch.nn.Sequential(*list(model.children())[:depth])
