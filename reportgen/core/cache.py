"""The per-user cache folder."""

import functools
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from reportgen.core.errors import InputError, suggest
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of, file_digest

KINDS = {
    "weights": "downloaded weights",
    "networks": "networks converted for onnxruntime",
    "datasets": "downloaded torchvision datasets",
    "features": "features of each image",
    "samples": "images drawn from generators",
    "arrays": "set listings, reference statistics and small trained networks",
    "sections": "finished sections of reports",
    "places": "where the inputs of each report lay, for `verify`",
    "demo": "the demo's data",
    "offline": "the downloads that lately kept a run waiting in vain",
}
CACHE_MARKER = ".reportgen-cache"
_MEASURED = ("features", "samples", "arrays", "sections")
_scratch: ContextVar[Mapping[str, Path]] = ContextVar("scratch", default=MappingProxyType({}))
_held: ContextVar[dict[Path, Path] | None] = ContextVar("held", default=None)

Arrays = dict[str, np.ndarray]


def cache_root() -> Path:
    return Path(os.environ.get("REPORTGEN_CACHE") or user_cache_path("reportgen")).expanduser()


def cache_folder(kind: str) -> Path:
    folder = _scratch.get().get(kind, cache_root()) / kind
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CACHE_MARKER).touch()
    return folder


def used(path: Path) -> Path:
    """Mark a cached file as just used, so that others are dropped before it."""
    with suppress(OSError):
        os.utime(path)
    return path


def stored_bytes(kind: str) -> int:
    return sum(path.stat().st_size for path in (cache_root() / kind).rglob("*") if path.is_file())


def clear_cache(kinds: Collection[str]) -> None:
    """Delete the given kinds, or else all that the next run makes again without the network."""
    for kind in kinds:
        if kind not in KINDS:
            raise InputError(f"the cache has no kind '{kind}'; {suggest(kind, KINDS)}")
    for kind in kinds or KINDS.keys() - {"weights", "datasets", "places"}:
        folder = cache_root() / kind
        # REPORTGEN_CACHE may point at a folder that had a `samples` or `features` of the user's own.
        if (folder / CACHE_MARKER).exists():
            shutil.rmtree(folder)


@contextmanager
def without_cache(kinds: Collection[str] = _MEASURED) -> Iterator[None]:
    """Inside the block these kinds start empty and are not kept. By default, all that is measured."""
    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        token = _scratch.set({**_scratch.get(), **dict.fromkeys(kinds, Path(folder))})
        try:
            yield
        finally:
            _scratch.reset(token)


@functools.cache
def code_digest() -> str:
    """Changes with reportgen's source, so that nothing computed by other code is reused."""
    return digest_of([file_digest(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


@contextmanager
def held_back() -> Iterator[None]:
    """Arrays saved inside the block reach other runs only if it ends without error."""
    held: dict[Path, Path] = {}
    token = _held.set(held)
    try:
        yield
        for path, temporary in held.items():
            with suppress(FileNotFoundError):  # The cache was cleared meanwhile.
                temporary.replace(path)
    finally:
        _held.reset(token)
        for temporary in held.values():
            temporary.unlink(missing_ok=True)


def _arrays_path(key: object, kind: str, *, saving: bool = False) -> Path:
    path, held = cache_folder(kind) / f"{digest_of(key)}.npz", _held.get()
    if held is None or kind != "arrays":
        return path
    return held.setdefault(path, path.with_name(f".{uuid.uuid4().hex}.npz")) if saving else held.get(path, path)


def load_arrays(key: object, kind: str = "arrays") -> Arrays | None:
    """The arrays saved under a JSON-like key, or None where they are absent or damaged."""
    try:
        with used(_arrays_path(key, kind)).open("rb") as file, np.load(file) as saved:
            return dict(saved)
    except Exception:  # Damage can trip any stage of reading before the checksum is reached.
        return None


def save_arrays(key: object, arrays: Mapping[str, Any], kind: str = "arrays") -> None:
    with replacing(_arrays_path(key, kind, saving=True)) as path:
        np.savez(path, allow_pickle=False, **arrays)


def remembered(key: object, compute: Callable[[], Arrays]) -> Arrays:
    """`compute()`, or its saved result. The key must hold everything but the code that the result depends on."""
    key = [code_digest(), key]
    arrays = load_arrays(key)
    if arrays is None:
        arrays = compute()
        save_arrays(key, arrays)
    return arrays
