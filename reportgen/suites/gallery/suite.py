"""The gallery suite's parts."""

from reportgen.suites import metrics_in
from reportgen.suites.gallery import metrics
from reportgen.suites.gallery.evidence import Evidence
from reportgen.suites.gallery.findings import Findings
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.suite import Suite, lazy

SUITE: Suite[Settings, Evidence] = Suite(
    settings=Settings,
    evidence=Evidence,
    metrics=metrics_in(metrics),
    measure=lazy(f"{__package__}.measure", "measure"),
    open_sets=lazy(f"{__package__}.measure", "open_sets"),
    draw=lazy(f"{__package__}.figures", "draw"),
    findings=Findings,
    weights=lazy(f"{__package__}.measure", "weights_for"),
    private_sets=lazy(f"{__package__}.globs", "private_sets"),
)
