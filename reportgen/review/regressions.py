"""What got worse between two reports, and what could not be compared."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reportgen.baseline import decision_on, matching_section
from reportgen.conditions import conditions, differences
from reportgen.core.decisions import contenders
from reportgen.core.results import TIMINGS, Measurement, Results, Section
from reportgen.core.sizes import incomparable
from reportgen.core.text import listed
from reportgen.report.decisions import section_label
from reportgen.report.numbers import shown_apart
from reportgen.review.noise import is_worse

FALSE_ALARMS = 0.01
"""How often an unchanged model may be called worse, over all of a report's values together."""


@dataclass
class Regressions:
    judged: int = 0
    worse: list[list[str]] = field(default_factory=list)
    """Section, candidate, metric, old value and new value."""
    not_compared: list[str] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)
    """The metrics that moved the wrong way, with nothing to tell their noise."""

    @property
    def exit_status(self) -> int:
        return 1 if self.worse else 4 if self.not_compared else 0


@dataclass(frozen=True)
class _Pair:
    section: Section
    old: Measurement
    new: Measurement


def _leader(results: Results, section: Section) -> str | None:
    models = contenders(results, section)
    return next((name for name in decision_on(results, section).leaders if name in models), None)


def _matches(old: Results, before: Section, new: Results, after: Section) -> tuple[list[tuple[str, str]], list[str]]:
    """The old and new names of the models to compare, and the old models that nothing stands for."""
    earlier, later = contenders(old, before), contenders(new, after)
    pairs = [(name, name) for name in earlier if name in later]
    gone = [name for name in earlier if name not in {candidate.name for candidate in after.candidates}]
    added = [name for name in later if name not in {candidate.name for candidate in before.candidates}]
    if len(gone) == len(added) == 1:
        pairs.append((gone.pop(), added.pop()))
    first, second = _leader(old, before), _leader(new, after)
    if first and second:
        pairs.append((first, second))
    # Where one set of checkpoints follows another, their best stand for them.
    is_succeeded = first in gone and second in added
    return list(dict.fromkeys(pairs)), [] if is_succeeded else gone


def _obstacle(before: Section, after: Section, old: Measurement, new: Measurement | None) -> str | None:
    if new is None:
        return "it is no longer measured"
    if new.value is None:
        return f"it is now undefined: {new.reason}"
    if before.metrics[old.metric].version != after.metrics[new.metric].version:
        return "the metric's code changed"
    return incomparable(old, new)


def _label(section: Section, found: Measurement) -> str:
    return section.metrics[found.metric].label + (f" ({found.encoder})" if found.encoder else "")


def _pairs(old: Results, before: Section, new: Results, after: Section | None) -> Iterator[_Pair | str]:
    """Each old value with the new one that it compares with, or else why there is none."""
    title = section_label(old, before)
    if after is None or after.error:
        yield f"{title}: the new report has no results of this section"
        return
    sides = conditions(old, before), conditions(new, after)
    if changes := differences(*sides):
        yield f"{title}: the protocol differs in {listed([change.key for change in changes], most=4)}"
        return
    matches, gone = _matches(old, before, new, after)
    if gone:
        yield f"{title}: the new report lacks {listed(gone, most=6)}"
    # In a sweep the best stands for the rest. Any other model may have been dropped because it got worse.
    finished = contenders(old, before)
    if dropped := [c.name for c in after.candidates if c.dropped and not c.params and c.name in finished]:
        yield f"{title}: the new report dropped {listed(dropped, most=6)} early; measure without --find-best"
    for first, second in matches:
        later = {(m.metric, m.encoder): m for m in new.select(second, section=after.name)}
        lacking: dict[str, list[str]] = {}
        for earlier in old.select(first, section=before.name):
            if earlier.value is None or earlier.metric in TIMINGS or not before.metrics[earlier.metric].better:
                continue
            found, changes = later.get((earlier.metric, earlier.encoder)), differences(*sides, earlier.metric)
            if why := f"{changes[0].key} differs" if changes else _obstacle(before, after, earlier, found):
                lacking.setdefault(why, []).append(_label(before, earlier))
            elif found:
                yield _Pair(after, earlier, found)
        yield from (f"{title}, {listed(labels)} of {second}: {why}" for why, labels in lacking.items())


def find_regressions(old: Results, new: Results) -> Regressions:
    names = [section.name for section in old.sections]
    outcomes = [
        outcome
        for before in old.sections
        if not before.error
        for outcome in _pairs(old, before, new, matching_section(new, before.name, before.suite, names))
    ]
    pairs = [outcome for outcome in outcomes if isinstance(outcome, _Pair)]
    found = Regressions(not_compared=[outcome for outcome in outcomes if isinstance(outcome, str)])
    # Only one end of each interval can raise an alarm, and Bonferroni's correction shares the rate among them.
    level = 1 - 2 * FALSE_ALARMS / max(len(pairs), 1)
    for pair in pairs:
        section, key = pair.section, pair.new.metric
        decides = key == section.rank_by or any(gate.metric == key for gate in section.gates)
        worse, label = (
            is_worse(pair.old, pair.new, section.metrics[key], level, decides=decides),
            _label(section, pair.new),
        )
        found.judged += worse is not None
        if worse:
            name = " to ".join(dict.fromkeys((pair.old.candidate, pair.new.candidate)))
            values = shown_apart(pair.old, pair.new, section.metrics[key])
            found.worse.append([section_label(new, section), name, label, *values])
        elif worse is None and key == section.rank_by:
            found.not_compared.append(
                f"{section_label(new, section)}, {label} of {pair.new.candidate}: it ranks the candidates, but its "
                "noise is unknown; measure several draws"
            )
        elif worse is None and label not in found.not_judged:
            found.not_judged.append(label)
    if not outcomes:
        found.not_compared.append("The reports have no model's value in common")
    return found
