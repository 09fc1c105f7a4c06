"""The scm suite's parts."""

from reportgen.suites import metrics_in
from reportgen.suites.scm import metrics
from reportgen.suites.scm.evidence import Evidence, findings
from reportgen.suites.scm.settings import Settings
from reportgen.suites.suite import Suite, lazy

SUITE = Suite(
    settings=Settings,
    evidence=Evidence,
    metrics=metrics_in(metrics),
    measure=lazy(f"{__package__}.measure", "measure"),
    open_sets=lazy(f"{__package__}.measure", "open_sets"),
    draw=lazy(f"{__package__}.figures", "draw"),
    findings=findings,
    weights=lazy(f"{__package__}.measure", "weights_for"),
    private_sets=lazy(f"{__package__}.measure", "private_sets"),
)
