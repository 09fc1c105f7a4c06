"""Checking that a report follows from its inputs."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.core.cache import without_cache
from reportgen.core.results import TIMINGS, Measurement, Results, Verdict
from reportgen.core.rounding import rounding_error
from reportgen.core.signatures import read_signatures, signed_checks
from reportgen.core.store import RESULTS_FILE, load_results, was_edited
from reportgen.core.verdicts import judge
from reportgen.pipeline import measure
from reportgen.plan import build_plan
from reportgen.report.pages import changed_evidence
from reportgen.review.locating import Located, find_inputs, find_project
from reportgen.review.page_check import PageCheck, is_of_another_release
from reportgen.review.rerunning import saved_plan

TOLERANCE = 1e-4
"""Relative. Other processors and devices round differently."""
_COUNTED = ("value", "n", "count", "total")
"""What every release must find alike. The rest of a measurement serves intervals and checks, which may improve."""
_FIELDS = ("value", *(key for key in Measurement.model_fields if key not in ("value", "reason")))
_ROUNDED = (
    *("value", "count", "draws", "blocks", "rounding"),
    *("standard_error", "degrees_of_freedom", "variance_slope", "spread"),
)
"""The fields that mixed precision can move."""

Facts = Iterable[tuple[str, Any]]
"""Values, each with its name in a sentence."""


@dataclass
class Findings:
    differences: list[str]
    missing: list[str]
    """The inputs that were not found. With any, nothing is measured again."""
    only_hashed: bool = False
    """Other versions wrote the pages, so some could only be held to their recorded hashes."""
    later_holds: list[str] = field(default_factory=list)
    """What this release's checks find in a report of another release, which is no fault of that report."""

    @property
    def exit_status(self) -> int:
        return 1 if self.differences else 4 if self.missing else 0


def verify(
    folder: Path,
    *,
    project: Path | None = None,
    data: Sequence[Path] = (),
    recompute: bool = False,
    allow_code: bool = False,
    device: str = "auto",
) -> Findings:
    results = load_results(folder)
    project = project or find_project(results, folder)
    found = list(find_inputs(results, project, data))
    changed = sorted({located.record.label for located in found if located.path and not located.is_same})
    findings = Findings(
        [f"the input {label} has changed" for label in changed],
        sorted({located.record.label for located in found if not located.path}),
    )
    if recompute and not (findings.differences or findings.missing):
        again = _measure_again(results, project, found, allow_code, device)
        if is_of_another_release(results):
            findings.later_holds = _drop_additions(again, results)
        findings.differences += _recomputed(results, again)
    findings.differences += [*_edited_numbers(results, folder), *_wrong_verdicts(results, folder)]
    changed = changed_evidence(results, folder)
    findings.differences += [f"{name} is missing, or is not what was measured" for name in changed]
    if not changed:
        pages = PageCheck(results, folder)
        findings.differences += [*pages.site(), *pages.card()]
        findings.only_hashed = pages.only_hashed
    return findings


def _name(found: Measurement) -> str:
    return f"{found.metric} of {found.candidate} in {found.section}" + (f" ({found.encoder})" if found.encoder else "")


def _numbers(results: Results, fields: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((_name(found), {key: getattr(found, key) for key in fields}) for found in results.measurements)


def _is_close(a: Any, b: Any, tolerance: float) -> bool:
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return all(_is_close(*pair, tolerance) for pair in zip(a, b, strict=True))
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance / 100)
    return bool(a == b)


