"""Taking the values of an earlier report, for the gates that are relative to it."""

from collections.abc import Iterable, Mapping
from typing import Any

from reportgen.conditions import conditions, conditions_in, differences
from reportgen.core.decisions import Decision, contenders, decide_all
from reportgen.core.errors import InputError, PlanError, suggest
from reportgen.core.gates import Gate
from reportgen.core.progress import log
from reportgen.core.results import MODEL_ORIGINS, Baseline, Change, Results, Section
from reportgen.core.store import open_results
from reportgen.core.text import listed
from reportgen.inputs.baselines import BaselineReport
from reportgen.plan import Plan
from reportgen.suites.settings import SuiteSettings


def matching_section(results: Results, name: str, suite: str, others: Iterable[str]) -> Section | None:
    """The section of that name, or else the suite's only one that none of the `others` has the name of."""
    sections = [section for section in results.sections if section.suite == suite]
    spare = [section for section in sections if section.name not in others]
    return next((section for section in sections if section.name == name), spare[0] if len(spare) == 1 else None)


def decision_on(results: Results, section: Section) -> Decision:
    return next(d for d in decide_all(results) if any(own.name == section.name for own in d.sections))


def _counterparts(report: BaselineReport, results: Results, section: Section, names: Iterable[str]) -> dict[str, str]:
    """The chosen candidate; or else the one of the same name; or else the only or the recommended model.

    A sweep stands for its best, or a worse sweep would pass by matching one of its early checkpoints.
    """
    known = [candidate.name for candidate in section.candidates]
    if report.candidate in section.dropped:
        raise InputError(f"the baseline {report.label} was dropped early, so it has no full measurement")
    if report.candidate:
        return dict.fromkeys(names, report.candidate) if report.candidate in known else {}
    models, decision = contenders(results, section), decision_on(results, section)
    default = models[0] if len(models) == 1 else decision.choice
    if decision.outcome in ("ungated", "tied") and decision.leaders and decision.swept >= {*decision.leaders}:
        default = decision.leaders[0]
    namesakes = set(known) - decision.swept
    return {name: other for name in names if (other := name if name in namesakes else default) and other in known}


def _take(report: BaselineReport, results: Results, settings: SuiteSettings, plan: Plan) -> Baseline:
    section = matching_section(results, settings.name, settings.suite, [own.name for own in plan.sections])
    if section is None or section.error:
        return Baseline(created=results.created, digest=results.digest)
    judged = settings.judged()
    counterparts = _counterparts(report, results, section, [candidate.name for candidate in judged])
    unmatched = [c.name for c in judged if c.name not in counterparts and c.origin in MODEL_ORIGINS]
    if unmatched and any(gate.is_relative for gate in settings.all_gates()):
        known = [candidate.name for candidate in section.candidates]
        if report.candidate:
            raise InputError(
                f"the baseline {report.label} names no candidate of {section.name}; {suggest(report.candidate, known)}"
            )
        raise InputError(
            f"the baseline {report.label} recommends none of {listed(known, most=6)}, so it is unclear which "
            f"'{unmatched[0]}' is held to; choose one, as in '{report.label}::{(section.genuine or known)[0]}'"
        )
    return Baseline(
        created=results.created,
        digest=results.digest,
        counterparts=counterparts,
        measurements=[m for m in results.select(section=section.name) if m.candidate in counterparts.values()],
        conditions=conditions(results, section),
        versions={key: about.version for key, about in section.metrics.items() if about.version},
    )


def read_baselines(plan: Plan) -> dict[str, Baseline]:
    """By section. It needs no samples, so a bad baseline stops a run before anything is measured."""
    report = plan.baseline
    relative = [gate for settings in plan.sections for gate in settings.all_gates() if gate.is_relative]
    if report is None:
        if relative:
            raise PlanError(
                f"the gate '{relative[0]}' needs a baseline; name an earlier report's folder with --baseline, "
                "or with the plan's key 'baseline'"
            )
        return {}
    if report.folder is None:
        return dict(report.recorded)
    try:
        results = open_results(report.folder)
    except InputError as error:
        raise InputError(f"baseline: {error}") from error
    if not relative:
        log.warning("No gate uses the baseline, so it decides nothing. Add one such as 'fid <= baseline + 5%'.")
    return {settings.name: _take(report, results, settings, plan) for settings in plan.sections}


def _in_words(change: Change) -> str:
    old, new = ("not set" if side is None else side for side in (change.old, change.new))
    return f"{change.key} was {old} and is {new}"


def _obstacle(baseline: Baseline, now: dict[str, Any], metric: str, version: str) -> str | None:
    if not baseline.conditions:
        return f"the baseline has no results of this section of the {now['suite']} suite"
    if changes := differences(baseline.conditions, now, metric):
        return f"the baseline was measured under another protocol: {listed(list(map(_in_words, changes)), most=3)}"
    if any(found.metric == metric for found in baseline.measurements) and baseline.versions.get(metric, "") != version:
        return "the metric's code changed since the baseline"
    return None


def attach_baselines(baselines: Mapping[str, Baseline], plan: dict[str, Any], sections: Iterable[Section]) -> None:
    """Give measured sections their baselines, with whatever keeps a gated metric from being compared."""
    for section in sections:
        if baseline := baselines.get(section.name):
            now = conditions_in(plan, section)
            gated = dict.fromkeys(gate.metric for gate in section.gates if gate.is_relative)
            obstacles = {
                key: why for key in gated if (why := _obstacle(baseline, now, key, section.metrics[key].version))
            }
            section.baseline = baseline.model_copy(update={"obstacles": obstacles})
            section.facts["Baseline"] = (
                f"{plan['baseline']}, made on {baseline.created[:10]}, with results of digest {baseline.digest[:12]}"
            )


def baseline_entries(section: str, gates: Iterable[Gate], baseline: Baseline | None) -> dict[str, str]:
    """What a lock holds of a baseline: each value that can set a threshold, without its last digits."""
    entries = {}
    for gate in sorted((gate for gate in gates if gate.is_relative), key=lambda gate: bool(gate.level)):
        for name in baseline.counterparts if baseline else ():
            for found in baseline.values_for(name, gate.metric, gate.encoder) if baseline else ():
                value = "undefined" if found.value is None else f"{found.value:.6g}"
                error = f" ± {found.standard_error:.3g}" if gate.level and found.standard_error else ""
                key = f"{section}.baseline.{name}.{gate.metric}" + (f"[{found.encoder}]" if found.encoder else "")
                entries[key] = f"{value}{error} (n = {found.n})"
    return entries
