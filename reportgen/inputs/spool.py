"""A Python object's pictures, gone through once and kept in a temporary file.

An iterator cannot be read twice, and a loader would give another order and other crops each time.
"""

import functools
import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from reportgen.core.cache import cache_folder
from reportgen.core.errors import InputError
from reportgen.inputs.array_sets import channels_last, depth_of, is_channels_first
from reportgen.inputs.file_lists import printable
from reportgen.inputs.picture_files import PROBED, deep_values, depths_of
from reportgen.inputs.pictures import UnreadableError, decode
from reportgen.inputs.python_objects import as_array, class_names_of, has_channels, is_batched, parts_of
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import Contents, Item

_HELD_BYTES = 1 << 26


class _Kept(NamedTuple):
    name: str
    start: int
    size: int
    shape: tuple[int, ...]
    dtype: np.dtype | None
    """None for a picture file's bytes."""
    label: object
    prompt: object


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _for_each(values: Any, count: int) -> list[Any]:
    values = _plain(values)
    if isinstance(values, list | tuple) and len(values) == count:
        return [_plain(value) for value in values]
    return [None if isinstance(values, list | tuple) else values] * count


class Spool:
    def __init__(self, collection: Any) -> None:
        self._collection = collection
        self._holds_batches = is_batched(collection)
        self._hash = hashlib.sha256()

    def _pictures(self, value: Any, label: Any, prompt: Any) -> Iterator[tuple[str, bytes | np.ndarray, Any, Any]]:
        """The name, the file's bytes or the values, the label and the prompt of each picture in an item."""
        if isinstance(value, dict):  # Hugging Face's form of a file.
            yield Path(value.get("path") or "").name, value.get("bytes") or _file(value.get("path")), label, prompt
        elif isinstance(value, str | os.PathLike):
            yield Path(value).name, _file(value), label, prompt
        elif isinstance(value, bytes) or value is None:
            yield "", value or b"", label, prompt
        elif isinstance(value, Image.Image):
            try:
                yield "", decode(value.copy(), PLAIN).pixels, label, prompt
            except (UnreadableError, OSError):
                yield "", b"", label, prompt
        elif isinstance(value, list | tuple) and value and not isinstance(value[0], list | int | float):
            for part in zip(value, _for_each(label, len(value)), _for_each(prompt, len(value)), strict=True):
                yield from self._pictures(*part)
        else:
            array = as_array(value)
            if array.dtype.kind not in "buif" or array.ndim < 2:
                raise InputError(f"expected pictures or batches of them, not {type(value).__name__} {array.shape}")
            if self._holds_batches is None and array.ndim == 3:  # The first item decides, since a last batch is short.
                self._holds_batches = not has_channels(array.shape)
            is_batch = array.ndim > 3 or (array.ndim == 3 and self._holds_batches)
            if is_batch:
                rows = zip(array, _for_each(label, len(array)), _for_each(prompt, len(array)), strict=True)
                yield from (("", *row) for row in rows)
            else:
                yield "", array, label, prompt

    @functools.cached_property
    def _kept(self) -> list[_Kept]:
        self._file = tempfile.SpooledTemporaryFile(_HELD_BYTES, dir=str(cache_folder("samples")))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        kept: list[_Kept] = []
        for part in parts_of(self._collection):
            for name, data, label, prompt in self._pictures(*part):
                shape, dtype = (data.shape, data.dtype) if isinstance(data, np.ndarray) else ((), None)
                content = data.tobytes() if isinstance(data, np.ndarray) else data
                label = _plain(label)
                label = label[0] if isinstance(label, list) and len(label) == 1 else label
                name = printable(name) or f"#{len(kept)}"
                kept.append(_Kept(name, self._file.tell(), len(content), shape, dtype, label, _plain(prompt)))
                self._hash.update(repr(kept[-1]).encode("utf-8", "replace") + content)
                self._file.write(content)
        return kept

    @property
    def digest(self) -> str:
        if not self._kept:
            raise InputError(f"the {type(self._collection).__name__} holds no pictures; an iterator can be used once")
        return self._hash.hexdigest()

    def contents(self, label: str, raw: bool) -> Contents:
        def items(_: Reading) -> Iterator[Item]:
            for kept in self._kept:
                self._file.seek(kept.start)
                data: Any = self._file.read(kept.size)
                if kept.dtype is not None:
                    data = np.frombuffer(data, kept.dtype).reshape(1, *kept.shape)
                    is_as_stored = raw or data.ndim == 3
                    data = (data if is_as_stored else channels_last(data, is_channels_first(data.shape, label), label))[
                        0
                    ]
                yield kept.name, data, kept.label, kept.prompt

        depths = {depth_of(kept.dtype) for kept in self._kept if kept.dtype is not None}
        depths |= {*depths_of((item[:2] for item in islice(items(PLAIN), PROBED)), label)}
        return Contents(
            "Python",
            len(self._kept),
            items,
            lambda: deep_values(items(PLAIN), depths),
            sorted(depths),
            class_names_of(self._collection),
        )


def _file(path: Any) -> bytes:
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
