"""Judge generative image models and publish the evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen import metrics
    from reportgen.api import coverage, gallery, images, load, run, scm, scm_generate, stats, study, synthesis
    from reportgen.core.errors import ReportgenError
    from reportgen.core.results import Measurement, Results
    from reportgen.core.warning import ReportgenWarning
    from reportgen.evaluator import Evaluator
    from reportgen.suites.images.own_metrics import metric

__all__ = [
    "Evaluator",
    "Measurement",
    "ReportgenError",
    "ReportgenWarning",
    "Results",
    "coverage",
    "gallery",
    "images",
    "load",
    "metric",
    "metrics",
    "run",
    "scm",
    "scm_generate",
    "stats",
    "study",
    "synthesis",
]

_HOMES = {
    "Evaluator": "evaluator",
    "Measurement": "core.results",
    "ReportgenError": "core.errors",
    "ReportgenWarning": "core.warning",
    "Results": "core.results",
    "metric": "suites.images.own_metrics",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `reportgen --help` imports nothing heavy.
        if name == "metrics":
            return import_module("reportgen.metrics")
        if name in __all__:
            return getattr(import_module(f"reportgen.{_HOMES.get(name, 'api')}"), name)
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
