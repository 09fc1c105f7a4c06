"""The encoders by name. Choosing one fetches and hashes its weights, and only timm's import torch."""

import functools
import json
import re
import uuid
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from reportgen.core.errors import import_optional, suggest
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.packages import installed_versions
from reportgen.core.rounding import Arithmetic
from reportgen.networks.devices import torch_defaults
from reportgen.networks.onnx_sessions import open_session, tensor_files
from reportgen.networks.preprocessing import (
    PROTOCOLS,
    SQUEEZE_224,
    TENSORFLOW_224,
    Preprocessing,
    Protocol,
    bicubic,
    centre_crop,
    without_far_ends,
)
from reportgen.networks.weights import (
    HUB_ID,
    Weights,
    default_or_substitute,
    hub_file,
    hub_weights,
    local_hub_file,
    url_file,
)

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
    "vgg16": "timm/vgg16.tv_in1k",
}
_OPEN_CLIP = {"clip": "timm/vit_base_patch32_clip_224.openai"}
"""The same weights in open_clip's layout, for where OpenAI's repository cannot be reached."""
_OPEN_CLIP_FILE = "open_clip_model.safetensors"
NAMES = (DEFAULT, *REPOSITORIES, "pixels")

_INCEPTION_URL = (
    "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth"
)
_INCEPTION_MIRROR = (
    "https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/pt_inception-2015-12-05-6726825d.pth"
)
_INCEPTION_HASH = "6726825d"
HOW_TO_GET_DEFAULT = (
    f"To use {DEFAULT}, download {_INCEPTION_URL} on any machine, and give the file as --weights or put it in "
    "torch hub's checkpoints folder."
)
"""For whoever gets the substitute. It names no path on this machine, so a report may print it."""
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
    _: KW_ONLY
    cacheable: bool = True
    protocol: Protocol | None = None
    """The protocol that it follows; None where the protocol has no say in its features."""
    text_length: int = 0
    """The tokens of a prompt that it reads, if it is a CLIP, whose `repository` also holds a tokenizer."""
    exact_layers: tuple[str, ...] = ()
    """What stays float32 in mixed precision. Without any, the network has no such form."""
    arithmetic: Arithmetic = "float32"
    arithmetic_note: str = ""
    """What its check of mixed precision found, where that was asked for."""
    repository: str = ""
    caveat: str = ""
    """What readers must know about its numbers."""
    loaded: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """Runners keep the network here, so that it loads once for as long as this object lives."""

    @property
    def has_text_tower(self) -> bool:
        return bool(self.text_length)

    @property
    def network_key(self) -> str:
        weights = self.weights and self.weights.record.sha256
        return digest_of(_REVISION, self.name, weights, self.outputs, self.variant)[:32]

    @property
    def key(self) -> str:
        """Identifies the features that it gives a picture."""
        steps = self.preprocessing
        rounding = () if self.arithmetic == "float32" else (self.arithmetic,)
        return digest_of(self.network_key, steps.description, steps.mean, steps.std, *rounding)[:32]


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
        with torch_defaults():
            return getattr(import_module("reportgen.networks.architectures"), builder)(*arguments).eval()

    return build


def _weights(name: str, repository: str, file: Path | None) -> Weights:
    if file:
        weights = Weights.at(file, name, file.name, custom=True)
        is_published = name == DEFAULT and weights.record.sha256.startswith(_INCEPTION_HASH)
        return Weights.at(file, name, _INCEPTION_URL) if is_published else weights
    if name == DEFAULT:
        return Weights.at(url_file(_INCEPTION_URL, _INCEPTION_HASH, _INCEPTION_MIRROR), name, _INCEPTION_URL)
    if repository in _OPEN_CLIP.values():
        return Weights.at(hub_file(repository, _OPEN_CLIP_FILE), name, repository)
    return hub_weights(name, repository)


@dataclass(frozen=True)
class _Request:
    name: str
    repository: str
    weights: Weights
    protocol: Protocol
    spatial: bool


def _configured(request: _Request, library: str) -> tuple[dict[str, Any], Callable[..., Encoder]]:
    """A hub model's config, and a constructor of encoders that are keyed by it and by the library that builds them."""
    repository = request.repository
    path = hub_file(repository, "config.json")
    weights = replace(request.weights, files=request.weights.files | {str(path): file_digest(path)})
    config = json.loads(path.read_bytes())
    variant = digest_of(config, installed_versions(library))
    return config, functools.partial(Encoder, request.name, weights=weights, variant=variant, repository=repository)


def _inception(request: _Request, architecture: str, caveat: str = "") -> Encoder:
    outputs = ("features", "logits", "spatial") if request.spatial else ("features", "logits")
    module = _architecture(architecture, request.weights, request.spatial)
    steps = PROTOCOLS[request.protocol]
    # Nearly all of its rounding error would arise in the first three convolutions.
    exact = (
        "body.Conv2d_1a_3x3",
        "body.Conv2d_2a_3x3",
        "body.Conv2d_2b_3x3",
        "body.AvgPool",
        "body.avgpool",
        "classifier",
    )
    return Encoder(
        request.name,
        steps,
        request.weights,
        outputs,
        module,
        protocol=request.protocol,
        caveat=caveat,
        exact_layers=exact,
    )


