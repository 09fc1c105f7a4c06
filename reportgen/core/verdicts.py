"""Verdicts: a pure function of the saved results."""

from collections.abc import Mapping

from reportgen.core.gates import Gate
from reportgen.core.intervals import interval_of
from reportgen.core.results import Measurement, Results, Section, Status, Verdict
from reportgen.core.signatures import Signature

TRIPPED = "the review gate tripped"


def gated_measurement(results: Results, section: Section, candidate: str, gate: Gate) -> Measurement | None:
    return next(results.select(candidate, gate.metric, gate.encoder, section.name), None)


def decide(gate: Gate, found: Measurement | None, least_samples: int = 0) -> tuple[Status, str | None]:
    """The status of one gate, with the reason where the value alone does not show it."""
    if found is None:
        return "unmeasured", "it was not measured"
    if found.exact is None:
        return "unmeasured", found.reason
    if found.substitute:
        return "unmeasured", f"the value comes from {found.encoder}, a substitute for the default network"
    if found.smaller_side is not None and found.smaller_side < least_samples:
        return "inconclusive", f"it rests on {found.smaller_side:,} samples, and least_samples is {least_samples:,}"
    if gate.level:
        interval = interval_of(found, gate.level)
        if interval is None:
            return "unmeasured", "this value has no interval; give the candidate several independent draws"
        low, high = interval
        if low < high and low <= gate.limit <= high:
            return "inconclusive", f"its {gate.level * 100:g}% interval straddles the threshold"
    if not gate.admits(found.exact):
        return ("review", TRIPPED) if gate.review else ("fail", None)
    if found.left_out:
        return "review", f"it would pass, but leaves out {found.left_out} unreadable of its samples"
    return "pass", None


def _human_verdict(candidate: str, check: str, signature: Signature | None) -> Verdict:
    status: Status = "review"
    reason: str | None = "the human check is unsigned"
    if signature and signature.rejected:
        status, reason = "fail", f"{signature.by} rejected it" + (f": {signature.note}" if signature.note else "")
    elif signature:
        status, reason = "pass", None
    return Verdict(candidate=candidate, gate=check, status=status, section=None, value=None, reason=reason)


def judge(results: Results, signed: Mapping[str, Signature] | None = None) -> list[Verdict]:
    """Every candidate against every gate of its section, against the checks that hold it, and every human check."""
    verdicts = []
    for section in results.sections:
        for candidate in section.candidates:
            for gate in section.gates:
                found = gated_measurement(results, section, candidate.name, gate)
                status, reason = decide(gate, found, section.least_samples)
                if candidate.dropped:
                    status, reason = "unmeasured", f"it was dropped early, having lost to {candidate.lost_to}"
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
        verdicts += [
            Verdict(
                candidate=hold.candidate, gate=hold.check, status="review", section=section.name, reason=hold.reason
            )
            for hold in section.holds
        ]
    names = dict.fromkeys(name for section in results.sections for name in section.genuine)
    checks = results.plan.get("human_checks", [])
    return verdicts + [_human_verdict(name, check, (signed or {}).get(check)) for check in checks for name in names]
