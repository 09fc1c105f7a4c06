"""Verdicts: a pure function of the saved results."""

from collections.abc import Collection

from reportgen.core.gates import Gate
from reportgen.core.intervals import interval_of
from reportgen.core.results import Measurement, Results, Section, Status, Verdict


def gated_measurement(results: Results, section: Section, candidate: str, gate: Gate) -> Measurement | None:
    return next(results.select(candidate, gate.metric, gate.encoder, section.name), None)


def decide(gate: Gate, found: Measurement | None) -> tuple[Status, str | None]:
    """The status of one gate, with the reason where the value alone does not show it."""
    if found is None:
        return "unmeasured", "it was not measured"
    if found.exact is None:
        return "unmeasured", found.reason
    if found.substitute:
        return "unmeasured", f"the value comes from {found.encoder}, a substitute for the default network"
    if gate.level:
        interval = interval_of(found, gate.level)
        if interval is None:
            return "unmeasured", "this value has no interval; give the candidate several independent draws"
        low, high = interval
        if low < high and low <= gate.limit <= high:
            return "inconclusive", f"the interval {low:.4g} to {high:.4g} straddles the threshold"
    if not gate.admits(found.exact):
        return ("review", "the review gate tripped") if gate.review else ("fail", None)
    if found.left_out:
        return "review", f"it would pass, but leaves out {found.left_out} unreadable of its samples"
    return "pass", None


def judge(results: Results, signed: Collection[str] = ()) -> list[Verdict]:
    """Every candidate against every gate of its section, and against every human check."""
    verdicts = []
    for section in results.sections:
        for candidate in section.candidates:
            for gate in section.gates:
                found = gated_measurement(results, section, candidate.name, gate)
                status, reason = decide(gate, found)
                verdicts.append(
                    Verdict(
                        candidate=candidate.name,
                        gate=str(gate),
                        status=status,
                        section=section.name,
                        value=found.value if found else None,
                        reason="the suite failed" if section.error else reason,
                    )
                )
    contenders = dict.fromkeys(name for section in results.sections for name in section.in_earnest)
    verdicts += [
        Verdict(candidate=name, gate=check, status="pass")
        if check in signed
        else Verdict(candidate=name, gate=check, status="review", reason="the human check is unsigned")
        for check in results.plan.get("human_checks", [])
        for name in contenders
    ]
    return verdicts
