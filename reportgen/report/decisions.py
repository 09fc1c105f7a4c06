"""The recommendation, and the reasons for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.core.gates import Gate
from reportgen.core.results import Measurement, Results, Section, Verdict
from reportgen.report.numbers import gate_value, shown_gate, shown_value

_NAMED_AT_MOST = 4
_EVERY_GATE = {1: "the gate", 2: "both gates"}


@dataclass(frozen=True)
class Decision:
    """One choice among candidates. Sections that share a candidate are decided together."""

    sections: list[Section]
    outcome: Literal["recommended", "pending", "none", "ungated"]
    headline: str
    reasons: list[str]
    choice: str | None = None

    @property
    def title(self) -> str:
        return " and ".join(section.title for section in self.sections)


def contenders(section: Section) -> list[str]:
    """Who can be recommended. Real data beside a generator's is a yardstick, not a rival."""
    has_generated = any(candidate.origin == "generated" for candidate in section.candidates)
    excluded = ("constructed", "real") if has_generated else ("constructed",)
    return [candidate.name for candidate in section.candidates if candidate.origin not in excluded]


def ranked(
    results: Results, section: Section, metric: str, names: Sequence[str], encoder: str | None = None
) -> list[Measurement]:
    """The named candidates' values of a metric, best first."""
    found = (next(results.select(name, metric, encoder, section.name), None) for name in names)
    sign = -1 if section.metrics[metric].better == "higher" else 1
    return sorted((m for m in found if m and m.value is not None), key=lambda m: sign * (m.value or 0))


def describe_miss(results: Results, verdict: Verdict) -> str:
    """The gate that a verdict is about, with the value that missed it or the reason."""
    section = next(section for section in results.sections if section.name == verdict.section)
    gate = Gate.parse(verdict.gate)
    shown = shown_gate(gate, section.metrics[gate.metric])
    if verdict.status == "unmeasured":
        return f"{shown}, which is unmeasured: {verdict.reason}"
    is_plain_miss = verdict.status == "fail" or (gate.review and verdict.status == "review")
    return f"{shown}, at {gate_value(results, verdict)}" + ("" if is_plain_miss else f": {verdict.reason}")


def decisions_of(results: Results) -> list[Decision]:
    groups: list[list[Section]] = []
    for section in results.sections:
        linked = [g for g in groups if any(set(contenders(section)) & set(contenders(other)) for other in g)]
        merged = sorted([*(member for group in linked for member in group), section], key=results.sections.index)
        position = groups.index(linked[0]) if linked else len(groups)
        groups = [group for group in groups if group not in linked]
        groups.insert(position, merged)
    return [_decide(results, group) for group in groups]


def _decide(results: Results, sections: list[Section]) -> Decision:
    lead = sections[0]
    names = list(dict.fromkeys(name for section in sections for name in contenders(section)))
    if failed := next((section for section in sections if section.error), None):
        return Decision(sections, "none", "No candidate qualifies", [f"{failed.title} failed: {failed.error}"])
    if not names:
        return Decision(sections, "none", "No candidate qualifies", ["Every set here is constructed to show a fault."])
    misses: dict[str, list[str]] = {name: [] for name in names}
    for verdict in results.verdicts:
        if verdict.status != "pass" and any(
            s.name == verdict.section and verdict.candidate in contenders(s) for s in sections
        ):
            misses[verdict.candidate].append(describe_miss(results, verdict))
    for section in (section for section in sections if section.gates):
        for name in (name for name in names if name not in contenders(section)):
            misses[name].append(f"the gates of {section.title}: not measured")
    missing = [f"{name} does not pass {'; '.join(gates)}." for name, gates in misses.items() if gates]
    if len(missing) > _NAMED_AT_MOST:
        missing = [f"{len(missing)} candidates do not pass every gate."]
    passing = [name for name in names if not misses[name]]
    if not passing:
        ranking = _ranking(results, lead, names) if len(names) > 1 else ()
        return Decision(sections, "none", "No candidate qualifies", [*missing, *ranking])
    order = ranked(results, lead, lead.rank_by, passing)
    best = order[0].candidate if order else passing[0]
    leads_all = [found.candidate for found in ranked(results, lead, lead.rank_by, names)[:1]] == [best]
    context = [
        *_ranking(results, lead, names if leads_all else passing),
        *missing,
        *_trade_offs(results, sections, best),
    ]
    gates = sum(len(section.gates) for section in sections)
    if not gates:
        return Decision(sections, "ungated", "No gates were declared, so nothing is recommended", context)
    reasons = [f"{best} passes {_EVERY_GATE.get(gates, f'all {gates} gates')}.", *context]
    if any(v.section is None and v.status != "pass" for v in results.verdicts):
        return Decision(sections, "pending", f"Recommended once the human checks are signed: {best}", reasons, best)
    return Decision(sections, "recommended", f"Recommended: {best}", reasons, best)


def _ranking(results: Results, section: Section, names: list[str]) -> Iterator[str]:
    metric = section.metrics[section.rank_by]
    order = ranked(results, section, section.rank_by, names)
    if len(order) == 1 and len(names) == 1:
        yield f"{metric.label} of {names[0]}: {shown_value(order[0], metric)}."
    if len(order) < 2:
        return
    first, second = order[:2]
    if first.value == second.value:
        yield f"{first.candidate} and {second.candidate} tie on {metric.label}, at {shown_value(first, metric)}."
    else:
        values = f"{shown_value(first, metric)} against {shown_value(second, metric)}"
        yield f"{first.candidate} ranks first by {metric.label}: {values} for {second.candidate}."
    for comparison in section.comparisons:
        is_pair = {comparison.first, comparison.second} == {first.candidate, second.candidate}
        if is_pair and comparison.encoder == first.encoder and comparison.too_close:
            label = section.metrics[comparison.metric].label
            yield f"The two are too close to call: the 95% interval of their difference in {label} includes zero."


def _trade_offs(results: Results, sections: list[Section], best: str) -> Iterator[str]:
    """Where another candidate beats the leader, since one number never tells the whole story."""
    leads: dict[str, list[str]] = {}
    for section in sections:
        for key, metric in section.metrics.items():
            order = ranked(results, section, key, contenders(section)) if metric.headline and metric.better else []
            own = next((found for found in order if found.candidate == best), None)
            if own and order[0].value != own.value:
                values = f"{shown_value(order[0], metric)} against {shown_value(own, metric)}"
                leads.setdefault(order[0].candidate, []).append(f"{metric.label} ({values})")
    for name, metrics in leads.items():
        yield f"{name} is ahead of {best} on {' and '.join(metrics)}."
