"""Sources: the paths and arrays that a plan names, their public labels and their hashes."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from pydantic_core import core_schema

from reportgen.core.cache import CACHE_MARKER, held_back
from reportgen.core.errors import InputError
from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import array_digest, digest_of, file_digest
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.signatures import SIGNATURES_FILE
from reportgen.core.watching import ChangedError, Watch

ELSEWHERE = "(elsewhere)/"
TORCHVISION = "torchvision:"
_NEVER_READ = re.compile(r"\.(log|out|err|lock|pt|pth|ckpt)$|tfevents", re.IGNORECASE)
"""What training goes on writing beside its samples."""


def is_hidden(name: str) -> bool:
    """Whether a path inside a set is an operating system's or editor's leftover."""
    parts = name.replace("\\", "/").split("/")
    return any((part.startswith(".") and part not in (".", "..")) or part == "__MACOSX" for part in parts)


def printable(name: str) -> str:
    """A file name that can be written as UTF-8, whatever bytes it has on disk."""
    return name.encode("utf-8", "replace").decode()


def _is_written_by_reportgen(folder: Path) -> bool:
    """A report or a cache, also where it was copied without its hidden files."""
    marks = ([".reportgen"], [CACHE_MARKER], ["results.json", "data", "tables"], ["assets/results.json"])
    return any(all((folder / name).exists() for name in names) for names in marks)


def list_files(folder: Path, without: Collection[str] = ()) -> list[str]:
    """The sorted relative names of the visible files under a folder. Links are followed, but not in circles.

    The files and folders named in `without` are left out, as is whatever reportgen wrote there.
    """
    names: list[str] = []
    skipped = {*without}
    if (folder / "results.json").exists() and (written := OwnedFolder(folder).written_entries()):
        skipped |= {*written, SIGNATURES_FILE}

    def visit(path: Path, prefix: str, ancestors: frozenset[Path]) -> None:
        real = path.resolve()
        if real in ancestors:
            return
        with os.scandir(path) as entries:
            for entry in entries:
                if is_hidden(entry.name) or prefix + entry.name in skipped:
                    continue
                if not entry.is_dir():
                    if entry.is_file() or entry.is_symlink():
                        names.append(prefix + entry.name)
                elif not _is_written_by_reportgen(Path(entry.path)):
                    visit(Path(entry.path), f"{prefix}{entry.name}/", ancestors | {real})

    visit(folder, "", frozenset())
    return sorted(names)


def public_route(target: Path, start: Path) -> str | None:
    """The way from one folder to a path, or None where it would spell out a home folder or an absolute path."""
    target, start = (Path(os.path.normpath(path.absolute())) for path in (target, start))
    if target.anchor != start.anchor:
        return None
    shared = Path(os.path.commonpath([target, start]))
    home = Path.home()
    if shared == Path(shared.anchor) or shared in home.parents or home.name in target.relative_to(shared).parts:
        return None
    return Path(os.path.relpath(target, start)).as_posix()


def as_array(value: Any) -> np.ndarray:
    """An array or a tensor, from any device, as a NumPy array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.asarray(value)


