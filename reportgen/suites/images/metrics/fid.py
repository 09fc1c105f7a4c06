"""FID."""

from reportgen.suites.fid import FID
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return context.frechet("features", with_error=True)


METRIC = Metric(
    "fid",
    FID,
    compute,
    needs=("features", "reference"),
    position=10,
)
