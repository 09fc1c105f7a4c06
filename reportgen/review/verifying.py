"""Checking that a report follows from its inputs."""

import copy
import functools
import math
import operator
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.core.cache import without_cache
from reportgen.core.errors import InputError
from reportgen.core.results import TIMINGS, Measurement, Results
from reportgen.core.signatures import read_signatures, signed_checks
from reportgen.core.store import RESULTS_FILE, load_results, was_edited
from reportgen.core.verdicts import judge
from reportgen.pipeline import measure
from reportgen.plan import build_plan
from reportgen.report.pages import changed_evidence
from reportgen.review.locating import Located, find_inputs
from reportgen.review.page_check import PageCheck

TOLERANCE = 1e-4
"""Relative. Other processors and devices round differently."""


@dataclass
class Findings:
    differences: list[str]
    missing: list[str]
    """The inputs that were not found. With any, nothing is measured again."""
    only_hashed: bool = False
    """Other versions wrote the pages, so some could only be held to their recorded hashes."""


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
    project = project or (folder / results.project if results.project else None)
    found = list(find_inputs(results, project, data))
    changed = sorted({located.record.label for located in found if located.path and not located.is_same})
    findings = Findings(
        [f"the input {label} has changed" for label in changed],
        sorted({located.record.label for located in found if not located.path}),
    )
    if recompute and not (findings.differences or findings.missing):
        findings.differences += _recomputed(results, project, found, allow_code, device)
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


def _differing(
    ours: Sequence[Measurement], theirs: Sequence[Measurement], source: str, tolerance: float
) -> Iterator[str]:
    saved, other = (
        {_name(found): found.value for found in side if not (tolerance and found.metric in TIMINGS)}
        for side in (ours, theirs)
    )
    for name in saved | other:
        a, b = saved.get(name, "absent"), other.get(name, "absent")
        is_close = (
            isinstance(a, float)
            and isinstance(b, float)
            and math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance / 100)
        )
        if a != b and not is_close:
            yield f"{name} is {a} in {RESULTS_FILE}, but {b} {source}"


def _edited_numbers(results: Results, folder: Path) -> Iterator[str]:
    published = folder / "docs" / "assets"
    if (published / RESULTS_FILE).is_file():
        yield from _differing(results.measurements, load_results(published).measurements, "on the pages", 0)
    for found in results.measurements:
        if found.exact is not None and (found.value is None or not math.isclose(found.exact, found.value)):
            yield f"{_name(found)} is {found.value}, but its count is {found.count} of {found.total}"
    if was_edited(folder):
        yield f"{RESULTS_FILE} was edited after reportgen wrote it"


def _wrong_verdicts(results: Results, folder: Path) -> Iterator[str]:
    due = judge(results, signed_checks(read_signatures(folder), results))
    saved, right = ({(v.section, v.candidate, v.gate): v.status for v in side} for side in (results.verdicts, due))
    for key in saved | right:
        if saved.get(key) != right.get(key):
            stated, found = saved.get(key, "absent"), right.get(key, "none")
            yield f"the verdict on '{key[2]}' for {key[1]} is {stated}, but the results give {found}"


def _recomputed(
    results: Results,
    project: Path | None,
    found: list[Located],
    allow_code: bool,
    device: str,
) -> Iterator[str]:
    written = copy.deepcopy({key: value for key, value in results.plan.items() if key not in ("notes", "templates")})
    try:
        sections = {keys["name"]: keys for section in results.sections for keys in written[section.suite]}
        for section, record, path, _ in found:
            *route, last = (int(step) if step.isdecimal() else step for step in record.key.split("."))
            functools.reduce(operator.getitem, route, sections[section])[last] = path and str(path.absolute())
    except (LookupError, TypeError) as error:
        raise InputError(f"{RESULTS_FILE} is damaged: its inputs do not match its plan") from error
    plan = build_plan(
        written,
        (project or Path.cwd()).absolute(),
        {"device": device},
        allow_code=allow_code,
        origin="the saved plan",
    )
    with without_cache(), tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        again = measure(plan, Path(scratch))
    before, now = ({(w.network, w.sha256) for s in side.sections for w in s.weights} for side in (results, again))
    for network, _ in sorted(before - now):
        yield f"the weights of {network} here are not those of the report"
    yield from _differing(results.measurements, again.measurements, "when measured again", TOLERANCE)
