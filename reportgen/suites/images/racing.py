"""`find_best`: dropping the candidates that have clearly lost, before they are sampled or encoded in full."""

import math
from collections.abc import Sequence

from reportgen.core.progress import log
from reportgen.core.results import MODEL_ORIGINS
from reportgen.metrics.racing import Estimate, Loss, fid_estimate, race
from reportgen.suites.images.classes.evidence import Accuracy
from reportgen.suites.images.context import Context
from reportgen.suites.images.opening import SectionInputs
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.images.settings import are_unequal
from reportgen.suites.metric import Score

_LEAST_READABLE = 100


def drop_losers(real: RealSets, inputs: SectionInputs, seeds: Sequence[int]) -> dict[str, Loss]:
    """Race the first draws. `inputs` then holds all of each survivor, and part of each loser."""
    settings, key = real.settings, real.settings.ranking_metric()

    def draw(name: str, most: int | None) -> None:
        if sampler := inputs.samplers.get(name):
            inputs.draws[name] = sampler.draws(name, seeds, settings.reading, most=most)

    counts = {
        candidate.name: candidate.generator.count if candidate.generator else inputs.draws[candidate.name][0].count
        for candidate in settings.candidates
        if candidate.origin in MODEL_ORIGINS
    }
    sizes = {name: min(count, settings.samples or count) for name, count in counts.items()}
    accuracies: dict[str, Accuracy] = {}

    def estimate(name: str, n: int) -> Estimate | None:
        draw(name, n)
        samples = real.encode(inputs.draws[name][0], n)
        if len(samples) < _LEAST_READABLE or not (real.reference and real.reference.gaussian):
            return None
        if not settings.rank_by and (accuracy := real.labelled(samples).accuracy):
            accuracies[name] = accuracy
        if key != "kid":
            return fid_estimate(real.reference.gaussian, samples.features, sizes[name] if key == "fid" else math.inf)
        kid = settings.catalog[key]
        score = kid.score(Context(samples, real), settings.parameters_of(kid))
        return (
            Estimate(score.value, score.standard_error) if isinstance(score, Score) and score.standard_error else None
        )

    if key == "fid" and not settings.rank_by and are_unequal([size for size in sizes.values() if size]):
        # Whether FID or KID ranks them then depends on who qualifies, which is not known yet.
        log.warning("The candidates differ in size, so none is dropped early. Set --samples, or rank_by.")
        sizes = {}
    losses = race(sizes, estimate, settings.barred)
    for name, victor in [(name, loss.to) for name, loss in losses.items()]:
        # FID does not settle it against a model that often draws the wrong class.
        if {name, victor} <= accuracies.keys() and accuracies[victor].is_far_behind(accuracies[name]):
            del losses[name]
    for name in inputs.draws:
        if loss := losses.get(name):
            log.info("%s: dropped after %s samples, having lost to %s", name, f"{loss.n:,}", loss.to)
            del inputs.draws[name][1:]
            inputs.limits[name] = loss.n
        else:
            draw(name, None)
    return losses
