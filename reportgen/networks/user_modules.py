"""A user's torch module as an encoder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from reportgen.core.errors import InputError
from reportgen.networks.devices import exact_float32
from reportgen.networks.encoders import Encoder, function_encoder


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Each part gets its own flag back: a training loop often keeps some frozen."""
    flags = {part: part.training for part in module.modules()}
    module.eval()
    try:
        # Under inference mode, whatever the module keeps from a call could no longer be trained.
        with torch.no_grad():
            yield
    finally:
        for part, was_training in flags.items():
            part.training = was_training


def _first_tensor(output: Any, name: str) -> torch.Tensor:
    while isinstance(output, Mapping | tuple | list) and output:
        output = next(iter(output.values() if isinstance(output, Mapping) else output))
    if not isinstance(output, torch.Tensor):
        raise InputError(f"the encoder {name} returned {type(output).__name__}, not a tensor")
    return output


def module_encoder(name: str, module: nn.Module) -> Encoder:
    """It gets float NCHW from 0 to 1, on its own device and in its own type. Its first output is the features.

    They are never cached: a hash of the state dict would miss its code, hooks and plain attributes.
    """
    if isinstance(module, nn.parallel.DistributedDataParallel):
        module = module.module  # The wrapper would wait for the other ranks at every call.

    def encode(pixels: np.ndarray) -> torch.Tensor:
        floats = (tensor for tensor in chain(module.parameters(), module.buffers()) if tensor.is_floating_point())
        like = next(floats, torch.empty(0, dtype=torch.float32))
        batch = torch.from_numpy(pixels).to(like.device).permute(0, 3, 1, 2).contiguous()
        scaled = batch.to(torch.promote_types(like.dtype, torch.float32)) / 255
        with _evaluating(module), exact_float32(str(like.device)):
            return _first_tensor(module(scaled.to(like.dtype)), name)

    return function_encoder(name, encode)
