"""The plan of a finished report, ready to run again."""

import copy
import functools
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.core.results import Results
from reportgen.core.store import RESULTS_FILE, load_results
from reportgen.inputs.baselines import BaselineReport
from reportgen.review.locating import Located, find_inputs, find_project
from reportgen.suites import suite_named, suite_names


def saved_plan(results: Results, found: Iterable[Located]) -> dict[str, Any]:
    """With each input's path on this machine in the place of its label, and the baseline as it was recorded."""
    written = copy.deepcopy({key: value for key, value in results.plan.items() if key not in ("notes", "templates")})
    if written.get("baseline"):
        recorded = {section.name: section.baseline for section in results.sections if section.baseline}
        written["baseline"] = BaselineReport(written["baseline"], recorded=recorded)
    try:
        for suite in {section.suite for section in results.sections} & {*suite_names()}:
            written[suite] = [*map(suite_named(suite).settings.as_it_ran, written[suite])]
        sections = {keys["name"]: keys for section in results.sections for keys in written[section.suite]}
        for section, record, path, _ in found:
            *route, last = (int(step) if step.isdecimal() else step for step in record.key.split("."))
            functools.reduce(operator.getitem, route, sections[section])[last] = path and str(path.absolute())
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{RESULTS_FILE} is damaged: its inputs do not match its plan") from error
    return written


def plan_to_rerun(folder: Path, out: str | None) -> dict[str, Any]:
    if out is None or Path(out).expanduser().resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} is a report; to run its plan again, name a folder outside it with --out")
    results = load_results(folder)
    found = list(find_inputs(results, find_project(results, folder), ()))
    if missing := [located.record.label for located in found if not located.path]:
        raise InputError(
            f"the input {missing[0]} of {folder} was not found; "
            "copy its docs/assets/plan.yml, correct the paths in the copy, and run that"
        )
    return saved_plan(results, found)
