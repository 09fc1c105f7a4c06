"""A copy of a network that computes in half precision, but for the layers where rounding does most harm."""

import copy
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from reportgen.core.rounding import Arithmetic
from reportgen.networks.architectures import FoldedBlock
from reportgen.networks.devices import exact_float32, torch_defaults
from reportgen.networks.encoders import Encoder

_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


class _PackedConvolution(nn.Module):
    """oneDNN's convolution. Unlike torch's, it keeps its weights packed, and adds a float32 bias before rounding."""

    def __init__(self, conv: nn.Conv2d, dtype: torch.dtype, *, relu: bool) -> None:
        super().__init__()
        self._geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        self._weight, self._bias = conv.weight.to(dtype), conv.bias
        self._activation = "relu" if relu else "none"
        self._packed: dict[torch.Size, torch.Tensor] = {}

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        onednn, size = torch.ops.mkldnn, batch.shape[1:]
        if size not in self._packed:
            self._packed[size] = onednn._reorder_convolution_weight(self._weight, *self._geometry, [*batch.shape])
        batch = batch.to(self._weight.dtype, memory_format=torch.channels_last)
        return onednn._convolution_pointwise(
            batch, self._packed[size], self._bias, *self._geometry, self._activation, [], ""
        )


class _PackedLinear(nn.Module):
    """The same for a linear layer."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._packed, self._bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight.to(dtype), 1024), layer.bias
        # A transformer's square layers are those of its attention, which a CPU computes faster in float32.
        self._output_type = torch.float32 if layer.in_features == layer.out_features else dtype

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        batch = batch.to(self._packed.dtype)
        return torch.ops.mkldnn._linear_pointwise(batch, self._packed, self._bias, "none", [], "").to(self._output_type)


class _MaxPool(nn.Module):
    """On a CPU, torch's own also finds where each maximum lies, which takes several times as long."""

    def __init__(self, pool: nn.MaxPool2d, dtype: torch.dtype) -> None:
        super().__init__()
        self._pool: Any = pool
        self._dtype = dtype

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        pool, batch = self._pool, batch.to(self._dtype)
        if pool.padding:
            batch = nn.functional.pad(batch, [pool.padding] * 4, value=-torch.inf)
        for axis in (2, 3):
            first, *others = batch.unfold(axis, pool.kernel_size, pool.stride).unbind(-1)
            for other in others:
                first = torch.maximum(first, other)
            batch = first
        return batch


class _PictureByPicture(nn.Sequential):
    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return torch.cat([nn.Sequential.forward(self, picture) for picture in batch.split(1)])


def _unbatch_stem(network: nn.Module) -> None:
    """Up to the last max pool, a whole batch's activations outgrow a CPU's cache, and each needs fresh pages."""
    for parent in [layer for layer in network.modules() if isinstance(layer, nn.Sequential | nn.ModuleDict)]:
        children = list(parent.named_children())
        if pools := [index for index, (_, layer) in enumerate(children) if isinstance(layer, _MaxPool)]:
            stem = dict(children[: pools[-1] + 1])
            for name in stem:
                parent.set_submodule(name, nn.Identity())
            parent.set_submodule(children[0][0], _PictureByPicture(*stem.values()))


def _cast_input(dtype: torch.dtype, _layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return inputs[0].to(dtype), *inputs[1:]


def _fold_batch_norms(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for (name, conv), (next_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.set_submodule(name, nn.utils.fuse_conv_bn_eval(conv, norm).requires_grad_(False))
                parent.set_submodule(next_name, nn.Identity())


def _offset_rounding(dtype: torch.dtype, layer: Any, inputs: tuple[torch.Tensor, ...], _output: Any) -> None:
    """Rounded weights shift each output by their error times the mean input. The bias takes that back."""
    error = layer.weight - layer.weight.to(dtype).float()
    if isinstance(layer, nn.Conv2d):
        layer.bias += error.sum((2, 3)) @ inputs[0].mean((0, 2, 3))
    else:
        layer.bias += error @ inputs[0].flatten(0, -2).mean(0)


def _correct_biases(network: nn.Module, halved: list[nn.Module], dtype: torch.dtype, size: tuple[int, int]) -> None:
    """The mean inputs are those of seeded noise with a photograph's spectrum, so that no set changes the network."""
    seeded = torch.Generator().manual_seed(0)
    octaves = (torch.randn(4, 3, 2**octave, 2**octave, generator=seeded) for octave in range(1, 7))
    noise = sum(nn.functional.interpolate(octave, size, mode="bilinear") for octave in octaves) / 4
    with ExitStack() as hooks, exact_float32("cpu"):
        for layer in halved:
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                hooks.enter_context(layer.register_forward_hook(partial(_offset_rounding, dtype)))
        network(noise)


@torch_defaults()
def in_mixed_precision(encoder: Encoder, arithmetic: Arithmetic, device: str) -> nn.Module:
    """Convolutions and linear layers compute in half precision, but for those in the encoder's `exact_layers`.

    Whatever adds them to float32 stays float32, as a transformer's residual stream and its norms do.
    """
    assert encoder.module and encoder.preprocessing.size
    network, half = copy.deepcopy(encoder.module()).cpu().requires_grad_(False), _TYPES[arithmetic]
    _fold_batch_norms(network)
    layers = dict(network.named_modules())
    exact = tuple(f"{name}." for name in encoder.exact_layers)
    halved = {name: layer for name, layer in layers.items() if not f"{name}.".startswith(exact)}
    # Only oneDNN adds a float32 bias. One that is rounded in turn would undo the correction.
    if has_onednn := (device, arithmetic) == ("cpu", "bf16") and has_bfloat16_kernels():
        _correct_biases(network, [*halved.values()], half, encoder.preprocessing.size)
    network.to(memory_format=torch.channels_last)
    for name, layer in layers.items():
        dtype = half if name in halved else torch.float32
        if isinstance(layers[name.rpartition(".")[0]], FoldedBlock):
            continue
        if has_onednn and isinstance(layer, FoldedBlock):
            network.set_submodule(name, _PackedConvolution(layer.conv, dtype, relu=True))
        elif has_onednn and isinstance(layer, nn.Conv2d) and "embeddings" not in name:  # Those read its weight.
            network.set_submodule(name, _PackedConvolution(layer, dtype, relu=False))
        elif has_onednn and isinstance(layer, nn.Linear) and name in halved:
            network.set_submodule(name, _PackedLinear(layer, dtype))
        elif device == "cpu" and isinstance(layer, nn.MaxPool2d):
            network.set_submodule(name, _MaxPool(layer, dtype))
        elif isinstance(layer, FoldedBlock | nn.Conv2d | nn.Linear | nn.AdaptiveAvgPool2d):
            layer.to(dtype).register_forward_pre_hook(partial(_cast_input, dtype))
    _unbatch_stem(network)
    return network.to(device)


def has_bfloat16_kernels() -> bool:
    """Whether oneDNN takes bf16 here, be it by emulation."""
    return bool(torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())
