"""Finding a report's inputs again."""

import functools
import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from reportgen.core.errors import ReportgenError
from reportgen.core.results import InputRecord, Results
from reportgen.inputs.sources import ELSEWHERE, TORCHVISION, Source, sources_in
from reportgen.plan import load_plan


class Located(NamedTuple):
    section: str
    record: InputRecord
    path: Path | None
    is_same: bool


def _named_by_plan(project: Path | None) -> list[Source]:
    """The project's plan holds the whole paths that a report must not."""
    with suppress(ReportgenError, OSError):
        # Checking a plan runs none of the code that it names.
        sections = load_plan(project / "reportgen.yml", allow_code=True).sections if project else []
        return [source for settings in sections for _, source in sources_in(settings)]
    return []


def find_inputs(results: Results, project: Path | None, folders: Sequence[Path]) -> Iterator[Located]:
    """Each input, in the project or in or just below the folders. Among equal names, the right content wins."""
    planned = _named_by_plan(project)
    digest = functools.cache(lambda path, without: Source("", path, without=without).digest)

    def places(label: str) -> Iterator[Path]:
        name = PurePosixPath(label).name
        if project and not label.startswith(ELSEWHERE):
            yield project / label
        yield from (source.path for source in planned if source.label == label and source.path)
        for folder in folders:
            yield from (folder / name, *folder.glob(f"*/{glob.escape(name)}"))
            if folder.resolve().name == name:
                yield folder

    for section in results.sections:
        for record in (record for record in section.inputs if not record.label.startswith(TORCHVISION)):
            paths = [path for path in places(record.label) if path.exists()]
            same = next((path for path in paths if digest(path, tuple(record.without)) == record.sha256), None)
            yield Located(section.name, record, same or next(iter(paths), None), same is not None)
