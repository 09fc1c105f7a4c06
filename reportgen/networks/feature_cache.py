"""Features by picture content, in one SQLite file for each encoder."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from reportgen.core.cache import cache_folder
from reportgen.core.errors import InputError
from reportgen.core.eviction import USES_TABLE

_SAVE_EVERY_SECONDS = 1.0
_CANNOT_WRITE = tuple(f"SQLITE_{cause}" for cause in ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "BUSY"))


class CacheDamagedError(InputError):
    """The cache file is gone, or was damaged and has been removed. Doing the work again succeeds."""


class FeatureCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._unsaved: dict[str, bytes] = {}
        self._saved_at = time.monotonic()
        self._used: set[str] = set()
        self._opened_at = time.time()

    def get(self, key: str) -> list[np.ndarray] | None:
        """A picture's vectors, or None where they are absent or fail their checksum."""
        packed = self._unsaved.get(key)
        if packed is None:
            row = self._database.execute("SELECT vectors, checksum FROM features WHERE picture = ?", (key,)).fetchone()
            if row is None or not isinstance(row[0], bytes) or zlib.crc32(row[0], zlib.crc32(key.encode())) != row[1]:
                return None
            packed = row[0]
            self._used.add(key)
        ends = np.frombuffer(packed, "<i4", int.from_bytes(packed[:4], "little"), 4).tolist()
        values = np.frombuffer(packed, "<f4", offset=4 + 4 * len(ends))
        return [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def put(self, key: str, vectors: list[np.ndarray]) -> None:
        header = np.array([len(vectors), *np.cumsum([len(vector) for vector in vectors])], "<i4")
        self._unsaved[key] = header.tobytes() + np.concatenate(vectors, dtype="<f4").tobytes()
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        """One short transaction, so that other runs can share the file and a kill loses little."""
        rows = [(key, packed, zlib.crc32(packed, zlib.crc32(key.encode()))) for key, packed in self._unsaved.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?)", rows)
        with suppress(sqlite3.OperationalError), self._database:  # A full disk need not stop a run that only reads.
            uses = [(key, self._opened_at) for key in sorted({*self._used, *self._unsaved})]
            self._database.executemany("INSERT OR REPLACE INTO uses VALUES (?, ?)", uses)
        self._unsaved.clear()
        self._used.clear()
        self._saved_at = time.monotonic()


@contextmanager
def feature_cache(encoder_key: str) -> Iterator[FeatureCache]:
    path = cache_folder("features") / f"{encoder_key}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            # Every row has a checksum, so waiting for the disk would protect nothing that cannot be made again.
            database.execute("PRAGMA synchronous = OFF")
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.execute("PRAGMA auto_vacuum = FULL")  # So that dropping rows shrinks the file.
            database.execute(USES_TABLE)
            database.execute(
                "CREATE TABLE IF NOT EXISTS features (picture TEXT PRIMARY KEY, vectors BLOB, checksum INT)"
            )
            cache = FeatureCache(database)
            try:
                yield cache
            finally:
                cache.save()
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", "")
        if cause == "SQLITE_READONLY_DBMOVED":  # Another run trimmed or cleared the cache.
            raise CacheDamagedError(f"the feature cache {path} was deleted during the run; run again") from error
        if cause.startswith(_CANNOT_WRITE):
            advice = "free some space, or set REPORTGEN_CACHE to another folder"
            raise InputError(f"cannot write the feature cache {path}: {error}; {advice}") from error
        path.unlink(missing_ok=True)
        raise CacheDamagedError(f"the feature cache {path} was damaged and has been removed; run again") from error
