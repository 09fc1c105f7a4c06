"""What the decision brief says beyond the recommendation: failures, gaps and checks still due."""

from dataclasses import dataclass

from reportgen.core.gates import Gate
from reportgen.core.results import QUESTIONS, Results
from reportgen.core.signatures import Signature, signed_checks
from reportgen.report.decisions import Decision, describe_miss
from reportgen.report.numbers import gate_value, shown_gate

ASKS = {
    "fidelity": "Do the samples look like the real thing?",
    "diversity": "Do they cover its variety?",
    "memorization": "Are they new, or copies of training data?",
    "utility": "Do they serve the intended use?",
    "provenance": "Is it known where they came from?",
}


@dataclass(frozen=True)
class Check:
    text: str
    signature: Signature | None
    voided: Signature | None
    """A signature given for earlier results."""


def human_checks(results: Results, signatures: list[Signature]) -> list[Check]:
    signed = signed_checks(signatures, results)
    latest = {signature.check: signature for signature in signatures}
    return [
        Check(text, signed.get(text), None if text in signed else latest.get(text))
        for text in results.plan.get("human_checks", [])
    ]


def failures(results: Results) -> list[tuple[str, str, str, str]]:
    """Section title, candidate, status and cause of each gate missed by a set that is not constructed."""
    return [
        (section.title, verdict.candidate, verdict.status, describe_miss(results, verdict))
        for section in results.sections
        for verdict in results.verdicts
        if verdict.section == section.name and verdict.status != "pass" and verdict.candidate in section.in_earnest
    ]


def gate_rows(results: Results, name: str) -> list[tuple[str, str, str]]:
    """Gate, value and status of each of one candidate's verdicts."""
    metrics = {section.name: section.metrics for section in results.sections}
    rows: list[tuple[str, str, str]] = []
    for verdict in (verdict for verdict in results.verdicts if verdict.candidate == name):
        if verdict.section is None:
            rows.append((verdict.gate, "human check", verdict.status))
        else:
            gate = Gate.parse(verdict.gate)
            rows.append(
                (shown_gate(gate, metrics[verdict.section][gate.metric]), gate_value(results, verdict), verdict.status)
            )
    return rows


def evidence(results: Results, decision: Decision) -> dict[str, list[str]]:
    """The labels of the metrics that have a value, under each of the five questions."""
    labels: dict[str, dict[str, None]] = {question: {} for question in QUESTIONS}
    for section in decision.sections:
        measured = {m.metric for m in results.select(section=section.name) if m.value is not None}
        for key, metric in section.metrics.items():
            if key in measured:
                labels[metric.question][metric.label] = None
    return {question: list(found) for question, found in labels.items()}
