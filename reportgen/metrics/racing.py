"""Finding the lowest of several noisy scores, in rounds that double the samples of those still in the race."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from statistics import NormalDist

from reportgen.metrics.frechet import Gaussian
from reportgen.metrics.jackknife import fid_jackknife
from reportgen.metrics.rows import Rows

FIRST_ROUND = 250
_RISK = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    drift: float = 0.0
    """How far the value is expected to move by the time that every sample is in."""


@dataclass(frozen=True)
class Loss:
    to: str
    n: int


def fid_estimate(reference: Gaussian, samples: Rows, final_n: float) -> Estimate:
    found = fid_jackknife(reference, samples)
    drift = (found.corrected - found.value) * (1 - samples.shape[0] / final_n)
    return Estimate(found.value, found.standard_error, drift)


def _has_lost(own: Estimate, leader: Estimate, z: float) -> bool:
    """A narrow model looks too good at small n, by more than the jackknife says. So the loser gets twice its drift."""
    gap = own.value - leader.value + min(0.0, 2 * (own.drift - leader.drift))
    return gap > z * math.hypot(own.standard_error, leader.standard_error)


def race(
    sizes: Mapping[str, int], estimate: Callable[[str, int], Estimate | None], barred: Collection[str] = ()
) -> dict[str, Loss]:
    """Who clearly loses, and when. The `barred` cannot lead, and one without an estimate stays in."""
    rounds = [FIRST_ROUND * 2**step for step in range((max(sizes.values(), default=0) // FIRST_ROUND).bit_length() - 1)]
    # The true winner meets every rival in every round.
    z = NormalDist().inv_cdf(1 - _RISK / max(1, (len(sizes) - 1) * len(rounds)))
    losses: dict[str, Loss] = {}
    for n in rounds:
        running = sorted(name for name, size in sizes.items() if name not in {*losses, *barred} and size > n)
        found = {name: own for name in running if len(running) > 1 and (own := estimate(name, n))}
        if found:
            leader = min(found, key=lambda name: found[name].value + found[name].drift)
            losses |= {name: Loss(leader, n) for name, own in found.items() if _has_lost(own, found[leader], z)}
    return losses
