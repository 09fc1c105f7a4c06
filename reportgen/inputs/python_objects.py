"""Pictures as Python programs hold them: lists, iterators, torch datasets and loaders, Hugging Face datasets."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from PIL import Image

from reportgen.core.errors import InputError
from reportgen.inputs.array_sets import CHANNELS
from reportgen.inputs.metadata_files import LABEL_COLUMNS, PROMPT_COLUMNS
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.split_columns import SPLIT_COLUMN, several_splits

_PICTURE_KEYS = ("image", "images", "img", "pixel_values", "jpg", "png")


def as_array(value: Any) -> np.ndarray:
    """An array or a tensor, from any device, as a NumPy array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        return np.stack([as_array(item) for item in value])
    return np.asarray(value)


def _is_hugging_face(value: Any) -> bool:
    return type(value).__module__.startswith("datasets.") and hasattr(value, "cast_column")


def is_one_picture(value: Any) -> bool:
    """Whether it cannot be a set of its own."""
    if isinstance(value, str | os.PathLike):
        return is_picture_name(os.path.basename(value))  # noqa: PTH119
    shape = getattr(value, "shape", ())
    is_grey = len(shape) == 2 and "uint8" in str(value.dtype)
    return isinstance(value, Image.Image) or is_grey or (len(shape) == 3 and has_channels(shape))


def has_channels(shape: Sequence[int]) -> bool:
    return shape[0] in CHANNELS or shape[2] in CHANNELS


def is_collection(value: Any) -> bool:
    """False for a path, and for whatever makes one array: a tensor, rows of numbers, equal matrices."""
    if isinstance(value, list | tuple):
        shapes = {tuple(getattr(item, "shape", ())) for item in value}
        is_stack = len(shapes) == 1 and len(next(iter(shapes))) in (1, 2)
        first = value
        while isinstance(first, list | tuple) and len(first):
            first = first[0]
        return bool(value) and not (is_stack or isinstance(first, Number))
    if isinstance(value, Image.Image) or _is_hugging_face(value):
        return True
    if isinstance(value, str | bytes | os.PathLike | Mapping) or hasattr(value, "__array__"):
        return False
    return isinstance(value, Iterable) or (hasattr(value, "__getitem__") and hasattr(value, "__len__"))


def class_names_of(collection: Any) -> list[str]:
    if _is_hugging_face(collection):
        features = getattr(collection, "features", None) or {}
        return next((features[key].names for key in LABEL_COLUMNS if hasattr(features.get(key), "names")), [])
    if isinstance(classes := getattr(collection, "classes", None), list | tuple):
        # Transformed labels no longer count the classes in this order.
        return [] if getattr(collection, "target_transform", None) else [str(name) for name in classes]
    return class_names_of(collection.dataset) if hasattr(collection, "dataset") else []


def is_batched(collection: Any) -> bool | None:
    """None where only the shapes of its items can tell."""
    return True if getattr(collection, "batch_sampler", None) is not None else None


def _items(collection: Any) -> Iterator[Any]:
    if isinstance(collection, Image.Image):
        return iter([collection])
    if _is_hugging_face(collection):
        if isinstance(collection, Mapping):
            splits = ", ".join(map(str, collection))
            raise InputError(
                f"the dataset holds splits ({splits}); give one, as in dataset['{next(iter(collection))}']"
            )
        columns = [name for name, kind in (collection.features or {}).items() if type(kind).__name__ == "Image"]
        if len(columns) > 1:
            raise InputError(
                f"the dataset holds several pictures for each sample ({', '.join(columns)}); "
                "keep one with its remove_columns"
            )
        has_splits = SPLIT_COLUMN in (collection.features or {}) and hasattr(collection, "unique")
        if has_splits and (found := several_splits(collection.with_format(None)[SPLIT_COLUMN])):
            raise InputError(
                f"the dataset holds several splits ({', '.join(found)}); keep one with its filter, "
                f"or take all with remove_columns('{SPLIT_COLUMN}')"
            )
        if columns and getattr(collection, "format", {}).get("type") != "custom":
            # The files' own bytes are read like any other file, and a damaged one is named.
            files = type(collection.features[columns[0]])(decode=False)
            rows = collection.with_format(None).cast_column(columns[0], files)
            return (row | {"image": row[columns[0]]} for row in rows)
    # Iterating over a map-style dataset ends only with an IndexError, which many never raise.
    return iter(collection) if isinstance(collection, Iterable) else (collection[i] for i in range(len(collection)))


def _first(item: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _is_picture_like(value: Any) -> bool:
    return isinstance(value, Image.Image) or len(getattr(value, "shape", ())) >= 2


def _form(value: Any) -> object:
    """What the pictures of a batch share, and a picture and its mask do not. None for a label or a prompt."""
    if isinstance(value, Image.Image):
        return value.mode
    return (tuple(value.shape), str(value.dtype)) if _is_picture_like(value) else is_one_picture(value) or None


def parts_of(collection: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each picture or batch, with its labels and its prompts."""
    for item in _items(collection):
        yield from _parts(item)


def _parts(item: Any) -> Iterator[tuple[Any, Any, Any]]:
    label = prompt = None
    if isinstance(item, Mapping):
        label, prompt = _first(item, LABEL_COLUMNS), _first(item, PROMPT_COLUMNS)
        if not any(key in item for key in _PICTURE_KEYS):
            raise InputError(f"an item has no picture under 'image'; its keys are {', '.join(map(str, item))}")
        item = _first(item, _PICTURE_KEYS)
    elif isinstance(item, list | tuple) and item:
        # A list of like pictures is a batch. A loader's list of two batches is a picture and its mask.
        if isinstance(item, list) and all(map(is_one_picture, item)):
            yield from ((part, None, None) for part in item)
            return
        if len(item) > 1 and _form(item[0]) and len({*map(_form, item)}) == 1:
            raise InputError(
                f"an item holds {len(item)} like parts, which could be a batch or several pictures of one sample; "
                "give a batch as a list of pictures or one array, and a sample as its one picture"
            )
        item, *rest = item
        # What follows the picture is its label or its prompt. A mask or a box is neither.
        for part in (part for part in rest if not _is_picture_like(part) and not isinstance(part, Mapping)):
            words = part
            while isinstance(words, list | tuple) and words:
                words = words[0]
            if isinstance(words, str) and (label is not None or " " in words.strip()):
                prompt = part if prompt is None else prompt
            elif label is None:
                label = part
    yield item, label, prompt
