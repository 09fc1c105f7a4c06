"""The encoders by name. Choosing one fetches and hashes its weights, but imports no torch."""

import functools
import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from reportgen.core.errors import suggest
from reportgen.core.hashing import digest_of
from reportgen.networks.onnx_sessions import open_session, tensor_files
from reportgen.networks.preprocessing import PROTOCOLS, SQUEEZE_224, Preprocessing, Protocol, bicubic, centre_crop
from reportgen.networks.weights import HUB_ID, Weights, WeightsUnavailableError, hub_file, hub_weights, url_file

if TYPE_CHECKING:
    import torch

DEFAULT, SUBSTITUTE = "inception-2015", "inception-tv"
REPOSITORIES = {
    SUBSTITUTE: "timm/inception_v3.tv_in1k",
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "dinov2-large": "facebook/dinov2-large",
    "clip": "openai/clip-vit-base-patch32",
    "clip-large": "openai/clip-vit-large-patch14-336",
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
}
NAMES = (DEFAULT, *REPOSITORIES, "pixels")

_INCEPTION_URL = (
    "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth"
)
_INCEPTION_HASH = "6726825d"
_CLIP_MEAN, _CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_REVISION = 2
"""Raise this when an architecture's outputs change, so that cached features and networks are not reused."""


@dataclass(frozen=True)
class Encoder:
    """Turns pictures into vectors through one of: a torch module, an ONNX file, or a function of uint8 batches."""

    name: str
    preprocessing: Preprocessing
    weights: Weights | None = None
    outputs: tuple[str, ...] = ("features",)
    module: Callable[[], "torch.nn.Module"] | None = None
    function: Callable[[np.ndarray], Any] | None = None
    variant: str = ""
    """Whatever else decides the outputs."""
    substitute: bool = False
    cacheable: bool = field(default=True, kw_only=True)

    @property
    def network_key(self) -> str:
        weights = self.weights and self.weights.record.sha256
        return digest_of(_REVISION, self.name, weights, self.outputs, self.variant)[:32]

    @property
    def key(self) -> str:
        """Identifies the features that it gives a picture."""
        steps = self.preprocessing
        return digest_of(self.network_key, steps.description, steps.mean, steps.std)[:32]


def known_encoder(written: str, *other_choices: str) -> str:
    """The name as `load_encoder` takes it, or a ValueError with a suggestion."""
    name = written.strip().lower()
    if name not in NAMES and not (name.startswith("timm/") and re.fullmatch(HUB_ID, name)):
        choices = [DEFAULT] if name in ("inception", "inception-v3") else [*NAMES, "timm/MODEL", *other_choices]
        raise ValueError(f"unknown encoder '{name}'; {suggest(name, choices)}")
    return name


def _architecture(builder: str, *arguments: Any) -> Callable[[], "torch.nn.Module"]:
    @functools.cache
    def build() -> "torch.nn.Module":
        import torch

        # A new module draws random weights, which must not shift the seeds of a training loop around us.
        with torch.random.fork_rng(devices=[]):
            return getattr(import_module("reportgen.networks.architectures"), builder)(*arguments).eval()

    return build


def _weights(name: str, file: Path | None) -> Weights:
    if file:
        weights = Weights.at(file, name, file.name, custom=True)
        is_published = name == DEFAULT and weights.record.sha256.startswith(_INCEPTION_HASH)
        return Weights.at(file, name, _INCEPTION_URL) if is_published else weights
    if name == DEFAULT:
        return Weights.at(url_file(_INCEPTION_URL, _INCEPTION_HASH), name, _INCEPTION_URL)
    return hub_weights(name, REPOSITORIES.get(name, name))


def load_encoder(
    name: str | None, weights_file: Path | None = None, protocol: Protocol = "torch-fidelity", *, spatial: bool = False
) -> Encoder:
    """One of NAMES, or `timm/MODEL`. With no name, the default or, failing its download, its substitute."""
    if name is None:
        try:
            return load_encoder(DEFAULT, weights_file, protocol, spatial=spatial)
        except WeightsUnavailableError:
            return replace(load_encoder(SUBSTITUTE, None, protocol, spatial=spatial), substitute=True)
    if name == "pixels":
        return Encoder(name, Preprocessing("box average to 8×8", None), function=_averaged_pixels)
    weights = _weights(name, weights_file)
    if name.startswith("inception"):
        module = _architecture("inception_2015" if name == DEFAULT else "inception_torchvision", weights, spatial)
        return Encoder(name, PROTOCOLS[protocol], weights, ("features", "logits", "spatial")[: 2 + spatial], module)
    if name.startswith("resnet"):
        return Encoder(name, SQUEEZE_224, weights, ("features", "logits"), _architecture("resnet", name, weights))
    config_file = hub_file(REPOSITORIES.get(name, name), "config.json")
    if name.startswith("dinov2"):
        return Encoder(name, SQUEEZE_224, weights, module=_architecture("dinov2", config_file, weights))
    config = json.loads(config_file.read_bytes())
    if name.startswith("clip"):
        side = config["vision_config"].get("image_size", 224)
        description = f"Pillow bicubic resize and centre crop to {side}×{side}"
        steps = Preprocessing(description, (side, side), _CLIP_MEAN, _CLIP_STD, centre_crop())
        return Encoder(name, steps, weights, module=_architecture("clip_images", config_file, weights))
    options = {key: config[key] for key in ("num_classes", "global_pool") if key in config}
    options |= config.get("model_args", {})
    return Encoder(
        name,
        _timm_preprocessing(config["pretrained_cfg"]),
        weights,
        module=_architecture("timm_model", config["architecture"], options, weights),
    )


def _timm_preprocessing(stated: dict[str, Any]) -> Preprocessing:
    _, height, width = stated["input_size"]
    method, fraction = stated.get("interpolation", "bicubic"), stated.get("crop_pct", 1.0)
    description = f"Pillow {method} resize and {fraction:g} centre crop to {height}×{width}"
    crop = centre_crop(fraction, Image.Resampling[method.upper()], round)
    return Preprocessing(description, (height, width), tuple(stated["mean"]), tuple(stated["std"]), crop)


def _averaged_pixels(batch: np.ndarray) -> np.ndarray:
    return np.stack(
        [np.asarray(Image.fromarray(pixels).resize((8, 8), Image.Resampling.BOX)) for pixels in batch]
    ) / np.float32(255)


def onnx_encoder(path: Path) -> Encoder:
    """A user's network of float32 NCHW from 0 to 1. Its first output is the features; one may be named `logits`."""
    session = open_session(path)
    height, width = session.get_inputs()[0].shape[-2:]
    names = [output.name for output in session.get_outputs()]
    if isinstance(height, int) and isinstance(width, int):
        steps = Preprocessing(f"Pillow bicubic resize to {height}×{width}", (height, width), with_pillow=bicubic)
    else:
        steps = Preprocessing("no resize", None)
    weights = Weights.at(path, path.stem, path.name, parts=tensor_files(path))
    return Encoder(path.stem, steps, weights, ("features", *names[1:]))


def function_encoder(name: str, function: Callable[[np.ndarray], Any]) -> Encoder:
    """A user's function of uint8 NHWC batches. Nothing tells when it changes, so its features are never kept."""
    return Encoder(name, Preprocessing("no resize", None), function=function, variant=uuid.uuid4().hex, cacheable=False)
