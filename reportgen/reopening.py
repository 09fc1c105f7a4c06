"""With `find_best`, a loss counts only if the winner qualifies. That is known once it has been measured in full."""

from reportgen.core.decisions import Decision, contenders, decide_all
from reportgen.core.progress import log
from reportgen.core.results import Results, Section
from reportgen.core.text import listed
from reportgen.plan import Plan

_MOST_BARRED = 3
"""Each further try scores everyone again, so beyond this it is quicker to drop nobody."""


def _is_out_of_reach(name: str, section: Section, decision: Decision) -> bool:
    """Whether it scores too badly on the ranking metric itself, as those who lost to it then do too."""
    failed = (v for v in decision.misses.get(name, ()) if v.section == section.name and v.status == "fail")
    gates = filter(None, (section.gate(verdict.gate) for verdict in failed))
    return any(gate.metric == section.rank_by and not gate.encoder and gate.operator in ("<", "<=") for gate in gates)


def bar_shared_candidates(plan: Plan) -> None:
    """Sections that share a candidate are decided by mean rank, so a loss in one of them settles nothing."""
    names = {settings.name: {candidate.name for candidate in settings.candidates} for settings in plan.sections}
    for settings in plan.sections:
        own = names[settings.name]
        if getattr(settings, "find_best", False) and any(own & names[key] for key in names if key != settings.name):
            log.warning("%s shares candidates with another section, so none is dropped early.", settings.name)
            settings.barred.update(own)


def bar_unqualified_leaders(plan: Plan, results: Results) -> bool:
    """Returns whether any candidate was dropped in error, so that the plan must be measured again."""
    settings, is_reopened = {own.name: own for own in plan.sections}, False
    for decision in decide_all(results):
        for section in (section for section in decision.sections if section.dropped):
            finished = set(contenders(results, section))
            unqualified = finished & {*decision.misses, *decision.absent}
            victors = finished & {candidate.lost_to for candidate in section.candidates}
            if wrong := sorted(name for name in victors & unqualified if not _is_out_of_reach(name, section, decision)):
                log.info("%s led, but does not qualify, so those that lost to it are measured further", listed(wrong))
                barred = settings[section.name].barred
                barred |= unqualified if len(barred) < _MOST_BARRED else {c.name for c in section.candidates}
                is_reopened = True
    return is_reopened
