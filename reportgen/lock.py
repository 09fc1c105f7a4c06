"""The lock: what a plan declared before the results were seen."""

import json
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from reportgen.baseline import baseline_entries, read_baselines
from reportgen.conditions import changes_between, flattened, hash_entries, is_candidate_input
from reportgen.core.errors import InputError, too_new
from reportgen.core.files import replacing, write_text
from reportgen.core.gates import Gate
from reportgen.core.progress import log
from reportgen.core.results import About, Change, Declaration, InputRecord, Record, Replacement, Section
from reportgen.core.store import load_results
from reportgen.inputs.patterns import fields_in
from reportgen.inputs.sources import sources_in
from reportgen.measuring import input_record
from reportgen.plan import Plan
from reportgen.suites import suite_named, suite_names

LOCK_SCHEMA = 2
_PRESENTATION = {"schema", "title", "device", "notes", "templates", "show_sources", "baseline"}
"""A baseline is locked by its values, wherever its folder lies."""
_SECTION_ORDER = "sections"
"""Schema 1 recorded it, when the first section ranked the candidates."""
_LATER_DEFAULTS = {"least_samples": 100}
"""Keys that earlier releases lacked, and whose default is not empty."""
_ENCODER_KEY = re.compile(r"(?P<key>[\w-]+\.encoders)\.(?P<name>.+)\.onnx")


class Lock(Record):
    kind: Literal["reportgen lock"] = "reportgen lock"
    schema_version: int = Field(LOCK_SCHEMA, alias="schema")
    frozen: str
    declared: dict[str, Any]
    history: list[Replacement] = Field(default_factory=list)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _with_encoder_order(entries: dict[str, Any]) -> dict[str, Any]:
    """The first encoder decides the gates. Entries hold that only in the order of their keys."""
    orders: dict[str, list[str]] = {}
    for match in filter(None, map(_ENCODER_KEY.fullmatch, entries)):
        orders.setdefault(match["key"], []).append(match["name"])
    return orders | entries


def plan_changes(old: dict[str, Any], new: dict[str, Any]) -> list[Change]:
    # A key that a later reportgen adds is no change of plan while it has its default.
    old = {key: value for key, value in old.items() if key != _SECTION_ORDER}
    new = {
        key: value
        for key, value in new.items()
        if key in old or (value and value != _LATER_DEFAULTS.get(key.rpartition(".")[2]))
    }
    return changes_between(_with_encoder_order(old), _with_encoder_order(new))


def _as_declared(candidate: dict[str, Any]) -> dict[str, Any]:
    """A sweep declares its pattern, whatever that comes to match. Its candidates then share their entries."""
    if not (pattern := candidate.get("matched_by")):
        return candidate
    fixed = {key: value for key, value in candidate.get("params", {}).items() if key not in fields_in(pattern)}
    return candidate | {"name": pattern, "path": [pattern], "params": fixed}


def plan_entries(record: dict[str, Any]) -> dict[str, Any]:
    """Every key of a recorded plan that bears on the decision, with sections under their own names."""
    suites = [key for key in record if key in suite_names()]
    sections = {section["name"]: section for suite in suites for section in record[suite]}
    top = {key: value for key, value in record.items() if key not in _PRESENTATION and key not in suites}
    free = "name", "title", "votes"
    own = {name: {k: v for k, v in keys.items() if k not in free} for name, keys in sections.items()}
    for keys in own.values():
        keys["candidates"] = [*map(_as_declared, keys["candidates"])]
    return dict(flattened(top)) | dict(flattened(own))


def version_entries(section: str, gates: Iterable[Gate], metrics: Mapping[str, About]) -> dict[str, str]:
    """Editing a gated metric of one's own changes the gate."""
    versions = {gate.metric: metrics[gate.metric].version for gate in gates}
    return {f"{section}.metrics.{key} (version)": version for key, version in versions.items() if version}


