"""What changed between two reports, as Markdown for a pull request."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reportgen.conditions import changes_between, conditions, differences
from reportgen.core.results import About, Change, Measurement, Results, Section
from reportgen.core.sizes import incomparable
from reportgen.core.store import load_results, was_edited
from reportgen.lock import plan_changes, plan_entries
from reportgen.report.decisions import decisions_of
from reportgen.report.numbers import number, shown_value
from reportgen.report.pages import tidy
from reportgen.report.templating import Templates
from reportgen.review.regressions import Regressions


@dataclass(frozen=True)
class SectionDiff:
    title: str
    protocol: list[Change]
    """Where this is not empty, the numbers are not compared."""
    metrics: list[list[str]]
    unchanged: int
    verdicts: list[tuple[str, str, str, str]]


def _change(old: Measurement | None, new: Measurement | None, metric: About) -> str:
    if old is None or new is None or old.value is None or new.value is None:
        return ""
    if cause := incomparable(old, new):
        return f"not compared: {cause}"
    step = new.value - old.value
    size = f"{number(abs(step) * 100, 3)} points" if metric.kind == "share" else number(abs(step), 3)
    gain = metric.merit(new.value) - metric.merit(old.value) if metric.better else 0
    direction = " (better)" if gain > 0 else " (worse)" if gain < 0 else ""
    if 0 < abs(step) <= old.rounding + new.rounding:
        direction = " (within the rounding of mixed precision)"
    return f"{'up' if step > 0 else 'down'} {size}{direction}"


def _compare(old: Results, before: Section, new: Results, after: Section) -> SectionDiff:
    # A lone candidate is the same one under a new name, as when checkpoints are named by their step.
    is_renamed = len(before.candidates) == len(after.candidates) == 1
    rename = {before.candidates[0].name: after.candidates[0].name} if is_renamed else {}
    values, statuses = [], []
    for results, section, names in ((old, before, rename), (new, after, {})):
        values.append(
            {
                (names.get(m.candidate, m.candidate), m.metric, m.encoder): m
                for m in results.select(section=section.name)
            }
        )
        statuses.append(
            {
                (names.get(v.candidate, v.candidate), v.gate): v.status
                for v in results.verdicts
                if v.section == section.name
            }
        )
    sides = conditions(old, before), conditions(new, after)
    protocol = differences(*sides)
    rows, unchanged = [], 0
    for key in () if protocol else values[0] | values[1]:
        metric = (before.metrics | after.metrics)[key[1]]
        a, b = (side.get(key) for side in values)
        if a and b and a.agrees_with(b):
            unchanged += 1
        else:
            shown = (shown_value(found, metric) if found else "absent" for found in (a, b))
            is_redefined = a and b and before.metrics[key[1]].version != metric.version
            change = "not compared: the metric's code changed" if is_redefined else _change(a, b, metric)
            if a and b and (own := differences(*sides, key[1])):
                change = f"not compared: {own[0].key} differs"
            rows.append([key[0], metric.label + (f" ({key[2]})" if key[2] else ""), *shown, change])
    verdicts = [
        (
            key[0],
            key[1].replace("<=", "≤").replace(">=", "≥"),
            str(statuses[0].get(key, "absent")),
            str(statuses[1].get(key, "absent")),
        )
        for key in statuses[0] | statuses[1]
        if statuses[0].get(key) != statuses[1].get(key)
    ]
    return SectionDiff(after.title, protocol, rows, unchanged, verdicts)


def _only_in(results: Results, other: Results) -> Iterator[str]:
    return (section.title for section in results.sections if section.name not in {s.name for s in other.sections})


def diff(old_folder: Path, new_folder: Path, regressions: Regressions | None = None) -> str:
    old, new = load_results(old_folder), load_results(new_folder)
    earlier = {section.name: section for section in old.sections}
    text = Templates().render(
        "diff.md.j2",
        decisions=[[decision.headline for decision in decisions_of(results)] for results in (old, new)],
        sections=[_compare(old, earlier[s.name], new, s) for s in new.sections if s.name in earlier],
        edited=[side for side, folder in (("old", old_folder), ("new", new_folder)) if was_edited(folder)],
        checks=changes_between(*({v.gate: v.status for v in side.verdicts if not v.section} for side in (old, new))),
        regressions=regressions,
        removed=list(_only_in(old, new)),
        added=list(_only_in(new, old)),
        plan_changes=plan_changes(plan_entries(old.plan), plan_entries(new.plan)),
    )
    return tidy(text)
