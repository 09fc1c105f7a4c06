"""The coverage suite's parts."""

from reportgen.suites import metrics_in
from reportgen.suites.coverage import metrics
from reportgen.suites.coverage.evidence import Evidence
from reportgen.suites.coverage.findings import Findings
from reportgen.suites.coverage.settings import Settings
from reportgen.suites.suite import Suite, lazy

SUITE: Suite[Settings, Evidence] = Suite(
    settings=Settings,
    evidence=Evidence,
    metrics=metrics_in(metrics),
    measure=lazy(f"{__package__}.measure", "measure"),
    open_sets=lazy(f"{__package__}.measure", "open_sets"),
    draw=lazy(f"{__package__}.figures", "draw"),
    findings=Findings,
)
