"""Metrics that do not apply to a section's inputs stay in the results as undefined, and off its pages."""

from reportgen.core.results import Measurement, Results, Section

DOES_NOT_APPLY = "it does not apply"
"""Begins the reason of such a measurement."""


def applicable(results: Results, section: Section) -> list[Measurement]:
    """A section's measurements, but for the metrics that apply to no candidate and that the plan does not name."""
    measured = list(results.select(section=section.name))
    shown = {found.metric for found in measured if not (found.reason or "").startswith(DOES_NOT_APPLY)}
    shown |= {section.rank_by, *(gate.metric for gate in section.gates)}
    return [found for found in measured if found.metric in shown]
