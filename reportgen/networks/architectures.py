"""The torch modules behind the encoders. Each maps a normalised NCHW batch to a tuple of 2-D outputs."""

import copy
import io
import math
from collections.abc import Callable
from types import MethodType
from typing import Any

import torch
from torch import nn

from reportgen.core.errors import InputError, import_optional
from reportgen.core.progress import quiet
from reportgen.networks.clip_layout import as_transformers
from reportgen.networks.weights import Tensors, Weights


class FoldedBlock(nn.Module):
    """Convolution, batch norm and ReLU as one step, which spares a GPU two passes over the activations."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.conv = nn.utils.fuse_conv_bn_eval(block.conv.eval(), block.bn.eval())

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        conv = self.conv
        if batch.is_cuda and torch.version.cuda:  # AMD's GPUs are called cuda too, and have no cuDNN.
            return torch.cudnn_convolution_relu(batch, conv.weight, conv.bias, conv.stride, conv.padding, (1, 1), 1)
        return conv(batch).relu_()


class Inception(nn.Module):
    """Pooled features, logits and, if asked, the spatial features of sFID."""

    def __init__(self, layers: nn.Module, spatial: bool) -> None:
        super().__init__()
        self.spatial = spatial
        for name, block in list(layers.named_modules()):
            if hasattr(block, "bn"):
                layers.set_submodule(name, FoldedBlock(block))
        *body, (_, self.classifier) = layers.named_children()
        # Both Inception classes register their layers in the order of use.
        self.body = nn.ModuleDict({name: layer for name, layer in body if name != "dropout"})

    def forward(self, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        extra = []
        for name, layer in self.body.items():
            batch = layer(batch)
            if self.spatial and name == "Mixed_6d":
                # TensorFlow's `mixed_6/conv` is this block's 1×1 branch, which comes first in its output.
                extra.append(batch[:, :7].permute(0, 2, 3, 1).flatten(1))
        features = batch.flatten(1)
        return features, self.classifier(features), *extra


def inception_2015(weights: Weights, spatial: bool) -> nn.Module:
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

    # torch-fidelity would unpickle the file, so it gets a copy of the safely loaded tensors.
    tensors = io.BytesIO()
    torch.save(weights.load(), tensors)
    tensors.seek(0)
    try:
        layers = FeatureExtractorInceptionV3("inception", ["2048"], feature_extractor_weights_path=tensors)
    except RuntimeError as error:
        raise InputError(f"{weights.path} does not hold the tensors of the 2015 Inception network") from error
    layers.fc.bias = None  # The published Inception Score uses logits without the bias.
    return Inception(layers, spatial)


def inception_torchvision(weights: Weights, spatial: bool) -> nn.Module:
    from torchvision.models import Inception3

    layers = Inception3(aux_logits=False, init_weights=False)
    weights.load_into(layers, ignore=("AuxLogits.",))
    return Inception(layers, spatial)


class Outputs(nn.Module):
    """A model, and the function that gets the wanted outputs from it."""

    def __init__(self, model: nn.Module, read: Callable[[Any, torch.Tensor], tuple[torch.Tensor, ...]]) -> None:
        super().__init__()
        self.model, self.read = model, read

    def forward(self, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.read(self.model, batch)


def resnet(name: str, weights: Weights) -> nn.Module:
    from torchvision.models import get_model

    model = get_model(name)
    weights.load_into(model)
    *body, classifier = model.children()
    parts = nn.ModuleList([nn.Sequential(*body, nn.Flatten()), classifier])

    def features_and_logits(parts: nn.ModuleList, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features = parts[0](batch)
        return features, parts[1](features)

    return Outputs(parts, features_and_logits)


def _vgg_as_torchvision(tensors: Tensors) -> Tensors:
    """timm stores VGG's linear layers as convolutions, under other names."""
    for timm_name, name in (("pre_logits.fc1", "classifier.0"), ("pre_logits.fc2", "classifier.3")):
        if {f"{timm_name}.weight", f"{timm_name}.bias"} <= tensors.keys():
            tensors[f"{name}.weight"] = tensors.pop(f"{timm_name}.weight").flatten(1)
            tensors[f"{name}.bias"] = tensors.pop(f"{timm_name}.bias")
    return tensors


def vgg16(weights: Weights) -> nn.Module:
    """Up to the ReLU after the second linear layer: torch-fidelity's `fc2_relu`."""
    from torchvision.models import get_model

    with torch.device("meta"):
        model = get_model("vgg16", init_weights=False)
    model.classifier = model.classifier[:5]
    weights.load_into(model.to_empty(device="cpu"), ("classifier.6.", "head."), _vgg_as_torchvision)
    return Outputs(model, lambda model, batch: (model(batch),))


def transformers_model(
    class_name: str, stated: dict[str, Any], weights: Weights, convert: Callable[[Tensors], Tensors] = dict
) -> Any:
    transformers = import_optional("transformers", f"the {weights.record.network} encoder")
    model_class = getattr(transformers, class_name)
    config = model_class.config_class.from_dict(copy.deepcopy(stated))
    options = {"dtype": torch.float32, "output_loading_info": True, "ignore_mismatched_sizes": True}
    with quiet(transformers):
        model, loading = model_class.from_pretrained(None, config=config, state_dict=convert(weights.load()), **options)
    if loading["missing_keys"] or loading["mismatched_keys"]:
        raise InputError(f"{weights.path} does not hold the tensors of {weights.record.network}")
    return model.eval()


def dinov2(config: dict[str, Any], weights: Weights, offset: float) -> nn.Module:
    """The authors add an `offset` of 0.1 to the grid's side when they resample the position embedding."""
    model = transformers_model("Dinov2Model", config, weights)
    # It is resampled for 224×224 once here, not again for every picture.
    stored, side = model.embeddings.position_embeddings.detach(), 224 // model.config.patch_size
    stored_side = math.isqrt(stored.shape[1] - 1)
    grid = stored[:, 1:].unflatten(1, (stored_side, stored_side)).permute(0, 3, 1, 2)
    if side != stored_side:
        target: dict[str, Any] = {"scale_factor": (side + offset) / stored_side} if offset else {"size": side}
        grid = nn.functional.interpolate(grid, mode="bicubic", **target)
    positions = torch.cat([stored[:, :1], grid.flatten(2).mT], dim=1)
    model.embeddings.position_embeddings = nn.Parameter(positions)
    model.embeddings.interpolate_pos_encoding = MethodType(lambda own, *_: own.position_embeddings, model.embeddings)
    return Outputs(model, lambda model, batch: (model(pixel_values=batch).pooler_output,))


def clip_images(config: dict[str, Any], weights: Weights) -> nn.Module:
    model = transformers_model("CLIPModel", config, weights, as_transformers)
    return Outputs(model, lambda model, batch: (model.visual_projection(model.vision_model(batch).pooler_output),))


def timm_model(architecture: str, options: dict[str, Any], weights: Weights) -> nn.Module:
    model = import_optional("timm", f"the {weights.record.network} encoder").create_model(architecture, **options)
    weights.load_into(model)
    return Outputs(model, lambda model, batch: (model.forward_head(model.forward_features(batch), pre_logits=True),))
