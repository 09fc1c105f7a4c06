"""What an images page concludes from its evidence."""

from dataclasses import dataclass

from reportgen.core.decisions import ranked
from reportgen.core.store import SavedSection
from reportgen.suites.images.evidence import Evidence

_MOST_FEATURED = 5


@dataclass(frozen=True)
class Findings:
    other_encoders: list[str]
    control_metrics: list[str]
    """The keys of the table of controls, in the order of the other tables."""
    measured: list[str]
    """The candidates that have both precision and recall."""
    featured: list[str]


def featured(saved: SavedSection[Evidence]) -> list[str]:
    """Those that get a line or a column each: all, but of a long sweep only the best."""
    section = saved.section
    swept = [c.name for c in section.candidates if c.params and not c.dropped]
    order = [found.candidate for found in ranked(saved.results, section, section.rank_by, swept)]
    best = [*dict.fromkeys([*order, *swept])][:_MOST_FEATURED]
    return [c.name for c in section.candidates if c.name in best or not c.params]


def findings(saved: SavedSection[Evidence]) -> Findings:
    evidence, section = saved.evidence, saved.section
    encoders = dict.fromkeys(found.encoder for found in saved.results.select(section=section.name))
    return Findings(
        [encoder for encoder in encoders if encoder and encoder != evidence.encoder],
        [key for key in section.metrics if evidence.baseline and key in evidence.baseline.real],
        [
            c.name
            for c in section.candidates
            if None not in (saved.value(c.name, "precision"), saved.value(c.name, "recall"))
        ],
        featured(saved),
    )
