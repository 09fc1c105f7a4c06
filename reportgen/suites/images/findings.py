"""What an images page concludes from its evidence."""

from dataclasses import dataclass

from reportgen.core.decisions import best_few
from reportgen.core.store import SavedSection
from reportgen.suites.images.evidence import Evidence

_MOST_FEATURED = 7
"""As many as there are colours."""


@dataclass(frozen=True)
class Findings:
    other_encoders: list[str]
    control_metrics: list[str]
    """The keys of the table of controls, in the order of the other tables."""
    featured: list[str]


def featured(saved: SavedSection[Evidence]) -> list[str]:
    """Those that get a line or a column each, best first."""
    return best_few(saved.results, saved.section, _MOST_FEATURED)


def findings(saved: SavedSection[Evidence]) -> Findings:
    evidence, section = saved.evidence, saved.section
    encoders = dict.fromkeys(found.encoder for found in saved.results.select(section=section.name))
    return Findings(
        [encoder for encoder in encoders if encoder and encoder != evidence.encoder],
        [key for key in section.metrics if evidence.baseline and key in evidence.baseline.real],
        featured(saved),
    )
