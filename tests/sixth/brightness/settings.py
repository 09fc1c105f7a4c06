from reportgen.core.results import Metric
from reportgen.suites.settings import SuiteSettings

METRICS = {
    "lit": Metric(
        label="Lit pictures",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of pictures whose mean pixel is above the level.",
        formula=r"\frac{1}{n}\sum_i [\bar{x}_i \geq \ell]",
        blind_spot="A blank white picture passes.",
    )
}


class Settings(SuiteSettings):
    suite = "brightness"
    default_title = "Brightness"
    catalog = METRICS

    level: float = 64
    """The mean pixel value from which a picture counts as lit."""
