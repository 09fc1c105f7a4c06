"""Checking that a report follows from its inputs."""

import difflib
import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportgen.core.cache import without_cache
from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.core.results import InputRecord, Measurement, Results
from reportgen.core.signatures import read_signatures, signed_checks
from reportgen.core.store import CUSTOM, RESULTS_FILE, load_results
from reportgen.core.verdicts import judge
from reportgen.inputs.sources import ELSEWHERE, TORCHVISION, Source
from reportgen.measuring import package_versions
from reportgen.pipeline import measure, publish
from reportgen.plan import build_plan
from reportgen.report.pages import changed_evidence

TOLERANCE = 1e-4
"""Relative. Other processors and devices round differently."""
_TIMINGS = {"seconds"}


@dataclass(frozen=True)
class Places:
    """Where a report's inputs are looked for."""

    project: Path | None
    others: Sequence[Path]

    def find(self, label: str) -> Path | None:
        name = label.removeprefix(ELSEWHERE)
        paths = [self.project / label] if self.project and name == label else []
        paths += [folder / Path(name).name for folder in self.others]
        return next((path for path in paths if path.exists()), None)


def verify(
    folder: Path,
    *,
    project: Path | None = None,
    data: Sequence[Path] = (),
    recompute: bool = False,
    allow_code: bool = False,
    device: str = "auto",
) -> list[str]:
    """Every difference found. An empty list means that the report holds."""
    results = load_results(folder)
    places = Places(project or (folder / results.project if results.project else None), data)
    inputs = {record.label: record for section in results.sections for record in section.inputs}
    differences = [problem for record in inputs.values() if (problem := _input_problem(record, places))]
    if recompute and not differences:
        differences += _recomputed(results, places, allow_code, device)
    differences += _edited_numbers(results, folder)
    differences += _wrong_verdicts(results, folder)
    changed = changed_evidence(results, folder)
    differences += [f"{name} is missing, or is not what was measured" for name in changed]
    if not changed and (folder / "docs").is_dir():
        differences += _wrong_pages(results, folder)
    return differences


def _input_problem(record: InputRecord, places: Places) -> str | None:
    if record.label.startswith(TORCHVISION):
        return None
    path = places.find(record.label)
    if path is None:
        return (
            f"the input {record.label} was not found; name the plan's folder with --project, or the input's with --data"
        )
    return None if Source(record.label, path).digest == record.sha256 else f"the input {record.label} has changed"


def _name(found: Measurement) -> str:
    return f"{found.metric} of {found.candidate} in {found.section}" + (f" ({found.encoder})" if found.encoder else "")


def _differing(
    ours: Sequence[Measurement], theirs: Sequence[Measurement], source: str, tolerance: float
) -> Iterator[str]:
    saved, other = (
        {_name(found): found.value for found in side if not (tolerance and found.metric in _TIMINGS)}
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
    written = OwnedFolder(folder).written().get(RESULTS_FILE)
    if written and written != file_digest(folder / RESULTS_FILE):
        yield f"{RESULTS_FILE} was edited after reportgen wrote it"


def _wrong_verdicts(results: Results, folder: Path) -> Iterator[str]:
    due = judge(results, signed_checks(read_signatures(folder), results))
    saved, right = ({(v.section, v.candidate, v.gate): v.status for v in side} for side in (results.verdicts, due))
    for key in saved | right:
        if saved.get(key) != right.get(key):
            stated, found = saved.get(key, "absent"), right.get(key, "none")
            yield f"the verdict on '{key[2]}' for {key[1]} is {stated}, but the results give {found}"


def _first_difference(actual: Path, expected: Path) -> str:
    if actual.suffix not in (".md", ".html", ".yml"):
        return ""
    due, found = (path.read_text(encoding="utf-8", errors="replace").splitlines() for path in (expected, actual))
    changed = [line for line in difflib.unified_diff(due, found, n=0) if line[:2] not in ("--", "++", "@@")]
    return "".join(
        f"\n      {line[0]} {json.dumps(line[1:].strip()[:160], ensure_ascii=False)}" for line in changed[:2]
    )


def _wrong_pages(results: Results, folder: Path) -> Iterator[str]:
    written = OwnedFolder(folder).written()
    # Other versions of the drawing and site libraries give other bytes; then their files are held to the hashes.
    same_libraries = all(
        results.versions.get(name) == package_versions()[name] for name in ("matplotlib", "mkdocs-material")
    )
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        fresh = Path(scratch)
        publish(results.model_copy(deep=True), folder, fresh, folder, custom=folder / CUSTOM)
        # A clone often lacks the built site.
        roots = [root for root in ("docs", "site") if (folder / root).is_dir()]
        paths = (
            path.relative_to(base)
            for base in (fresh, folder)
            for root in roots
            for path in (base / root).rglob("*")
            if path.is_file()
        )
        for name in sorted({"mkdocs.yml", *(path.as_posix() for path in paths)}):
            actual, expected = folder / name, fresh / name
            if not same_libraries and (name.startswith("site/") or name.endswith(".svg")):
                if actual.exists() and file_digest(actual) != written.get(name):
                    yield f"{name} was edited after reportgen wrote it"
            elif not actual.exists():
                yield f"{name} is missing"
            elif not expected.exists():
                if actual.suffix in (".md", ".html", ".js"):
                    yield f"{name} was added, and does not come from the results"
            elif actual.read_bytes() != expected.read_bytes():
                yield f"{name} does not follow from the results{_first_difference(actual, expected)}"


def _recomputed(results: Results, places: Places, allow_code: bool, device: str) -> Iterator[str]:
    found = {record.label: places.find(record.label) for section in results.sections for record in section.inputs}

    def located(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: located(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [located(item, key) for item in value]
        path = found.get(value) if isinstance(value, str) and key not in ("name", "title", "description") else None
        return str(path.absolute()) if path else value

    written = located({key: value for key, value in results.plan.items() if key not in ("notes", "templates")})
    plan = build_plan(
        written,
        (places.project or Path.cwd()).absolute(),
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
