"""The lock: what a plan declared before the results were seen."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from reportgen.core.errors import InputError, too_new
from reportgen.core.files import replacing, write_text
from reportgen.core.results import Change, Declaration, InputRecord, Record, Replacement, Section, WeightsRecord
from reportgen.inputs.sources import sources_in
from reportgen.measuring import input_record
from reportgen.networks.weights import Weights
from reportgen.plan import Plan
from reportgen.suites import suite_module, suite_names

LOCK_SCHEMA = 2
_PRESENTATION = {"schema", "title", "device", "notes", "templates", "show_sources"}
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


def flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of JSON by dotted key. Lists of plain values are leaves; items with a name are keyed by it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from flattened(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from flattened(
                {k: v for k, v in item.items() if k != "name"}, f"{key}.{item.get('name') or index + 1}"
            )
    else:
        yield key, value


def changes_between(old: dict[str, Any], new: dict[str, Any]) -> list[Change]:
    return [Change(key=key, old=old.get(key), new=new.get(key)) for key in old | new if old.get(key) != new.get(key)]


def _with_encoder_order(entries: dict[str, Any]) -> dict[str, Any]:
    """The first encoder decides the gates. Entries hold that only in the order of their keys."""
    orders: dict[str, list[str]] = {}
    for match in filter(None, map(_ENCODER_KEY.fullmatch, entries)):
        orders.setdefault(match["key"], []).append(match["name"])
    return entries | orders


def plan_changes(old: dict[str, Any], new: dict[str, Any]) -> list[Change]:
    # A key that a later reportgen adds is no change of plan while it has its default.
    old = {key: value for key, value in old.items() if key != _SECTION_ORDER}
    new = {
        key: value
        for key, value in new.items()
        if key in old or (value and value != _LATER_DEFAULTS.get(key.rpartition(".")[2]))
    }
    return changes_between(_with_encoder_order(old), _with_encoder_order(new))


def plan_entries(record: dict[str, Any]) -> dict[str, Any]:
    """Every key of a recorded plan that bears on the decision, with sections under their own names."""
    suites = [key for key in record if key in suite_names()]
    sections = {section["name"]: section for suite in suites for section in record[suite]}
    top = {key: value for key, value in record.items() if key not in _PRESENTATION and key not in suites}
    own = {name: {k: v for k, v in keys.items() if k not in ("name", "title")} for name, keys in sections.items()}
    return dict(flattened(top)) | dict(flattened(own))


def _is_candidate_input(key: str) -> bool:
    return key.startswith("candidates.") and (".path." in key or key.endswith(".folder"))


def hash_entries(section: str, inputs: list[InputRecord], weights: list[WeightsRecord]) -> dict[str, Any]:
    data = {f"{section}.{found.key} (SHA-256)": found.sha256 for found in inputs if not _is_candidate_input(found.key)}
    return data | {
        f"{section}.weights.{found.network} (SHA-256)": found.sha256 for found in weights if not found.of_candidate
    }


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
    declared = plan_entries(plan.record())
    for settings in plan.sections:
        inputs = [input_record(key, source) for key, source in sources_in(settings) if not _is_candidate_input(key)]
        find_weights: Callable[..., list[Weights]] = getattr(
            suite_module(settings.suite, "measure"), "weights_for", lambda _: []
        )
        declared |= hash_entries(settings.name, inputs, [weights.record for weights in find_weights(settings)])
    lock = Lock(frozen=timestamp(), declared=declared)
    if path.exists():
        earlier = read_lock(path)
        changes = plan_changes(earlier.declared, declared)
        if not changes:
            return path
        if not replace:
            keys = ", ".join(change.key for change in changes)
            raise InputError(f"{path} declares other values for {keys}; pass --replace to declare the new ones instead")
        lock.history = [*earlier.history, Replacement(frozen=earlier.frozen, replaced=lock.frozen, changes=changes)]
    with replacing(path) as temporary:
        write_text(temporary, lock.model_dump_json(indent=1) + "\n")
    return path


def _commit_of(path: Path) -> list[str]:
    """The hash and date of the commit that holds the file as it is now, if there is one."""

    def git(*arguments: str) -> str:
        command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", *arguments, "--", path.name]
        return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True).stdout

    try:
        return [] if git("status", "--porcelain") else git("log", "-1", "--format=%H %cI").split()
    except (OSError, subprocess.CalledProcessError):
        return []


def declaration_of(path: Path, lock: Lock, record: dict[str, Any], sections: list[Section]) -> Declaration:
    """Compare a finished run with its lock."""
    now = plan_entries(record)
    for section in sections:
        now |= hash_entries(section.name, section.inputs, section.weights)
    commit, committed = _commit_of(path.absolute()) or (None, None)
    changes = plan_changes(lock.declared, now)
    return Declaration(frozen=lock.frozen, commit=commit, committed=committed, changes=changes, history=lock.history)
