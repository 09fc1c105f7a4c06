"""Structural similarity."""

from functools import partial

from reportgen.core.models import PlanModel
from reportgen.core.results import About
from reportgen.metrics.reconstruction import GAUSSIAN_WINDOW, ssim
from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.scores import mean_over_pairs
from reportgen.suites.images.paired.sets import PairMeasure, pair_by_pair
from reportgen.suites.metric import Metric, Result


class Parameters(PlanModel):
    padded: bool = False
    """Mirror the borders, as torchmetrics does. Otherwise only windows inside the picture count, as in scikit-image."""


def compute(context: Context, parameters: Parameters) -> Result:
    compare = pair_by_pair(partial(ssim, padded=parameters.padded))
    return mean_over_pairs(context, PairMeasure("ssim", compare, parameters.padded, GAUSSIAN_WINDOW.side))


METRIC = Metric(
    "ssim",
    About(
        label="SSIM",
        question="utility",
        kind="number",
        better="higher",
        bounds=(-1, 1),
        headline=True,
        meaning="How well each reconstruction keeps its reference picture's brightness, contrast and pattern, in "
        "Gaussian windows of 11×11 pixels (σ = 1.5), averaged over channels and pairs. It is 1 for equal pictures.",
        formula=r"\frac{(2\mu_x\mu_y + c_1)(2\sigma_{xy} + c_2)}"
        r"{(\mu_x^2 + \mu_y^2 + c_1)(\sigma_x^2 + \sigma_y^2 + c_2)}",
        blind_spot="A shift by one pixel, or a texture drawn anew, costs far more than the eye would charge. Plain "
        "backgrounds raise it. Pictures smaller than the window are left out.",
        source="Wang, Bovik, Sheikh and Simoncelli, 2004",
    ),
    compute,
    needs=("paired", "pictures"),
    parameters=Parameters(),
    position=2,
)
