"""Where a report's inputs lay on this machine. A report holds no absolute path, so the cache keeps them."""

import json
from pathlib import Path

from pydantic import BaseModel

from reportgen.core.cache import cache_folder, cache_root
from reportgen.core.files import replacing, write_text
from reportgen.core.hashing import digest_of
from reportgen.core.results import Results


class Places(BaseModel):
    project: Path | None = None
    inputs: dict[str, dict[str, Path]] = {}
    """By section and key."""


def _file_name(results: Results) -> str:
    """One for each run: a copy that some other run read must not vouch for this run's input."""
    hashes = [record.sha256 for section in results.sections for record in section.inputs]
    return f"{digest_of(results.created, results.seconds, hashes)}.json"


def remember_places(results: Results, places: Places) -> None:
    with replacing(cache_folder("places") / _file_name(results)) as path:
        # Unlike pydantic's own JSON, this keeps file names that are not UTF-8.
        write_text(path, json.dumps(places.model_dump(), default=str))


def recall_places(results: Results) -> Places:
    try:
        return Places.model_validate(json.loads((cache_root() / "places" / _file_name(results)).read_bytes()))
    except (OSError, ValueError):
        return Places()
