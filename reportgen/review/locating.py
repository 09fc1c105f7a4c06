"""Finding a report's inputs again."""

import functools
import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

from reportgen.core.errors import ReportgenError
from reportgen.core.hashing import digest_of
from reportgen.core.places import recall_places
from reportgen.core.results import InputRecord, Results
from reportgen.inputs.places import Place
from reportgen.inputs.sources import ELSEWHERE, TORCHVISION, Source, sources_in
from reportgen.plan import load_plan


class Located(NamedTuple):
    section: str
    record: InputRecord
    path: Path | None
    is_same: bool


def _named_by(plan: Path) -> list[Source]:
    """A plan holds the whole paths that a report must not."""
    with suppress(ReportgenError, OSError):
        sections = load_plan(plan, allow_code="unloaded", freezing=True).sections
        return [source for settings in sections for _, source in sources_in(settings)]
    return []


def _exists(path: Path) -> bool:
    """Also of a glob, and of a path with `::KEY`."""
    return Source("", path).exists()


def find_project(results: Results, folder: Path) -> Path | None:
    return folder / results.project if results.project else recall_places(results).project


def find_inputs(results: Results, project: Path | None, folders: Sequence[Path]) -> Iterator[Located]:
    """Each input: in the project, or else where the run read it; or where a plan or one of the folders has it."""
    remembered = recall_places(results).inputs
    digest = functools.cache(lambda path, without: Source("", path, without=without).digest)
    named_by = functools.cache(_named_by)

    def planned(label: str, pattern: str) -> Iterator[Path]:
        for plan in sorted(project.glob(pattern)) if project else ():
            yield from (source.path for source in named_by(plan) if source.label == label and source.path)

    def places(section: str, record: InputRecord) -> Iterator[Path]:
        place = Place.of(Path(record.label))
        if project and not record.label.startswith(ELSEWHERE) and _exists(project / record.label):
            yield project / record.label
        elif path := remembered.get(section, {}).get(record.key):
            yield path
        if not remembered:
            yield from planned(record.label, "reportgen.yml")
        # The label's brackets may be those of a glob, or of a name.
        for folder, (name, choice) in product(
            folders, [(Path(record.label).name, ""), (place.root.name, place.choice)]
        ):
            found = [folder / name, *(folder.glob(f"*/{glob.escape(name)}") if name else ())]
            yield from (Path(f"{path}{choice}") for path in [*found, *[folder] * (folder.resolve().name == name)])

    for section in results.sections:
        written = {keys.get("name"): keys for keys in results.plan.get(section.suite, ())}.get(section.name, {})
        for record in section.inputs:
            # The saved plan itself holds a list of prompts.
            if record.label.startswith(TORCHVISION) or digest_of(written.get(record.key)) == record.sha256:
                continue
            paths = [path for path in places(section.name, record) if _exists(path)]
            # Another plan may name another file of this name, which is no sign that this one has changed.
            guesses = (path for path in planned(record.label, "*.y*ml") if _exists(path))
            matches = (path for path in chain(paths, guesses) if digest(path, tuple(record.without)) == record.sha256)
            same = next(matches, None)
            yield Located(section.name, record, same or next(iter(paths), None), same is not None)
