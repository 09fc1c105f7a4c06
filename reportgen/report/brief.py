"""What the decision brief says beyond the recommendation: failures, gaps and checks still due."""

from dataclasses import dataclass

from markupsafe import Markup

from reportgen.core.decisions import Decision, decide_all, in_rank_order
from reportgen.core.results import QUESTIONS, Results, Section, Verdict
from reportgen.core.signatures import Signature, earlier_rejections, signed_checks
from reportgen.report.decisions import describe_miss, section_label
from reportgen.report.explorer import explorer_link
from reportgen.report.markdown import markup
from reportgen.report.numbers import gate_name, gate_value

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
    rejections: list[Signature]
    """Those of earlier results that still stand. The last check also has those of checks that the plan has lost."""


def human_checks(results: Results, signatures: list[Signature]) -> list[Check]:
    signed = signed_checks(signatures, results)
    rejections = earlier_rejections(signatures, results)
    latest = {signature.check: signature for signature in signatures if signature not in rejections}
    texts = results.plan.get("human_checks", [])
    return [
        Check(
            text,
            signed.get(text),
            None if text in signed else latest.get(text),
            [old for old in rejections if text == (old.check if old.check in texts else texts[-1])],
        )
        for text in texts
    ]


@dataclass(frozen=True)
class Failure:
    """A candidate that fails the run in a section."""

    section: Section
    candidate: str
    misses: list[tuple[Verdict, str]]
    """Each with its cause."""


def failing(results: Results) -> list[Failure]:
    found = []
    for decision in decide_all(results):
        names = decision.failing
        for section in decision.sections:
            for name in filter(names.__contains__, in_rank_order(results, section)):
                own = [verdict for verdict in decision.misses[name] if verdict.section == section.name]
                if misses := [(verdict, describe_miss(results, verdict, alone=True)) for verdict in own]:
                    found.append(Failure(section, name, misses))
    return found


def failures(results: Results) -> list[tuple[str, str, str, str]]:
    """Section, candidate, status and cause of each verdict that fails the run."""
    return [
        (section_label(results, failure.section), failure.candidate, verdict.status, cause)
        for failure in failing(results)
        for verdict, cause in failure.misses
    ]


def samples_link(section: Section, verdict: Verdict) -> Markup:
    """To the samples behind a missed gate or a hold. Where no single sample is at fault, to all of the candidate's."""
    key = gate.metric if (gate := section.gate(verdict.gate)) else verdict.gate
    # A view holds what is bad by the metric, which is not what misses a gate that asks for the opposite.
    is_reversed = gate and gate.operator[0] == ("<" if section.metrics[key].better == "higher" else ">")
    if (
        verdict.status != "unmeasured"
        and not is_reversed
        and (address := explorer_link(section, verdict.candidate, key))
    ):
        is_flag = section.samples[verdict.candidate].views[key].flag
        return markup("[{}]({})", "See the samples at fault" if is_flag else "See its worst samples", address)
    if section.suite == "gallery" and verdict.status in ("fail", "review"):  # Its page names missing files too.
        return Markup(f"[See the files]({section.name}.md#the-pictures-at-fault)")
    address = explorer_link(section, verdict.candidate)
    return markup("[See its samples]({})", address) if address else Markup()


def gate_rows(results: Results, name: str) -> list[tuple[str, str, str]]:
    """Gate, value and status of each of one candidate's verdicts."""
    verdicts = [verdict for verdict in results.verdicts if verdict.candidate == name]
    is_spread = sum(name in section.genuine for section in results.sections) > 1
    rows: list[tuple[str, str, str]] = []
    for verdict in verdicts:
        if verdict.section is None:
            rows.append((verdict.gate, (verdict.status == "fail" and verdict.reason) or "human check", verdict.status))
            continue
        section = results.section(verdict.section)
        place = f", in {section_label(results, section)}" * is_spread
        if not section.gate(verdict.gate):
            rows.append((f"Built-in check{place}", verdict.reason or "", verdict.status))
        else:
            value = "; ".join(filter(None, (gate_value(results, verdict), verdict.reason)))
            rows.append((gate_name(results, verdict) + place, value, verdict.status))
    return rows


def evidence(results: Results, decision: Decision) -> dict[str, list[str]]:
    """The labels of the metrics that have a value, under each of the five questions."""
    labels: dict[str, dict[str, None]] = {question: {} for question in QUESTIONS}
    for section in decision.sections:
        measured = {m.metric for m in results.select(section=section.name) if m.value is not None}
        for key, metric in section.metrics.items():
            if key in measured and not metric.check:
                labels[metric.question][metric.label] = None
    return {question: list(found) for question, found in labels.items()}
