"""Reading and writing the saved results of a report folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import ValidationError

from reportgen.core.errors import InputError, too_new
from reportgen.core.files import write_text
from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.core.results import SCHEMA, Measurement, Record, Results, Section
from reportgen.core.signatures import read_signatures, signed_checks
from reportgen.core.verdicts import judge

RESULTS_FILE = "results.json"
CUSTOM = "custom"
"""Holds a copy of the user's notes and templates, so that the report renders the same anywhere."""

E = TypeVar("E", bound=Record)


def save_results(results: Results, folder: Path) -> None:
    # Results that were read in an earlier schema gain no fields, so their own release can still open them.
    text = results.model_dump_json(indent=1, exclude_unset=results.schema_version < SCHEMA)
    write_text(folder / RESULTS_FILE, text + "\n")


def load_results(folder: Path) -> Results:
    OwnedFolder(folder).recover()
    path = folder / RESULTS_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a report folder: it has no {RESULTS_FILE}")
    try:
        saved = json.loads(path.read_bytes())
        if isinstance(saved, dict) and isinstance(saved.get("schema"), int) and saved["schema"] > SCHEMA:
            raise InputError(too_new(path, saved["schema"], SCHEMA))
        return Results.model_validate(saved)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged at '{'.'.join(map(str, first['loc']))}': {first['msg']}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def was_edited(folder: Path) -> bool:
    """Whether the results file differs from the one that reportgen wrote there."""
    written = OwnedFolder(folder).written().get(RESULTS_FILE)
    return written is not None and written != file_digest(folder / RESULTS_FILE)


def open_results(folder: Path) -> Results:
    """A finished report's results, judged again in case a check was signed since."""
    results = load_results(folder)
    if was_edited(folder):
        raise InputError(f"{folder / RESULTS_FILE} was edited after reportgen wrote it; restore it")
    results.verdicts = judge(results, signed_checks(read_signatures(folder), results))
    return results


@dataclass(frozen=True)
class SavedSection(Generic[E]):
    """What a suite's figures and page may read."""

    results: Results
    section: Section
    folder: Path
    evidence: E

    @property
    def details(self) -> dict[str, Any]:
        """The evidence as it was saved, for users' templates."""
        return self.section.details

    def find(self, candidate: str, metric: str, encoder: str | None = None) -> Measurement | None:
        return next(self.results.select(candidate, metric, encoder, self.section.name), None)

    def value(self, candidate: str, metric: str, encoder: str | None = None) -> float | None:
        found = self.find(candidate, metric, encoder)
        return found.value if found else None

    def has(self, file_name: str) -> bool:
        return f"data/{self.section.name}/{file_name}" in self.section.files

    def path(self, file_name: str) -> Path:
        return self.folder / "data" / self.section.name / file_name

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self.path(f"{name}.npz")) as saved:
            return dict(saved)