def _resnet(request: _Request) -> Encoder:
    module = _architecture("resnet", request.name, request.weights)
    # The stem, the pooling and the classifier. Most of ResNet-50's error would arise in its first block.
    exact = "model.0.0", "model.0.8", "model.1", *(("model.0.3", "model.0.4.0") if request.name == "resnet50" else ())
    return Encoder(request.name, SQUEEZE_224, request.weights, ("features", "logits"), module, exact_layers=exact)


def _vgg16(request: _Request) -> Encoder:
    return Encoder(request.name, TENSORFLOW_224, request.weights, module=_architecture("vgg16", request.weights))


def _dinov2(request: _Request) -> Encoder:
    config, encoder = _configured(request, "transformers")
    offset = 0.1 if request.protocol == "dgm-eval" else 0
    module = _architecture("dinov2", config, request.weights, offset)
    plain = encoder(SQUEEZE_224, module=module, exact_layers=("model.embeddings",))
    if not offset:
        return plain
    steps = replace(SQUEEZE_224, description=f"{SQUEEZE_224.description}; position embedding offset by {offset}")
    return replace(plain, preprocessing=steps, variant=digest_of(plain.variant, offset), protocol=request.protocol)


def _clip(request: _Request) -> Encoder:
    config, encoder = _configured(request, "transformers")
    if request.repository in _OPEN_CLIP.values():
        config = {}  # The defaults of transformers are OpenAI's ViT-B/32.
    side = config.get("vision_config", {}).get("image_size", 224)
    text_length = config.get("text_config", {}).get("max_position_embeddings", 77)
    description = f"Pillow bicubic resize and centre crop to {side}×{side}"
    steps = Preprocessing(description, (side, side), _CLIP_MEAN, _CLIP_STD, centre_crop)
    module = _architecture("clip_images", config, request.weights)
    exact = "model.vision_model.embeddings", "model.visual_projection", "model.text_model", "model.text_projection"
    return encoder(steps, module=module, text_length=text_length, exact_layers=exact)


def _timm(request: _Request) -> Encoder:
    config, encoder = _configured(request, "timm")
    options = {key: config[key] for key in ("num_classes", "global_pool") if key in config}
    module = _architecture(
        "timm_model", config["architecture"], options | config.get("model_args", {}), request.weights
    )
    return encoder(_timm_preprocessing(request.name, config["pretrained_cfg"]), module=module)


def _timm_preprocessing(name: str, stated: dict[str, Any]) -> Preprocessing:
    timm_data = import_optional("timm.data", f"the {name} encoder")
    config = timm_data.resolve_data_config(pretrained_cfg=stated)
    transform = timm_data.create_transform(**config, normalize=False)
    (_, height, width), mode = config["input_size"], config["crop_mode"]

    def resize(pixels: np.ndarray, _size: tuple[int, int]) -> np.ndarray:
        picture = Image.fromarray(pixels if mode == "squash" else without_far_ends(pixels))
        return transform(picture).permute(1, 2, 0).numpy()

    verb = {"squash": "squash", "border": "resize with a border"}.get(mode, "resize")
    description = f"Pillow {config['interpolation']} {verb} and {config['crop_pct']:g} centre crop to {height}×{width}"
    return Preprocessing(description, (height, width), tuple(config["mean"]), tuple(config["std"]), resize)


_NOT_PUBLISHED = f"Published FID and IS come from {DEFAULT}. Those of {SUBSTITUTE} do not compare."
_BUILDERS: dict[str, Callable[[_Request], Encoder]] = {
    DEFAULT: lambda request: _inception(request, "inception_2015"),
    SUBSTITUTE: lambda request: _inception(request, "inception_torchvision", _NOT_PUBLISHED),
    **dict.fromkeys(("dinov2-small", "dinov2-base", "dinov2-large"), _dinov2),
    **dict.fromkeys(("clip", "clip-large"), _clip),
    **dict.fromkeys(("resnet18", "resnet50"), _resnet),
    "vgg16": _vgg16,
}


def load_encoder(
    name: str | None, weights_file: Path | None = None, protocol: Protocol = "torch-fidelity", *, spatial: bool = False
) -> Encoder:
    """One of NAMES, or `timm/MODEL`. With no name, the default or, failing its download, its substitute."""

    def load(name: str) -> Encoder:
        if name == "pixels":
            return Encoder(name, Preprocessing("box average to 8×8", None), function=_averaged_pixels)

        def build(repository: str) -> Encoder:
            weights = _weights(name, repository, weights_file)
            return _BUILDERS.get(name, _timm)(_Request(name, repository, weights, protocol, spatial))

        if name not in _OPEN_CLIP:
            return build(REPOSITORIES.get(name, name))
        # A copy that is here already comes first, so that the weights' hash stays the same from run to run.
        sources = sorted((REPOSITORIES[name], _OPEN_CLIP[name]), key=lambda one: not local_hub_file(one, "config.json"))
        return default_or_substitute(build, *sources)

    if name:
        return load(name)
    encoder = default_or_substitute(load, DEFAULT, SUBSTITUTE)
    return replace(encoder, substitute=encoder.name != DEFAULT)


def _averaged_pixels(batch: np.ndarray) -> np.ndarray:
    small = [np.asarray(Image.fromarray(pixels).resize((8, 8), Image.Resampling.BOX)) for pixels in batch]
    return np.stack(small) / np.float32(255)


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
