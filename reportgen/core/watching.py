"""Noticing that files changed between being hashed and being read."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.parallel import batched

_RECENT_SECONDS = 60
"""Timestamps miss writes within one tick of a coarse clock, and writes through a memory map."""


class ChangedError(InputError):
    def __init__(self, label: str) -> None:
        super().__init__(f"{label} changed while it was being read; run again once nothing writes to it")


class Watch:
    """Start it before hashing the files. A file that was changed and then changed back counts as changed."""

    def __init__(self, label: str, files: Callable[[], Iterable[Path]]) -> None:
        self._label, self._files = label, files
        self._recent_since = time.time() - _RECENT_SECONDS
        self._state = self._current_state()

    def check(self) -> None:
        try:
            is_same = self._current_state() == self._state
        except OSError:  # A folder is gone.
            is_same = False
        if not is_same:
            raise ChangedError(self._label)

    def _current_state(self) -> str:
        return digest_of([digest_of([self._stamp(path) for path in paths]) for paths in batched(self._files(), 4096)])

    def _stamp(self, path: Path) -> object:
        try:
            status = path.stat()
            content = file_digest(path) if status.st_ctime > self._recent_since else None
        except OSError:
            return str(path)
        return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, content
