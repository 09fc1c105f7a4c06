"""The images suite's parts."""

from reportgen.suites import registered_metrics
from reportgen.suites.images.evidence import Evidence
from reportgen.suites.images.findings import findings
from reportgen.suites.images.settings import Settings
from reportgen.suites.suite import Suite, lazy

SUITE: Suite[Settings, Evidence] = Suite(
    settings=Settings,
    evidence=Evidence,
    metrics=registered_metrics(),
    measure=lazy(f"{__package__}.measure", "measure"),
    draw=lazy(f"{__package__}.figures", "draw"),
    floor=lazy(f"{__package__}.figures", "floor"),
    findings=findings,
    open_sets=lazy(f"{__package__}.section_sets", "open_sets"),
    weights=lazy(f"{__package__}.opening", "weights_for"),
    private_sets=lazy(f"{__package__}.opening", "private_sets"),
    share_work=lazy(f"{__package__}.measure", "share_work"),
)
