"""How numbers are written."""

from fractions import Fraction

from reportgen.core.gates import Gate
from reportgen.core.intervals import shown_interval
from reportgen.core.results import About, Measurement, Results, Verdict
from reportgen.core.verdicts import baseline_for, fixed_gate, gated_measurement

UNDEFINED = "undefined"
_TINY = 1e-4
"""A smaller number is written with an exponent."""
_SYMBOLS = {"<=": "≤", ">=": "≥", "==": "=", "<": "below", ">": "above"}


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return UNDEFINED
    if 1000 <= abs(value) < 1e12 and (digits <= 4 or value == round(value)):
        return f"{value:,.0f}"
    rounded = float(f"{value:.{max(digits, len(f'{abs(value):.0f}') if abs(value) < 1000 else 0)}g}")
    return f"{rounded + 0.0:.{max(digits, 6)}g}"


def percent(share: float | None, digits: int = 3) -> str:
    if share is None:
        return UNDEFINED
    while 0 < share < 1 and number(share * 100, digits) == "100":  # Only everything is 100%.
        digits += 1
    return f"{number(share * 100, digits)}%"


def _written(value: float | None, metric: About, extra_digits: int = 0) -> str:
    return percent(value, 3 + extra_digits) if metric.kind == "share" else number(value, 4 + extra_digits)


def _read(text: str) -> Fraction:
    return Fraction(text.replace(",", "").removesuffix("%")) / (100 if text.endswith("%") else 1)


def shown_value(found: Measurement, metric: About) -> str:
    return _written(found.value, metric)


def shown_apart(first: Measurement, second: Measurement, metric: About) -> tuple[str, str]:
    """Two values, with enough digits to show that they differ."""
    for extra_digits in range(8):
        texts = _written(first.value, metric, extra_digits), _written(second.value, metric, extra_digits)
        if texts[0] != texts[1]:
            break
    return texts


def shown_uncertainty(found: Measurement, metric: About) -> str:
    """The 95% interval where there is one, or else the spread."""
    if interval := shown_interval(found, metric):
        if interval[0] == interval[1]:
            return "all draws equal" if found.draws else ""
        return " to ".join(_written(end, metric, -1) for end in interval)
    return f"spread {number(found.spread, 2)}" if found.spread is not None else ""


def shown_threshold(gate: Gate, metric: About) -> str:
    as_typed = metric.kind != "share" or "/" in gate.threshold or gate.is_relative
    threshold = gate.threshold if as_typed else percent(float(gate.limit), 12)
    if gate.is_relative and metric.kind == "share" and threshold.endswith("%"):
        threshold += " of it"  # Not percentage points.
    level = f" at {percent(gate.level)} confidence" if gate.level else ""
    return f"{_SYMBOLS[gate.operator]} {threshold}{level}"


def asked_for(gate: Gate, metric: About) -> str:
    """The threshold in words."""
    words = shown_threshold(gate, metric).replace("≥", "at least").replace("≤", "at most").replace("=", "exactly")
    return words.replace("at least 100%", "100%") if metric.kind == "share" else words


def shown_gate(gate: Gate, metric: About) -> str:
    encoder = f" ({gate.encoder})" if gate.encoder else ""
    return f"{metric.label}{encoder} {shown_threshold(gate, metric)}{' (review gate)' if gate.review else ''}"


def value_against(found: Measurement, metric: About, gate: Gate) -> str:
    """The value, with enough digits to show on which side of the threshold it lies."""
    if found.exact is None:
        return UNDEFINED
    for extra_digits in range(14):
        text = _written(found.value, metric, extra_digits)
        if gate.admits(_read(text)) == gate.admits(found.exact):
            break
    return f"{text} ({found.count:,} of {found.total:,})" if found.total else text


def value_against_baseline(found: Measurement, metric: About, gate: Gate, earlier: Measurement) -> str:
    """The value and the threshold that the baseline gives, with enough digits to show which is greater."""
    assert found.exact is not None
    fixed = fixed_gate(gate, found, earlier)
    for extra_digits in range(14):
        value, limit, base = (
            _written(each, metric, extra_digits) for each in (found.value, float(fixed.limit), earlier.value)
        )
        if fixed.model_copy(update={"threshold": str(_read(limit))}).admits(_read(value)) == fixed.admits(found.exact):
            break
    whose = "baseline" if earlier.candidate == found.candidate else f"baseline {earlier.candidate}"
    return f"{value} (threshold {limit}; {whose}: {base})"


def _gated(results: Results, verdict: Verdict) -> tuple[Gate, About, Measurement | None] | None:
    if verdict.section is None or not (gate := (section := results.section(verdict.section)).gate(verdict.gate)):
        return None
    return gate, section.metrics[gate.metric], gated_measurement(results, section, verdict.candidate, gate)


def _deciding(results: Results, verdict: Verdict, gate: Gate, found: Measurement | None) -> Gate:
    """Where several encoders give the metric, the gate with the one that decided."""
    if found and len(list(results.select(verdict.candidate, gate.metric, section=verdict.section))) > 1:
        return gate.model_copy(update={"encoder": found.encoder})
    return gate


def gate_name(results: Results, verdict: Verdict) -> str:
    """What a verdict is about."""
    if not (gated := _gated(results, verdict)):
        return verdict.gate
    gate, metric, found = gated
    return shown_gate(_deciding(results, verdict, gate, found), metric)


def shortfall(results: Results, verdict: Verdict) -> str | None:
    """As in "Recall: 8%, where the gate asks for at least 30%". None without a gate or a value."""
    if not ((gated := _gated(results, verdict)) and gated[2] and gated[2].value is not None):
        return None
    gate, metric, found = _deciding(results, verdict, gated[0], gated[2]), gated[1], gated[2]
    if not (value := gate_value(results, verdict)):
        return None
    if not gate.is_relative and 0 < abs(found.value or 0) < _TINY < gate.limit / 100 and not found.total:
        value = "nearly 0"
    subject = metric.label + f" ({gate.encoder})" * bool(gate.encoder)
    return f"{subject}: {value}, where the {'review ' * gate.review}gate asks for {asked_for(gate, metric)}"


def gate_value(results: Results, verdict: Verdict) -> str:
    """The value that a verdict on a gate rests on."""
    gate, metric, found = _gated(results, verdict) or (None, None, None)
    if not (gate and metric and found) or found.candidate in results.section(found.section).dropped:
        return ""
    if not gate.is_relative:
        return value_against(found, metric, gate)
    earlier = baseline_for(results.section(found.section).baseline, found)
    if isinstance(earlier, str) or found.exact is None:
        return shown_value(found, metric)
    return value_against_baseline(found, metric, gate, earlier)
