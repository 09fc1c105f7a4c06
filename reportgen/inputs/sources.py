"""Sources: the paths and arrays that a plan names, their public labels and their hashes."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from pydantic_core import core_schema

from reportgen.core.cache import held_back
from reportgen.core.errors import InputError
from reportgen.core.hashing import array_digest, digest_of, file_digest
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.watching import ChangedError, Watch
from reportgen.inputs.file_lists import is_hidden, printable
from reportgen.inputs.file_lists import list_files as list_files
from reportgen.inputs.places import Place
from reportgen.inputs.python_objects import as_array, is_collection, is_one_picture
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.set_files import path_of, set_files
from reportgen.inputs.spool import Spool

ELSEWHERE = "(elsewhere)/"
TORCHVISION = "torchvision:"
_NEVER_READ = re.compile(r"\.(log|out|err|lock|pt|pth|ckpt)$|tfevents", re.IGNORECASE)
"""What training goes on writing beside its samples."""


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


@dataclass(eq=False)
class Source:
    """A file, a folder, a part of either, pictures or an array in memory, or a torchvision dataset by name."""

    label: str
    """Safe to publish: relative to the plan, and never an absolute path."""
    path: Path | None = None
    """As it was written, with any glob and `::KEY`. `place` has the parts."""
    array: np.ndarray | None = None
    without: tuple[str, ...] = ()
    """The other sets that lie inside this folder, by their relative paths. They are no part of it."""
    spool: Spool | None = None
    """Pictures from a Python object other than one array."""
    reading: Reading = PLAIN
    """What its section says about reading it."""
    written: str = ""
    """For messages, whose advice must work when it is pasted."""
    opened: dict[str, Any] = field(default_factory=dict, repr=False, init=False)
    """What opening it gave, so that a run lists it once."""
    _digest: str | None = field(default=None, repr=False, init=False)
    _watch: Watch | None = field(default=None, repr=False, init=False)

    @classmethod
    def of(cls, value: Any, base: Path | None = None, *, must_exist: bool = True) -> Self:
        """Check what a user gave. Relative paths start from `base`, or else the working folder."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str) and value.startswith(TORCHVISION):
            return cls(value)
        if isinstance(value, int | float):  # YAML reads a folder named 2026 as a number.
            value = str(value)
        base = base or Path.cwd()
        if is_collection(value):
            if isinstance(value, list | tuple) and all(isinstance(item, str | os.PathLike) for item in value):
                if not all(map(is_one_picture, value)):
                    raise ValueError("give one set, not a list of them; a quoted glob joins several files")
                value = [base / item for item in value]
            return cls(f"a Python {type(value).__name__}", spool=Spool(value))
        if not isinstance(value, str | os.PathLike):
            array = as_array(value)
            if array.dtype.kind not in "buif" or array.ndim == 0:
                raise ValueError(f"expected a path, an array, a tensor or pictures, not {type(value).__name__}")
            return cls(f"array of {'×'.join(map(str, array.shape))}", array=array)
        path = base / Path(value).expanduser()
        place = Place.of(path)
        if not str(value).strip() or (must_exist and not place.root.exists()):
            hint = "; write folders with / between them" if "\\" in str(value) and os.sep == "/" else ""
            raise ValueError(f"'{value}' does not exist{hint}")
        if must_exist and place.pattern and not set_files(place).own:
            raise ValueError(f"'{value}' matches no file")
        if must_exist and path.is_dir() and all(is_hidden(entry.name) for entry in path.iterdir()):
            raise ValueError(f"the folder '{value}' is empty")
        label = (public_route(place.root, base) or ELSEWHERE + place.root.resolve().name) + place.choice
        return cls(printable(label.removeprefix("./")), path=path, written=printable(str(value)))

    @functools.cached_property
    def place(self) -> Place:
        if self.path is None:
            raise InputError(f"{self.label}: a set must be a file or folder")
        return Place.of(self.path)

    @property
    def stem(self) -> str:
        """The name that a candidate takes from this source."""
        if self.path is None:
            return self.label.removeprefix(TORCHVISION) if self.label.startswith(TORCHVISION) else "candidate"
        root, pattern, key = self.place
        path = Path(os.path.normpath(root))
        name = path.name if pattern or path.is_dir() else path.stem.removesuffix(".tar")
        return printable("-".join([*(_fixed_words(pattern) or [name]), *_fixed_words(key)]))

    def require_path(self, purpose: str) -> Path:
        if self.path is None or self.place.choice:
            raise InputError(f"{self.label}: {purpose} must be a file or folder")
        return self.path

    def exists(self) -> bool:
        return bool(self.files()) if self.place.pattern else self.place.root.exists()

    def files(self) -> list[str]:
        """The relative names of a folder's own files, or of a glob's matches."""
        return set_files(self.place, self.without).own

    def paths(self) -> list[Path]:
        """The one file, or else the files of the folder or glob."""
        root = self.place.root
        return [root / name for name in self.files()] if root.is_dir() else [root]

    def _deciding_files(self) -> list[str]:
        files = set_files(self.place, self.without)
        return files.own + files.companions

    def _watched_files(self) -> Iterable[Path]:
        root = self.place.root
        if not root.is_dir():
            return [root]
        return (path_of(root, name) for name in self._deciding_files() if not _NEVER_READ.search(name))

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
        """SHA-256 of the content; for a folder or glob, of the names and hashes of every file that decides it."""
        if self._digest is None:
            self.watch()
            if self.array is not None:
                self._digest = array_digest(self.array)
            elif self.spool:
                self._digest = self.spool.digest
            elif self.path is None:
                self._digest = digest_of(self.label)
            else:
                root, _, key = self.place
                whole = _folder_digest(root, self._deciding_files()) if root.is_dir() else file_digest(root)
                self._digest = digest_of(whole, key) if key else whole
        return self._digest

    @classmethod
    def _validate(cls, value: Any, info: core_schema.ValidationInfo) -> Self:
        context = info.context or {}
        # A plan is frozen before its candidates' samples are made.
        return cls.of(
            value,
            context.get("base"),
            must_exist=not (context.get("freezing") and info.field_name in ("path", "folder", "votes")),
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda source: source.label),
        )


def _fixed_words(pattern: str) -> list[str]:
    """What a glob spells out, apart from a suffix: `fake` in `*_fake.png`."""
    pieces = re.split(r"[*?/]|\[.*?]", re.sub(r"(\.tar)?\.\w+$", "", pattern))
    return [word for piece in pieces if (word := piece.strip("._- "))]


def _folder_digest(folder: Path, files: list[str]) -> str:
    def hash_file(name: str) -> tuple[str, str | None]:
        try:
            return name, file_digest(path_of(folder, name))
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
