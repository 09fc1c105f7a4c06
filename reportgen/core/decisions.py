"""The decision as data. The exit status and every sentence about it are made from this, and from nothing else."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from reportgen.core.results import MODEL_ORIGINS, Measurement, Results, Section, Verdict

Outcome = Literal["recommended", "tied", "pending", "none", "ungated", "yardsticks"]


@dataclass(frozen=True)
class Decision:
    """One choice among candidates. Sections that share one are decided together. Names are in sorted order."""

    sections: list[Section]
    outcome: Outcome
    contenders: list[str]
    misses: dict[str, list[Verdict]]
    """For each contender that has any: the gates that it does not pass, and the checks that hold it."""
    absent: dict[str, list[Section]]
    """For each contender that has any: the sections with gates in which it was not measured."""
    open_checks: list[Verdict]
    """The human checks that are unsigned or rejected, each once."""
    qualified: list[str]
    """The contenders with neither a miss nor an absence."""
    ranked_in: list[Section]
    """The sections that hold all who are ranked: the qualified, or else every contender."""
    mean_ranks: dict[str, Fraction]
    """Best first. Empty where no section can rank them."""

    @property
    def leaders(self) -> list[str]:
        best = min(self.mean_ranks.values(), default=None)
        return [name for name, rank in self.mean_ranks.items() if rank == best] or self.qualified

    @property
    def choice(self) -> str | None:
        return self.leaders[0] if self.outcome in ("recommended", "pending") and len(self.leaders) == 1 else None

    @property
    def swept(self) -> set[str]:
        """The candidates of which only the best was ever meant to be used."""
        names: set[str] = set()
        for section in self.sections:
            names |= {c.name for c in section.candidates if c.params or section.finds_best} & set(section.genuine)
        return names

    @property
    def failing(self) -> set[str]:
        """The contenders that fail the run. A sweep passes when one of its candidates does."""
        return self.misses.keys() - (self.swept if self.swept & {*self.qualified} else set())

    @property
    def is_clear(self) -> bool:
        """Whether the run may exit with 0."""
        return not (self.outcome == "none" or self.failing or self.open_checks)


def contenders(results: Results, section: Section) -> list[str]:
    """Who can be recommended, and can fail a run. Real data is only a yardstick where its suite judges a model."""
    yardsticks = set()
    for other in results.sections:
        models = MODEL_ORIGINS if other.unstated_is_model else ("generated",)
        if any(candidate.origin in models for candidate in other.candidates):
            beside = section if other.suite == section.suite and section.unstated_is_model else other
            yardsticks |= {candidate.name for candidate in beside.candidates if candidate.origin == "real"}
    excluded = {c.name for c in section.candidates if c.origin == "real" and c.name in yardsticks}
    return sorted(set(section.genuine) - excluded - set(section.dropped))


def ranked(
    results: Results, section: Section, metric: str, names: Iterable[str], encoder: str | None = None
) -> list[Measurement]:
    """The named candidates' values of a metric, best first; equal ones by name. One that was dropped has no place."""
    dropped = set(section.dropped)
    found = (next(results.select(name, metric, encoder, section.name), None) for name in names if name not in dropped)
    merit = section.metrics[metric].merit
    return sorted((m for m in found if m and m.value is not None), key=lambda m: (-merit(m.value or 0), m.candidate))


def ranks_in(results: Results, section: Section, names: Sequence[str]) -> dict[str, Fraction]:
    """From 1. Equal values share the mean of their ranks, and those without a value come last."""
    merit = section.metrics[section.rank_by].merit
    order = ranked(results, section, section.rank_by, names)
    groups = defaultdict(list)
    for found in order:
        groups[merit(found.value or 0)].append(found.candidate)
    ranks: dict[str, Fraction] = {}
    for group in (*groups.values(), sorted(set(names) - {found.candidate for found in order})):
        ranks |= dict.fromkeys(group, len(ranks) + Fraction(len(group) + 1, 2))
    return ranks


def decide_all(results: Results) -> list[Decision]:
    rivals = {section.name: set(contenders(results, section)) for section in results.sections}
    groups: list[set[str]] = []
    for name, own in rivals.items():
        linked = [group for group in groups if any(own & rivals[other] for other in group)]
        groups = [group for group in groups if group not in linked] + [{name}.union(*linked)]
    members = ([section for section in results.sections if section.name in group] for group in groups)
    places = list(rivals)
    return [_decide(results, group, rivals) for group in sorted(members, key=lambda g: places.index(g[0].name))]


def in_rank_order(results: Results, section: Section) -> list[str]:
    """Every candidate: the leaders, the others that qualify, the other contenders, those dropped, then yardsticks."""
    decision = next(d for d in decide_all(results) if any(own.name == section.name for own in d.sections))
    names = [candidate.name for candidate in section.candidates]
    groups = [
        set(group)
        for group in (
            decision.leaders if decision.qualified else (),
            decision.qualified,
            contenders(results, section),
            section.dropped,
            section.genuine,
        )
    ]
    ranks = ranks_in(results, section, names)
    return sorted(names, key=lambda name: ([name not in group for group in groups], ranks[name]))


def best_few(results: Results, section: Section, most: int = 8) -> list[str]:
    """Those that get a line or a picture each, best first: all of a few, and of many the best and one real set."""
    order = in_rank_order(results, section)
    real = {candidate.name for candidate in section.candidates if candidate.origin == "real"}
    yardstick = [name for name in order if name in real][:1]
    return order[:most] if {*yardstick} <= {*order[:most]} else [*order[: most - 1], *yardstick]


def _decide(results: Results, sections: list[Section], rivals: dict[str, set[str]]) -> Decision:
    by_name = {section.name: section for section in sorted(sections, key=lambda section: section.name)}
    names = sorted(set().union(*(rivals[name] for name in by_name)))
    misses = defaultdict(list)
    open_checks = {}
    for verdict in sorted(results.verdicts, key=lambda verdict: (verdict.candidate, verdict.section or "")):
        if verdict.status != "pass" and verdict.section is None:
            open_checks[verdict.gate] = verdict
        elif verdict.status != "pass" and verdict.section in by_name and verdict.candidate in rivals[verdict.section]:
            misses[verdict.candidate].append(verdict)
    gated = [section for section in by_name.values() if section.gates]
    absent = {name: lacking for name in names if (lacking := [s for s in gated if name not in rivals[s.name]])}
    is_void = any(section.error for section in sections) or any(v.status == "fail" for v in open_checks.values())
    qualified = [] if is_void else [name for name in names if name not in misses and name not in absent]

    pool = qualified or names
    ranked_in = [s for s in by_name.values() if set(pool) <= rivals[s.name] and ranked(results, s, s.rank_by, pool)]
    ranks = [ranks_in(results, section, pool) for section in ranked_in]
    means = {name: Fraction(sum(own[name] for own in ranks), len(ranks)) for name in pool if ranks}
    means = dict(sorted(means.items(), key=lambda item: item[1]))

    outcome: Outcome
    if not names and not is_void and (not gated or sections[0].genuine):
        outcome = "yardsticks" if gated else "ungated"
    elif not qualified:
        outcome = "none"
    elif not gated:
        outcome = "ungated"
    elif open_checks:
        outcome = "pending"
    else:
        best = [name for name in qualified if means.get(name) == min(means.values(), default=None)]
        outcome = "recommended" if len(best) == 1 else "tied"
    return Decision(
        sections, outcome, names, dict(misses), absent, list(open_checks.values()), qualified, ranked_in, means
    )
