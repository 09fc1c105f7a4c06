"""A section's sweeps as curves: which parameter runs along each, and which candidates lie on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.core.params import Value, name_of, value_order
from reportgen.core.results import CandidateRecord


@dataclass(frozen=True)
class SweepCurve:
    parameter: str
    label: str
    """Its series and the values of its other parameters, where they differ from another curve's."""
    candidates: list[CandidateRecord]
    """In the order of the parameter."""

    def value(self, candidate: CandidateRecord) -> Value:
        return candidate.params[self.parameter]


def _varying(candidates: Sequence[CandidateRecord]) -> dict[str, set[Value]]:
    values = {key: {candidate.params[key] for candidate in candidates} for key in candidates[0].params}
    return {key: own for key, own in values.items() if len(own) > 1}


def curves_of(candidates: Sequence[CandidateRecord]) -> list[SweepCurve]:
    """A curve runs along the numeric parameter with the most values. The others, and the series, each split it."""
    by_keys: dict[frozenset[str], list[CandidateRecord]] = {}
    for candidate in candidates:
        by_keys.setdefault(frozenset(candidate.params), []).append(candidate)
    curves = []
    for members in by_keys.values():
        if not (varying := _varying(members)):
            continue
        fitness = {key: (any(not isinstance(v, str) for v in own), len(own)) for key, own in varying.items()}
        along = max(fitness, key=fitness.__getitem__)
        others = varying if len(by_keys.keys() - {frozenset()}) == 1 else members[0].params
        lines: dict[str, list[CandidateRecord]] = {}
        for member in members:
            label = name_of({key: member.params[key] for key in others if key != along}, member.series)
            lines.setdefault(label, []).append(member)
        for label, line in lines.items():
            curves.append(SweepCurve(along, label, sorted(line, key=lambda c: value_order(c.params[along]))))
    return curves
