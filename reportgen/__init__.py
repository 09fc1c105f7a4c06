"""Judge generative image models and publish the evidence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen import metrics
    from reportgen.api import ReportgenError, coverage, gallery, images, run, scm, scm_generate, stats, synthesis

__all__ = [
    "ReportgenError",
    "coverage",
    "gallery",
    "images",
    "metrics",
    "run",
    "scm",
    "scm_generate",
    "stats",
    "synthesis",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `reportgen --help` imports nothing heavy.
    if name == "metrics":
        return import_module("reportgen.metrics")
    if name in __all__:
        return getattr(import_module("reportgen.api"), name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
