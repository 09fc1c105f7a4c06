"""A user's function as an encoder."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.hashing import digest_of
from reportgen.inputs.code import Code
from reportgen.networks.encoders import Encoder, function_encoder
from reportgen.networks.preprocessing import Preprocessing


@dataclass(frozen=True)
class RawEncoder(Encoder):
    """Takes batches of the stored values, of any type and shape, in place of uint8 pictures."""


def weight_sums(code: Code) -> np.ndarray:
    """For a torch module, the summed size of each parameter, which any training changes. Otherwise empty."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(code.target, torch.nn.Module)):
        return np.zeros(0)
    return np.array([float(tensor.detach().float().abs().sum()) for tensor in code.target.parameters()])


def user_encoder(code: Code, version: str, raw: bool) -> Encoder:
    """Only a stated version tells when a function changes, so only then are its features kept."""
    function, torch = code.load(), sys.modules.get("torch")
    if torch and isinstance(function, torch.nn.Module) and not raw:
        from reportgen.networks.user_modules import module_encoder

        encoder = module_encoder(code.name, function)
    else:
        encoder = function_encoder(code.name, function)
    if raw:
        steps = Preprocessing("the raw arrays", None)
        encoder = RawEncoder(code.name, steps, function=encoder.function, variant=encoder.variant, cacheable=False)
    return replace(encoder, variant=digest_of(code.identity, version), cacheable=True) if version else encoder