@dataclass(eq=False)
class Source:
    """A file, a folder, an array in memory, or a torchvision dataset by name."""

    label: str
    """Safe to publish: relative to the plan, and never an absolute path."""
    path: Path | None = None
    array: np.ndarray | None = None
    without: tuple[str, ...] = ()
    """The other sets that lie inside this folder, by their relative paths. They are no part of it."""
    _digest: str | None = field(default=None, repr=False)
    _watch: Watch | None = field(default=None, repr=False)

    @classmethod
    def of(cls, value: Any, base: Path | None = None, *, must_exist: bool = True) -> Self:
        """Check what a user gave. Relative paths start from `base`, or else the working folder."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str) and value.startswith(TORCHVISION):
            return cls(value)
        if isinstance(value, int | float):  # YAML reads a folder named 2026 as a number.
            value = str(value)
        if not isinstance(value, str | os.PathLike):
            array = as_array(value)
            if array.dtype.kind not in "buif" or array.ndim == 0:
                raise ValueError(f"expected a path, an array or a tensor, not {type(value).__name__}")
            return cls(f"array of {'×'.join(map(str, array.shape))}", array=array)
        base = base or Path.cwd()
        path = base / Path(value).expanduser()
        if not str(value).strip() or (must_exist and not path.exists()):
            hint = "; write folders with / between them" if "\\" in str(value) and os.sep == "/" else ""
            raise ValueError(f"'{value}' does not exist{hint}")
        if must_exist and path.is_dir() and all(is_hidden(entry.name) for entry in path.iterdir()):
            raise ValueError(f"the folder '{value}' is empty")
        return cls(printable(public_route(path, base) or ELSEWHERE + path.resolve().name), path=path)

    @property
    def stem(self) -> str:
        """The name that a candidate takes from this source."""
        if self.path is None:
            return "candidate" if self.array is not None else self.label.removeprefix(TORCHVISION)
        path = Path(os.path.normpath(self.path))
        return printable(path.name if path.is_dir() else path.stem.removesuffix(".tar"))

    def require_path(self, purpose: str) -> Path:
        if self.path is None:
            raise InputError(f"{self.label}: {purpose} must be a file or folder")
        return self.path

    def files(self) -> list[str]:
        """The relative names of a folder's own files."""
        return list_files(self.require_path("a set"), self.without)

    def _watched_files(self) -> Iterable[Path]:
        path = self.require_path("a set")
        return (path / name for name in self.files() if not _NEVER_READ.search(name)) if path.is_dir() else [path]

    def watch(self) -> None:
        """From now on, `check_unchanged` notices any change. Hashing starts this too."""
        if self.path and not self._watch:
            self._watch = Watch(self.label, self._watched_files)

    def check_unchanged(self) -> None:
        if self._watch:
            self._watch.check()
        elif self.array is not None and self._digest not in (None, array_digest(self.array)):
            raise ChangedError(self.label)

    @property
    def digest(self) -> str:
        """SHA-256 of the content; for a folder, of the names and hashes of its files."""
        if self._digest is None:
            self.watch()
            if self.array is not None:
                self._digest = array_digest(self.array)
            elif self.path is None:
                self._digest = digest_of(self.label)
            else:
                self._digest = _folder_digest(self.path, self.files()) if self.path.is_dir() else file_digest(self.path)
        return self._digest

    @classmethod
    def _validate(cls, value: Any, info: core_schema.ValidationInfo) -> Self:
        context = info.context or {}
        # A plan is frozen before its candidates' samples are made.
        return cls.of(
            value,
            context.get("base"),
            must_exist=not (context.get("freezing") and info.field_name in ("path", "folder")),
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda source: source.label),
        )


def _folder_digest(folder: Path, files: list[str]) -> str:
    def hash_file(name: str) -> tuple[str, str | None]:
        try:
            return name, file_digest(folder / name)
        except OSError:  # The suite names it as an unreadable sample.
            return name, None

    groups = parallel_map(lambda names: [hash_file(name) for name in names], batched(files, 256))
    return digest_of([digest_of(group) for group in groups])


def sources_in(value: Any, key: str = "") -> Iterator[tuple[str, Source]]:
    """Every source inside a settings model, with its dotted key."""
    if isinstance(value, Source):
        yield key, value
    elif isinstance(value, BaseModel | list):
        for name, item in enumerate(value) if isinstance(value, list) else value:
            yield from sources_in(item, f"{key}.{name}" if key else str(name))


@contextmanager
def unchanged(sources: Collection[Source]) -> Iterator[None]:
    """Stop the run if a source changes within the block, and keep nothing of that block under the source's hash."""
    for source in sources:
        source.watch()
    with held_back():
        try:
            yield
        except Exception:  # A half-written file causes all sorts of errors, none of which names the cause.
            _check_all(sources)
            raise
        _check_all(sources)


def _check_all(sources: Iterable[Source]) -> None:
    for source in sources:
        source.check_unchanged()
