"""The synthesis suite's parts."""

from reportgen.suites import metrics_in
from reportgen.suites.suite import Suite, lazy
from reportgen.suites.synthesis import metrics
from reportgen.suites.synthesis.evidence import Evidence, findings
from reportgen.suites.synthesis.settings import Settings

SUITE = Suite(
    settings=Settings,
    evidence=Evidence,
    metrics=metrics_in(metrics),
    measure=lazy(f"{__package__}.measure", "measure"),
    open_sets=lazy(f"{__package__}.measure", "open_sets"),
    draw=lazy(f"{__package__}.figures", "draw"),
    findings=findings,
    weights=lazy(f"{__package__}.measure", "weights_for"),
)
