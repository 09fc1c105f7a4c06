"""Peak signal-to-noise ratio."""

from reportgen.core.results import About
from reportgen.metrics.reconstruction import psnr
from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.scores import mean_over_pairs
from reportgen.suites.images.paired.sets import PairMeasure, pair_by_pair
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return mean_over_pairs(context, PairMeasure("psnr", pair_by_pair(psnr)))


METRIC = Metric(
    "psnr",
    About(
        label="PSNR (dB)",
        question="utility",
        kind="number",
        better="higher",
        bounds=(0, None),
        headline=True,
        meaning="How near each reconstruction's 8-bit RGB values lie to its reference picture's, averaged over the "
        "pairs. Halving every error adds 6 dB. An identical pair counts as if one value were one level off.",
        formula=r"\frac{1}{n}\sum_i 10\log_{10}\frac{255^2}{\mathrm{MSE}(x_i,y_i)}",
        blind_spot="It prefers a blur to sharp detail that is slightly misplaced. Super-resolution papers mostly "
        "measure brightness alone, without the border, which gives higher values.",
    ),
    compute,
    needs=("paired", "pictures"),
    position=1,
)