def _differing(saved: Facts, other: Facts, source: str, tolerance: float = 0) -> Iterator[str]:
    """Every fact counts, also where its name is given twice. Of one with fields, the first that differs is named."""
    sides: defaultdict[str, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for index, facts in enumerate((saved, other)):
        for name, value in facts:
            sides[name][index].append(value if isinstance(value, dict) else {"value": value})
    for name, pair in sides.items():
        for key in (pair[0] or pair[1])[0]:
            ours, theirs = ([fact[key] for fact in side] for side in pair)
            if not _is_close(ours, theirs, tolerance):
                a, b = (" and ".join(map(str, values)) or "absent" for values in (ours, theirs))
                subject = name if key == "value" else f"the {key} of {name}"
                yield f"{subject} is {a} in {RESULTS_FILE}, but {b} {source}"
                break


def _edited_numbers(results: Results, folder: Path) -> Iterator[str]:
    published = folder / "docs" / "assets"
    if (published / RESULTS_FILE).is_file():
        yield from _differing(_numbers(results, _FIELDS), _numbers(load_results(published), _FIELDS), "on the pages")
    for found in results.measurements:
        if found.exact is not None and (found.value is None or not math.isclose(found.exact, found.value)):
            yield f"{_name(found)} is {found.value}, but its count is {found.count} of {found.total}"
    if was_edited(folder):
        yield f"{RESULTS_FILE} was edited after reportgen wrote it"


def _statuses(verdicts: list[Verdict]) -> Facts:
    for verdict in verdicts:
        place = f" in {verdict.section}" if verdict.section else ""
        yield f"the verdict on '{verdict.gate}' for {verdict.candidate}{place}", verdict.status


def _wrong_verdicts(results: Results, folder: Path) -> Iterator[str]:
    due = judge(results, signed_checks(read_signatures(folder), results))
    return _differing(_statuses(results.verdicts), _statuses(due), "by its numbers and signatures")


def _measure_again(
    results: Results, project: Path | None, found: list[Located], allow_code: bool, device: str
) -> Results:
    plan = build_plan(
        saved_plan(results, found),
        (project or Path.cwd()).absolute(),
        {"device": device},
        allow_code=allow_code,
        origin="the saved plan",
    )
    with without_cache(), tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        return measure(plan, Path(scratch), is_kept=False)


def _drop_additions(again: Results, results: Results) -> list[str]:
    """Take out of `again` the metrics and checks that the report's release lacked. Returns those holds, in words."""
    measured = {(found.section, found.metric) for found in results.measurements}
    again.measurements = [found for found in again.measurements if (found.section, found.metric) in measured]
    checks, added = {hold.check for section in results.sections for hold in section.holds}, []
    for section in again.sections:
        added += [f"{h.candidate} in {section.name}: {h.reason}" for h in section.holds if h.check not in checks]
        section.holds = [hold for hold in section.holds if hold.check in checks]
    return added


def _allow_for_rounding(again: Results, results: Results) -> None:
    """Where either run used mixed precision, a value within that error of the report's counts as the same."""
    saved = {_name(found): found for found in results.measurements}
    for place, found in enumerate(again.measurements):
        old = saved.get(_name(found))
        if old and old.value is not None and found.value is not None and (old.rounding or found.rounding):
            # A report cannot buy itself room by stating a larger error.
            error = min(old.rounding, rounding_error(found, "bf16")) + found.rounding
            if max(abs(old.value - found.value), abs((old.exact or 0) - found.value)) <= error:
                again.measurements[place] = found.model_copy(update={key: getattr(old, key) for key in _ROUNDED})


def _findings_of(results: Results, fields: Sequence[str]) -> Facts:
    timings = {_name(found) for found in results.measurements if found.metric in TIMINGS}
    yield from ((name, numbers) for name, numbers in _numbers(results, fields) if name not in timings)
    for section in results.sections:
        for hold in section.holds:
            yield f"the hold '{hold.check}' on {hold.candidate} in {section.name}", "present"


def _rules_of(results: Results) -> Facts:
    """What a section took from the plan, and the verdicts rest on."""
    for section in results.sections:
        rules = {"list of gates": [str(gate) for gate in section.gates], "rank_by": section.rank_by}
        rules["mismatch with the baseline"] = str(section.baseline and section.baseline.obstacles)
        yield f"the section {section.name}", rules | {"least_samples": section.least_samples}
        yield from ((f"the origin of {c.name} in {section.name}", c.origin) for c in section.candidates)


def _recomputed(results: Results, again: Results) -> Iterator[str]:
    before, now = ({(w.network, w.sha256) for s in side.sections for w in s.weights} for side in (results, again))
    for network, _ in sorted(before - now):
        yield f"the weights of {network} here are not those of the report"
    _allow_for_rounding(again, results)
    fields = _COUNTED if is_of_another_release(results) else _FIELDS
    yield from _differing(_findings_of(results, fields), _findings_of(again, fields), "when measured again", TOLERANCE)
    if not is_of_another_release(results):
        yield from _differing(_rules_of(results), _rules_of(again), "by its plan")
