"""The arithmetic of a section: one for the reference and all candidates."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from reportgen.inputs.listings import decode_all, samples_at
from reportgen.networks.arithmetic import fast_if_sound, in_float32
from reportgen.networks.encoders import Encoder
from reportgen.suites.images.sets import GivenSet

_TRIAL_PICTURES, _LEAST_OF_A_SET = 16, 2
_AMONG_THE_FIRST = 2_000
"""A compressed archive would have to be read whole to reach its last pictures."""


def _some_pictures(given: GivenSet, count: int, seed: int) -> list[np.ndarray]:
    assert given.images
    positions = np.random.default_rng(seed).permutation(min(given.count, _AMONG_THE_FIRST))[:count].tolist()
    return [pixels for _, pixels in decode_all(samples_at(given.images, positions)) if pixels is not None]


def in_fast_arithmetic(sets: Sequence[GivenSet], device: str, seed: int) -> Callable[[Encoder], Encoder]:
    """Gives an encoder in mixed precision, where a seeded few pictures of every set show that to be sound."""
    if ready := next((given for given in sets if given.features or given.statistics), None):
        cause = (
            f"{ready.label} holds ready {'features' if ready.features else 'statistics'}, and all sets must be alike"
        )
        return functools.partial(in_float32, cause=cause)
    tried = list({given.digest: given for given in sets if not given.recording}.values())
    count = max(_LEAST_OF_A_SET, math.ceil(_TRIAL_PICTURES / max(len(tried), 1)))
    trials = functools.cache(lambda: [_some_pictures(given, count, seed) for given in tried])
    return functools.partial(fast_if_sound, device=device, trials=trials)
