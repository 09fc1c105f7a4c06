"""Verdicts: a pure function of the saved results."""

from collections.abc import Mapping

from reportgen.core.blocks import paired_interval
from reportgen.core.gates import Gate
from reportgen.core.intervals import difference_interval, interval_of
from reportgen.core.results import Baseline, Measurement, Results, Section, Status, Verdict
from reportgen.core.signatures import Signature
from reportgen.core.sizes import incomparable, sizes_mislead

TRIPPED = "the review gate tripped"


def gated_measurement(results: Results, section: Section, candidate: str, gate: Gate) -> Measurement | None:
    return next(results.select(candidate, gate.metric, gate.encoder, section.name), None)


def baseline_for(baseline: Baseline | None, found: Measurement) -> Measurement | str:
    """The baseline's value that a measurement is held to, or why there is none."""
    if baseline is None:
        return "there is no baseline"
    if found.metric in baseline.obstacles:
        return baseline.obstacles[found.metric]
    if found.candidate not in baseline.counterparts:
        return "no candidate of the baseline stands for it"
    values = baseline.values_for(found.candidate, found.metric)
    earlier = next((value for value in values if value.encoder == found.encoder), None)
    if earlier is None:
        encoders = ", ".join(value.encoder for value in values if value.encoder)
        return (
            f"the baseline was measured with {encoders}, not {found.encoder}" if encoders else "the baseline lacks it"
        )
    if earlier.value is None:
        return f"the baseline's value is undefined: {earlier.reason}"
    if earlier.substitute:
        return f"the baseline's value comes from {earlier.encoder}, a substitute for the default network"
    if sizes_mislead(found, earlier) and not found.units:
        return f"it moves with the number of samples, which was {earlier.n:,} in the baseline and is {found.n:,}"
    cause = incomparable(earlier, found)
    return f"it does not compare with the baseline: {cause}" if cause else earlier


def fixed_gate(gate: Gate, found: Measurement, earlier: Measurement) -> Gate:
    """A relative gate with its threshold. Rounding alone never makes a value differ from its baseline."""
    return gate.against((found if found.agrees_with(earlier) else earlier).exact or 0)


def _doubt(gate: Gate, level: float, found: Measurement, earlier: Measurement | None) -> tuple[Status, str] | None:
    """Why a gate cannot be decided at its level of confidence."""
    interval = interval_of(found, level)
    if interval is None:
        return "unmeasured", "this value has no interval; give the candidate several independent draws"
    if earlier is None:
        if interval[0] < interval[1] and interval[0] <= gate.limit <= interval[1]:
            return "inconclusive", f"its {level * 100:g}% interval straddles the threshold"
        return None
    if (theirs := interval_of(earlier, level)) is None:
        return "unmeasured", "the baseline's value has no interval; measure it again, or from several draws"
    least, limit, most = sorted(float(gate.against(value).limit) for value in (*theirs, earlier.value or 0))
    low, high = difference_interval(found.value or 0, interval, limit, (least, most))
    # A margin in percent scales the baseline's error, and a fixed one only shifts the threshold.
    scale = (most - least) / (theirs[1] - theirs[0]) if theirs[0] < theirs[1] else 1
    if paired := paired_interval(found, earlier, level, scale):
        low, high = (end + scale * (earlier.value or 0) - limit for end in paired)
    if low < high and low <= 0 <= high:
        return "inconclusive", f"with the baseline's error, its {level * 100:g}% interval straddles the threshold"
    return None


def decide(
    gate: Gate, found: Measurement | None, least_samples: int = 0, baseline: Baseline | None = None
) -> tuple[Status, str | None]:
    """The status of one gate, with the reason where the value alone does not show it."""
    if found is None:
        return "unmeasured", "it was not measured"
    if found.exact is None:
        return "unmeasured", found.reason
    if found.substitute:
        return "unmeasured", f"the value comes from {found.encoder}, a substitute for the default network"
    earlier = baseline_for(baseline, found) if gate.is_relative else None
    if isinstance(earlier, str):
        return "unmeasured", earlier
    for subject, side in (("it", found), ("the baseline", earlier)):
        if side and side.smaller_side is not None and side.smaller_side < least_samples:
            sizes = f"{side.smaller_side:,} samples, and least_samples is {least_samples:,}"
            return "inconclusive", f"{subject} rests on {sizes}"
    if gate.level and (doubt := _doubt(gate, gate.level, found, earlier)):
        return doubt
    fixed = fixed_gate(gate, found, earlier) if earlier else gate
    rounding = found.rounding + (earlier.rounding if earlier and not found.agrees_with(earlier) else 0)
    ends = (gate.level and interval_of(found, gate.level)) or (float(found.exact),) * 2
    if rounding and ends[0] - rounding <= fixed.limit <= ends[1] + rounding:
        return "inconclusive", f"mixed precision may have moved it by {rounding:.2g}; decide with --arithmetic exact"
    if not fixed.admits(found.exact):
        return ("review", TRIPPED) if gate.review else ("fail", None)
    if found.left_out:
        return "review", f"it would pass, but leaves out samples that could not be judged ({found.left_out:,})"
    if found.unseen:
        return "review", f"it would pass, but has no samples of {found.unseen}"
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
                status, reason = decide(gate, found, section.least_samples, section.baseline)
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
