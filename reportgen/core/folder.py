"""A folder that reportgen writes into: replaced as a whole, and never at the cost of someone else's file."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reportgen.core.errors import InputError
from reportgen.core.files import write_text
from reportgen.core.hashing import file_digest

_STATE = ".reportgen"
_MANIFEST = "written.json"


def _files_under(root: Path, entry: str) -> list[str]:
    path = root / entry
    paths = [path, *path.rglob("*")] if path.is_dir() and not path.is_symlink() else [path]
    return sorted(found.relative_to(root).as_posix() for found in paths if found.is_file() or found.is_symlink())


@contextmanager
def locked(lock: Path, folder: Path) -> Iterator[None]:
    """Be the only one who writes to a folder, or else stop."""
    try:
        with FileLock(lock, timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"another reportgen is writing to {folder}; wait for it or choose another --out") from error


class OwnedFolder:
    """Stages new top-level entries beside the old ones, then swaps them in by renaming.

    The swap is journalled: after a kill, whoever opens the folder next finishes it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = path / _STATE
        self._staging, self._ready, self._old = (self._state / name for name in ("staging", "ready", "old"))

    def written(self) -> dict[str, str]:
        """SHA-256 of every file that reportgen wrote here, by relative path."""
        manifest = self._state / _MANIFEST
        return json.loads(manifest.read_bytes()) if manifest.exists() else {}

    def written_entries(self) -> set[str]:
        """The top-level files and folders that hold those."""
        return {name.partition("/")[0] for name in self.written()}

    def recover(self) -> None:
        if self._ready.exists():
            with FileLock(self._state / "lock"):
                self._swap()

    @contextmanager
    def replacing(self, entries: Collection[str]) -> Iterator[Path]:
        """Yield an empty folder whose contents take the place of the named top-level entries."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; the output needs a folder")
        is_new = not self.path.exists()
        self._state.mkdir(parents=True, exist_ok=True)
        with locked(self._state / "lock", self.path):  # Only its holder may look at the folder or tidy it.
            try:
                self._swap()
                self.check_untouched(entries)
                shutil.rmtree(self._staging, ignore_errors=True)
                self._staging.mkdir()
                yield self._staging
                self._commit(entries)
            finally:
                shutil.rmtree(self._staging, ignore_errors=True)
                if not (self._state / _MANIFEST).exists() and not self._ready.exists():
                    shutil.rmtree(self._state, ignore_errors=True)
                    if is_new:
                        with suppress(OSError):
                            self.path.rmdir()

    def check_untouched(self, entries: Collection[str]) -> list[str]:
        """Refuse entries that are not ours, and our files that were edited. Returns the files added among ours."""
        written, ours = self.written(), self.written_entries()
        others = []
        for entry in entries:
            present = _files_under(self.path, entry)
            if present and (entry not in ours or (self.path / entry).is_symlink()):
                advice = "choose another output folder"
                if not written and (self.path / "results.json").exists():
                    advice = f"if this is a copy of a report, copy its hidden {_STATE} folder too; or else {advice}"
                raise InputError(f"{self.path / entry} was not written by reportgen, as far as it knows; {advice}")
            for name in present:
                if name not in written:
                    others.append(name)
                elif file_digest(self.path / name) != written[name]:
                    raise InputError(f"{self.path / name} was edited after reportgen wrote it; move or delete it")
        return others

    def _commit(self, entries: Collection[str]) -> None:
        written = {name: sha for name, sha in self.written().items() if name.partition("/")[0] not in entries}
        for entry in entries:
            written |= {name: file_digest(self._staging / name) for name in _files_under(self._staging, entry)}
        for name in self.check_untouched(entries):
            if name in written:
                raise InputError(f"{self.path / name} was not written by reportgen, which needs that name; move it")
            (self._staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, self._staging / name, follow_symlinks=False)
        write_text(self._staging / _MANIFEST, json.dumps(written, indent=0, sort_keys=True))
        journal = {entry: (self._staging / entry).exists() for entry in entries}
        write_text(self._staging / "journal.json", json.dumps(journal))
        shutil.rmtree(self._old, ignore_errors=True)
        self._old.mkdir()
        self._staging.rename(self._ready)
        try:
            self._swap()
        except KeyboardInterrupt:
            self._swap()
            raise

    def _swap(self) -> None:
        """Safe to repeat from any point at which it was cut short."""
        journal = self._ready / "journal.json"
        if (self._ready / _MANIFEST).exists():
            self._old.mkdir(exist_ok=True)
            for entry, has_successor in json.loads(journal.read_bytes()).items():
                current, successor = self.path / entry, self._ready / entry
                if has_successor and not successor.exists():
                    continue
                if current.exists():
                    current.rename(self._old / entry)
                if has_successor:
                    successor.rename(current)
            (self._ready / _MANIFEST).replace(self._state / _MANIFEST)
        shutil.rmtree(self._ready, ignore_errors=True)
        shutil.rmtree(self._old, ignore_errors=True)
