"""sFID."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return context.frechet("spatial")


METRIC = Metric(
    "sfid",
    About(
        label="sFID",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The Fréchet distance of 2,023 Inception features that keep their place in the picture, so it also "
        "sees layout.",
        blind_spot="It has FID's bias with n, and rests on only seven channels of one layer.",
        source="Nash et al., 2021",
    ),
    compute,
    needs=("features", "reference", "spatial"),
    presets={"adm": {}},
    is_default=False,
    position=100,
)
