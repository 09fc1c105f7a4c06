"""FID excess."""

import statistics

import numpy as np

from reportgen.core.results import About
from reportgen.metrics import Gaussian
from reportgen.metrics.jackknife import fid_jackknife
from reportgen.metrics.rows import ChosenRows, Rows
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result

_MOST_SAMPLES, _MOST_BLOCKS = 10_000, 3
_LEAST_SAMPLES = 20


def _corrected(target: Gaussian, features: Rows, available: int, size: int) -> float:
    """The mean over a few disjoint blocks of the first rows. They must have one size, or the bias would not cancel."""
    starts = range(0, min(available // size, _MOST_BLOCKS) * size, size)
    return statistics.fmean(fid_jackknife(target, features[start : start + size]).corrected for start in starts)


def compute(context: Context) -> Result:
    if lacking := context.lacks_reference(2 * _LEAST_SAMPLES):
        return lacking
    # The second half of the reference is the target at every n. The first plays a perfect model.
    real, half = context.reference, len(context.reference) // 2
    size = min(len(context.samples), half, _MOST_SAMPLES)
    second_half = ChosenRows(real.features, np.arange(half, len(real)))
    target = Gaussian(**real.kept("second half", lambda: vars(Gaussian.fit(second_half))))
    perfect = real.kept(["perfect", size], lambda: {"fid": np.array(_corrected(target, real.features, half, size))})
    own = _corrected(target, context.samples.features, len(context.samples), size)
    return context.whole_set(own - float(perfect["fid"]), min(len(context.samples) // size, _MOST_BLOCKS) * size)


METRIC = Metric(
    "fid_excess",
    About(
        label="FID excess",
        question="fidelity",
        kind="number",
        better="lower",
        meaning="How much higher the FID is than that of as many real images, once the jackknife has taken the bias "
        "with n out of both. A perfect model scores about 0, with any number of samples.",
        formula=r"F^{*}(Y)-F^{*}(X),\quad F^{*}=nF-\frac{n-1}{n}\sum_i F_{-i}",
        blind_spot="It is measured against half of the reference, so it does not compare with a published FID. Below "
        "1,000 samples it is noisy, and still flatters a model with too little variety.",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=_LEAST_SAMPLES,
    position=20,
)
