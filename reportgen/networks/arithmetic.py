"""Choosing between float32 and mixed precision, by the hardware and by a trial on the user's own pictures."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from reportgen.core.rounding import MOST_FEATURE_ERROR, MOST_SPREAD_ERROR, Arithmetic
from reportgen.networks.encoders import Encoder
from reportgen.networks.runners import run_encoder


def half_precision_of(device: str) -> Arithmetic | None:
    """The type that the device multiplies faster than float32. It is read, not timed, so that a run repeats."""
    import torch

    if device.startswith("cuda"):
        return "fp16" if torch.version.hip or torch.cuda.get_device_capability(device) >= (7, 0) else None
    if device == "cpu":
        from reportgen.networks.mixed_precision import has_bfloat16_kernels

        # With plain AVX-512, oneDNN only emulates bf16.
        is_emulated = torch.backends.cpu.get_cpu_capability() == "AVX512" and not torch.cpu._is_avx512_bf16_supported()
        return "bf16" if has_bfloat16_kernels() and not is_emulated else None
    return None


def mixed(encoder: Encoder, arithmetic: Arithmetic, device: str) -> Encoder:
    @functools.cache
    def module() -> Any:
        from reportgen.networks.mixed_precision import in_mixed_precision

        return in_mixed_precision(encoder, arithmetic, device)

    return replace(encoder, module=module, arithmetic=arithmetic)


def in_float32(encoder: Encoder, cause: str) -> Encoder:
    return replace(encoder, arithmetic_note=f"{encoder.name} ran in float32, not in mixed precision: {cause}.")


def _relative_error(found: np.ndarray, wanted: np.ndarray) -> float:
    return float(np.linalg.norm(found - wanted) / max(float(np.linalg.norm(wanted)), 1e-15))


def _errors(exact: Encoder, fast: Encoder, device: str, trials: Sequence[Sequence[np.ndarray]]) -> tuple[float, float]:
    """That of the worst set's features, and that of the differences between the first set's."""
    pictures = [pixels for trial in trials for pixels in trial]
    wanted, found = (
        np.stack([vectors[0] for _, vectors in run_encoder(encoder, device, enumerate(pictures))]).astype(float)
        for encoder in (exact, fast)
    )
    if not np.isfinite(found).all():
        return np.inf, np.inf
    ends = np.cumsum([*map(len, trials[:-1])], dtype=int)
    sets = list(zip(np.split(found, ends), np.split(wanted, ends), strict=True))
    return max(starmap(_relative_error, sets)), _relative_error(*(rows - rows.mean(axis=0) for rows in sets[0]))


def fast_if_sound(encoder: Encoder, device: str, trials: Callable[[], Sequence[Sequence[np.ndarray]]]) -> Encoder:
    """The encoder in mixed precision, or else with a note of why not.

    `trials` gives a few pictures of each set, the reference first.
    """
    if not encoder.exact_layers:
        return in_float32(encoder, "only Inception, DINOv2, CLIP and the ResNets have that form")
    if not (arithmetic := half_precision_of(device)):
        return in_float32(encoder, f"this {'processor' if device == 'cpu' else 'GPU'} would gain nothing")
    if not (pictures := list(filter(None, trials()))):
        return in_float32(encoder, "there is no readable picture to check it on")
    fast, most = mixed(encoder, arithmetic, device), MOST_FEATURE_ERROR[arithmetic]
    (error, spread_error), count = _errors(encoder, fast, device, pictures), sum(map(len, pictures))
    if not error <= most:
        found = f"differed by {error:.2%}, and {most:.1%} is allowed" if np.isfinite(error) else "overflowed"
        return in_float32(encoder, f"on {count} of these pictures, the features in {arithmetic} {found}")
    if spread_error > MOST_SPREAD_ERROR[arithmetic]:
        found = f"{arithmetic} moved their differences by {spread_error:.1%}"
        return in_float32(encoder, f"the reference's pictures are so alike that {found}")
    note = f"{arithmetic} with a float32 stem; on {count} of these pictures, features within {error:.2%} of float32"
    checked = replace(fast, arithmetic_note=note)
    checked.loaded.update(fast.loaded)
    return checked