def read_lock(path: Path) -> Lock:
    try:
        saved = json.loads(path.read_bytes())
        if saved["schema"] > LOCK_SCHEMA:
            raise InputError(too_new(path, saved["schema"], LOCK_SCHEMA))
        return Lock.model_validate(saved)
    except (ValueError, ValidationError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a lock that reportgen wrote, or it is damaged; move it away") from error


def freeze(plan: Plan, *, replace: bool = False) -> Path:
    """Write the lock beside the plan. The candidates' own samples need not exist yet, and are not hashed."""
    path = plan.lock_path
    assert path
    declared, baselines = plan_entries(plan.record()), read_baselines(plan)
    for settings in plan.sections:
        inputs = [input_record(key, source) for key, source in sources_in(settings) if not is_candidate_input(key)]
        weights = [found.record for found in suite_named(settings.suite).weights(settings)]
        declared |= hash_entries(settings.name, inputs, weights)
        abouts = {key: metric.about for key, metric in settings.catalog.items()}
        declared |= version_entries(settings.name, settings.all_gates(), abouts)
        declared |= baseline_entries(settings.name, settings.all_gates(), baselines.get(settings.name))
    lock = Lock(frozen=timestamp(), declared=declared)
    if earlier := read_lock(path) if path.exists() else _lost_lock(path.absolute(), plan.out, lock):
        changes = plan_changes(earlier.declared, declared)
        keys = ", ".join(change.key for change in changes)
        if path.exists() and not changes:
            return path
        if path.exists() and not replace:
            raise InputError(f"{path} declares other values for {keys}; pass --replace to declare the new ones instead")
        lock.history = list(earlier.history)
        if changes:
            lock.history.append(Replacement(frozen=earlier.frozen, replaced=lock.frozen, changes=changes))
            log.warning("This replaces the lock of %s. Reports will show what changed: %s", earlier.frozen[:10], keys)
    with replacing(path) as temporary:
        write_text(temporary, lock.model_dump_json(indent=1) + "\n")
    return path


def _git(folder: Path, *arguments: str) -> str:
    """The command's output, or nothing where there is no git or no repository."""
    command = ["git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "--literal-pathspecs", *arguments]
    try:
        return os.fsdecode(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    except (OSError, subprocess.CalledProcessError):
        return ""


def _commit_of(path: Path) -> list[str]:
    """The hash and date of the commit that holds the file as it is now, if there is one."""
    if _git(path.parent, "status", "--porcelain", "--", path.name):
        return []
    return _git(path.parent, "log", "-1", "--format=%H %cI", "--", path.name).split()


def _declared_inputs(record: dict[str, Any], section: Section) -> Iterator[InputRecord]:
    """Inputs are keyed by their candidate's place, and in the lock a whole sweep has one."""
    candidates = next(keys for keys in record[section.suite] if keys["name"] == section.name)["candidates"]
    places = [place for place, (_, same) in enumerate(groupby(map(_as_declared, candidates))) for _ in same]
    for found in section.inputs:
        key = re.sub(r"(?<=^candidates\.)\d+", lambda number: str(places[int(number[0])]), found.key)
        yield found.model_copy(update={"key": key})


def _run_entries(record: dict[str, Any], sections: list[Section]) -> dict[str, Any]:
    entries = plan_entries(record)
    for section in sections:
        entries |= hash_entries(section.name, [*_declared_inputs(record, section)], section.weights)
        entries |= version_entries(section.name, section.gates, section.metrics)
        entries |= baseline_entries(section.name, section.gates, section.baseline)
    return entries


def _locks_seen_in(folder: Path) -> Iterator[tuple[Path, Lock]]:
    """The locks in a folder, and the last committed form of those that are gone."""
    committed = _git(folder, "log", "--format=", "--name-only", "--relative", "--no-renames", "-z", "--", ".")
    gone = {folder / name for name in committed.split("\0") if name.endswith(".lock") and "/" not in name}
    for path in sorted({*folder.glob("*.lock"), *gone}):
        with suppress(OSError, ValueError):  # Many tools write a .lock file.
            if path.exists():
                yield path, Lock.model_validate_json(path.read_bytes())
            else:
                commit = _git(folder, "log", "-1", "--format=%H", "--diff-filter=AM", "--no-renames", "--", path.name)
                yield path, Lock.model_validate_json(_git(folder, "show", f"{commit.strip()}:./{path.name}"))


def _lock_behind(report: Path) -> Iterator[Lock]:
    with suppress(InputError):
        results = load_results(report)
        if found := results.declaration:
            declared = _run_entries(results.plan, results.sections) | {c.key: c.old for c in found.changes}
            yield Lock(frozen=found.frozen, declared=declared, history=found.history)


def _candidates(lock: Lock) -> set[str]:
    return {key.partition(".candidates.")[2] for key in lock.declared if key.endswith(".origin")}


def _lost_lock(path: Path, report: Path, new: Lock) -> Lock | None:
    """The lock that a plan had before that was deleted or the plan was renamed, as far as anything still shows it."""
    own, unclaimed, claimed = [], [], set()
    for seen, lock in _locks_seen_in(path.parent):
        if seen == path:
            own.append(lock)
        elif any(other.stem == seen.stem and other != seen for other in path.parent.iterdir() if other.is_file()):
            claimed |= {lock.frozen, *(step.frozen for step in lock.history)}  # Its own plan is still there.
        else:
            unclaimed.append(lock)
    unclaimed += [lock for lock in _lock_behind(report) if lock.frozen not in claimed]
    related = [lock for lock in unclaimed if _candidates(lock) & _candidates(new)]
    return max(own + related, key=lambda lock: (lock.frozen, len(lock.history)), default=None)


def declaration_of(path: Path, lock: Lock, record: dict[str, Any], sections: list[Section]) -> Declaration:
    """Compare a finished run with its lock."""
    commit, committed = _commit_of(path.absolute()) or (None, None)
    changes = plan_changes(lock.declared, _run_entries(record, sections))
    return Declaration(frozen=lock.frozen, commit=commit, committed=committed, changes=changes, history=lock.history)
