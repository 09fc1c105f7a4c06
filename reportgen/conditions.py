"""The conditions that a section was measured under, and whether two runs' numbers compare."""

import re
from collections.abc import Iterator
from typing import Any

from reportgen.core.results import Change, InputRecord, Results, Section, WeightsRecord
from reportgen.suites import suite_named, suite_names

_WEIGHTS = re.compile(r"(encoders\.\d+\.)?weights\b.* \(SHA-256\)")
_NEEDED_AS = {"training": "training", "holdout": "training", "development": "development"}
"""The sets that bear only on the metrics that need them."""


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


def is_candidate_input(key: str) -> bool:
    """What is judged, and people's votes on it: they come after the lock, and differ between runs that compare."""
    is_judged = ".path." in key or key.endswith(".folder") or ".lora" in key
    return key.startswith("votes.") or (key.startswith("candidates.") and is_judged)


def hash_entries(section: str, inputs: list[InputRecord], weights: list[WeightsRecord]) -> dict[str, Any]:
    data = {f"{section}.{found.key} (SHA-256)": found.sha256 for found in inputs if not is_candidate_input(found.key)}
    return data | {
        f"{section}.weights.{found.network} (SHA-256)": found.sha256 for found in weights if not found.of_candidate
    }


def conditions_in(plan: dict[str, Any], section: Section) -> dict[str, Any]:
    """What must be equal for two sections' numbers to compare: settings, and the hashes of real data and weights."""
    free = suite_named(section.suite).settings.beside_protocol if section.suite in suite_names() else frozenset()
    keys = next(keys for keys in plan[section.suite] if keys["name"] == section.name)
    paths = [record.label for record in section.inputs]
    settings = {
        key: value
        for key, value in flattened({k: v for k, v in keys.items() if k not in free})
        if value and value not in paths
    }
    hashes = hash_entries(section.name, section.inputs, section.weights)
    shortened = {key.removeprefix(f"{section.name}."): (sha or "")[:12] for key, sha in hashes.items()}
    return {"suite": section.suite, **settings, **shortened}


def conditions(results: Results, section: Section) -> dict[str, Any]:
    return conditions_in(results.plan, section)


def differences(old: dict[str, Any], new: dict[str, Any], metric: str | None = None) -> list[Change]:
    """The changes of conditions that bear on a metric, or with none named, on every metric.

    Weights that one side lacks are those of another encoder, whose values are filed under another name.
    """
    catalog = suite_named(new["suite"]).metrics if new["suite"] in suite_names() else ()
    needs = next((known.needs for known in catalog if known.key == metric), _NEEDED_AS if metric else ())

    def bears(change: Change) -> bool:
        need = _NEEDED_AS.get(change.key.partition(" ")[0])
        return need in needs if need else bool(change.old and change.new) or not _WEIGHTS.fullmatch(change.key)

    return list(filter(bears, changes_between(old, new)))
