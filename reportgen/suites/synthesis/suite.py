"""The synthesis suite's parts."""

from reportgen.suites.suite import Suite, UntypedEvidence, lazy, without_code
from reportgen.suites.synthesis.catalog import METRICS
from reportgen.suites.synthesis.settings import Settings

SUITE: Suite[Settings, UntypedEvidence] = Suite(
    settings=Settings,
    evidence=UntypedEvidence,
    metrics=without_code(METRICS),
    measure=lazy(f"{__package__}.measure", "measure"),
    draw=lazy(f"{__package__}.figures", "draw"),
    weights=lazy(f"{__package__}.measure", "weights_for"),
)
