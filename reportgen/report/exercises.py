"""Exercises that fit any suite, with numbers drawn from the run by a seed."""

import random
from dataclasses import dataclass

from reportgen.core.decisions import contenders
from reportgen.core.gates import Gate
from reportgen.core.intervals import wilson_interval
from reportgen.core.results import About, Measurement, Results, Section, Status
from reportgen.core.verdicts import decide
from reportgen.report.numbers import shown_gate, shown_value
from reportgen.report.tables import SectionTables


@dataclass(frozen=True)
class Variant:
    """What `templates/exercises/any.md.j2` asks about."""

    metric: About
    gate: str
    outcomes: list[tuple[str, str, Status]]
    """Candidate, value and status under the new gate."""
    share: tuple[Measurement, About, tuple[float, float], tuple[float, float]] | None
    """A share of independent samples, its interval, and its interval with `factor` times the samples."""
    factor: int


def variant_of(results: Results, section: Section, rng: random.Random) -> Variant | None:
    columns = {
        column: [found for found in results.select(None, *column, section.name) if found.value is not None]
        for column in SectionTables(results, section).headlines
    }
    usable = [found for (key, _), found in columns.items() if found and section.metrics[key].better]
    if not usable:
        return None
    chosen = rng.choice([found for found in usable if len({m.value for m in found}) > 1] or usable)
    metric, values = section.metrics[chosen[0].metric], [found.value or 0 for found in chosen]
    limit = rng.uniform(min(values), max(values)) if min(values) < max(values) else values[0] * rng.uniform(0.7, 1.3)
    rounded = {"share": f"{min(limit, 1):.2f}", "count": f"{limit:.0f}", "number": f"{limit:.2g}"}[metric.kind]
    gate = Gate(
        metric=chosen[0].metric,
        operator=">=" if metric.better == "higher" else "<=",
        threshold=f"{float(rounded):g}",
    )
    if any((declared.metric, declared.limit) == (gate.metric, gate.limit) for declared in section.gates):
        gate.threshold = f"{float(gate.limit) * 0.9:.2g}" if gate.limit else "0.1"
    outcomes = [(found.candidate, shown_value(found, metric), decide(gate, found)[0]) for found in chosen]
    factor, share = rng.choice((4, 10, 25)), None
    rivals = contenders(results, section)
    sampled = [m for m in results.select(section=section.name) if m.candidate in rivals]
    if shares := [m for m in sampled if m.total and m.independent and not m.draws]:
        found = rng.choice([m for m in shares if m.count not in (0, m.total)] or shares)
        intervals = [wilson_interval((found.count or 0) * times, (found.total or 0) * times) for times in (1, factor)]
        share = (found, section.metrics[found.metric], intervals[0], intervals[1])
    return Variant(metric, shown_gate(gate, metric), outcomes, share, factor)
