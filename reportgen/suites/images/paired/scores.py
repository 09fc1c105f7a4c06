"""A paired metric's score: the mean over pairs, with its error."""

import math
from itertools import compress

import numpy as np

from reportgen.core.blocks import in_blocks, sketch_of
from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.sets import PairMeasure
from reportgen.suites.metric import Result, Score, Undefined


def mean_over_pairs(context: Context, measure: PairMeasure) -> Result:
    """Reference pictures without a usable reconstruction count as left out, so that no gate passes without them."""
    paired, samples = context.paired, context.samples
    join = paired.join(samples.given)
    if not join.is_usable[paired.chosen].any():
        return Undefined(join.obstacle or "no picture of the subset has a reconstruction", len(samples))
    values = paired.values(samples.given, measure)
    is_known = ~np.isnan(values)
    if not (n := int(is_known.sum())):
        return Undefined(
            f"it needs pictures of at least {measure.least_side}×{measure.least_side} pixels", len(samples)
        )
    context.pair_values[measure.key] = values
    partners, known = join.partner[paired.chosen][is_known].tolist(), values[is_known]
    by_position = dict(zip(partners, known.tolist(), strict=True))
    originals = {
        own: paired.reference.whole[at].name for at, own in zip(paired.chosen, join.partner[paired.chosen], strict=True)
    }
    columns = {"rebuilds": originals, measure.key: by_position}
    return Score(
        float(known.mean()),
        n,
        standard_error=float(known.std(ddof=1)) / math.sqrt(n) if n > 1 else None,
        degrees_of_freedom=n - 1 if n > 1 else None,
        left_out=int((~join.is_usable).sum()),
        smaller_side=n if len(paired.chosen) < paired.is_rebuilt.sum() else None,
        per_sample={key: [cells.get(entry.position) for entry in samples.entries] for key, cells in columns.items()},
        sketch=sketch_of(entry.key for entry in compress(paired.reference.whole, join.is_usable)),
        **in_blocks([paired.reference.whole[at].key for at in compress(paired.chosen, is_known)], known),
    )
