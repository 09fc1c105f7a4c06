"""The images suite's parts."""

from reportgen.suites.images.catalog import METRICS
from reportgen.suites.images.settings import Settings
from reportgen.suites.suite import Suite, UntypedEvidence, lazy, without_code

SUITE: Suite[Settings, UntypedEvidence] = Suite(
    settings=Settings,
    evidence=UntypedEvidence,
    metrics=without_code(METRICS),
    measure=lazy(f"{__package__}.measure", "measure"),
    open_sets=lazy(f"{__package__}.measure", "open_sets"),
    draw=lazy(f"{__package__}.figures", "draw"),
    weights=lazy(f"{__package__}.measure", "weights_for"),
    private_sets=lazy(f"{__package__}.measure", "private_sets"),
    share_work=lazy(f"{__package__}.measure", "share_work"),
)
