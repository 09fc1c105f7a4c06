"""Keeping the cache within its limit, by dropping what was used longest ago."""

import os
import re
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from pydantic import ByteSize, TypeAdapter, ValidationError

from reportgen.core.cache import CACHE_MARKER, cache_folder, cache_root
from reportgen.core.errors import InputError
from reportgen.core.progress import log

LIMITED_KINDS = ("networks", "features", "samples", "arrays", "sections")
"""What a run makes again by itself. Weights may have been put there by hand."""
USES_TABLE = "CREATE TABLE IF NOT EXISTS uses (picture TEXT PRIMARY KEY, at REAL) WITHOUT ROWID"
"""Beside an encoder's features: when each was last used."""
_VARIABLE, _DEFAULT = "REPORTGEN_CACHE_LIMIT", "20 GB"
_OUR_NAMES = re.compile(r"\.?[0-9a-f]{32,}(-\w+)?\.\w+")
"""With a dot first, a file that is being written, or that a killed run left."""
_SIZE = re.compile(r"\d*\.?\d+\s*(?P<unit>[a-zA-Z]*)")
_USED_AT = "IFNULL((SELECT at FROM uses WHERE uses.picture = features.picture), 0)"


class _Part(NamedTuple):
    used_at: float
    size: float
    path: Path
    drop: Callable[[], object]
    """Also drops the file's older parts."""


def cache_limit() -> int:
    written = os.environ.get(_VARIABLE, "").strip() or _DEFAULT
    if size := _SIZE.fullmatch(written):  # pydantic reads only the start, and would take 1,5GB for one byte.
        if not size["unit"] and 0 < float(written) < 10**5:
            raise InputError(f"{_VARIABLE} is '{written}', which lacks a unit; write it like {written}GB")
        with suppress(ValidationError):
            return int(TypeAdapter(ByteSize).validate_python(written))
    raise InputError(f"{_VARIABLE} is '{written}'; write a size such as 50GB, 1.5GB or 500MB")


def _files() -> dict[Path, os.stat_result]:
    found = {}
    for folder in (cache_root() / kind for kind in LIMITED_KINDS):
        for path in folder.iterdir() if (folder / CACHE_MARKER).exists() else ():
            if _OUR_NAMES.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    found[path] = path.stat()
    return found


def _drop_features(path: Path, used_until: float) -> None:
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
        database.execute(f"DELETE FROM features WHERE {_USED_AT} <= ?", (used_until,))
        database.execute("DELETE FROM uses WHERE at <= ?", (used_until,))
        if not database.execute("PRAGMA auto_vacuum").fetchone()[0]:  # Or the file would not shrink.
            database.executescript("PRAGMA auto_vacuum = FULL; VACUUM")


def _parts(path: Path, stat: os.stat_result) -> list[_Part]:
    """An encoder's one file holds every set that it ever saw. Those used together go together, and the file last."""
    whole = _Part(stat.st_mtime, stat.st_size, path, partial(path.unlink, missing_ok=True))
    if path.suffix != ".sqlite":
        return [whole]
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.execute(USES_TABLE)
            *older, (newest, _) = groups = database.execute(
                f"SELECT {_USED_AT}, COUNT(*) FROM features GROUP BY 1 ORDER BY 1"
            ).fetchall()
    except (sqlite3.DatabaseError, ValueError):  # Damaged, or empty.
        return [whole]
    row_size = stat.st_size / sum(count for _, count in groups)
    parts = [_Part(at, count * row_size, path, partial(_drop_features, path, at)) for at, count in older]
    return [*parts, _Part(newest or stat.st_mtime, groups[-1][1] * row_size, path, whole.drop)]


def _oldest_run() -> float:
    """When the first of the runs that are still going began. What they have used since, they may need again."""
    starts = [float("inf")]
    for path in cache_folder("runs").glob("[0-9a-f]" * 32 + ".lock"):  # The folder may hold the user's runs too.
        with suppress(FileNotFoundError):
            try:
                with FileLock(path, timeout=0):
                    path.with_suffix(".began").unlink(missing_ok=True)
                path.unlink()
            except (TimeoutError, PermissionError):
                starts.append(path.with_suffix(".began").stat().st_mtime)
    return min(starts)


def trim_cache(limit: int) -> None:
    files, spared_from = _files(), _oldest_run()
    excess: float = sum(stat.st_size for stat in files.values()) - limit
    parts = (part for path, stat in files.items() if excess > 0 for part in _parts(path, stat))
    due: dict[Path, _Part] = {}
    for part in sorted(parts, key=lambda part: part.used_at):
        if excess <= 0 or part.used_at >= spared_from:
            break
        due[part.path] = part
        excess -= part.size
    for part in due.values():  # One pass over a file, however many sets go from it.
        part.drop()


@contextmanager
def using_cache() -> Iterator[None]:
    """Around a run: no other run drops what this one uses, and at its end the cache is within the limit."""
    limit, lock = cache_limit(), cache_folder("runs") / f"{uuid.uuid4().hex}.lock"
    try:
        with FileLock(lock):
            lock.with_suffix(".began").touch()
            yield
    finally:
        lock.with_suffix(".began").unlink(missing_ok=True)
        try:
            trim_cache(limit)
        except (OSError, sqlite3.DatabaseError) as error:
            log.warning("The cache could not be brought within its limit: %s", error)
