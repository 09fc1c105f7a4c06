"""Opening any source as an image set."""

from collections.abc import Iterator
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.inputs.annotations import METADATA_FILES, folder_label, imagefolder_annotations, stylegan_labels
from reportgen.inputs.archives import is_picture_name, parquet_set, tar_set, zip_set
from reportgen.inputs.arrays import StoredArray, array_set, in_memory, stored_array, stored_arrays
from reportgen.inputs.datasets import dataset_set
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import Source, printable

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def open_images(source: Source) -> ImageSet:
    """Read a source's listing or header. No picture is decoded yet."""
    images = _open(source)
    if images.count == 0 or (images.count is None and next(iter(images), None) is None):
        raise InputError(f"{source.label} holds no pictures")
    return images


def _open(source: Source) -> ImageSet:
    path, label = source.path, source.label
    if source.array is not None:
        return array_set(in_memory(source.array, label))
    if path is None:
        return dataset_set(label)
    if path.is_dir():
        return _folder_set(path, source.files(), label)
    name = path.name.lower()
    if name.endswith(".npy"):
        return array_set(stored_array(path, label))
    if name.endswith(".npz"):
        return _npz_set(stored_arrays(path, label), label)
    if name.endswith(".zip"):
        return zip_set(path, label)
    if name.endswith(_TAR_SUFFIXES):
        return tar_set([path], label)
    if name.endswith(".parquet"):
        return parquet_set([path], label)
    if is_picture_name(name):
        return ImageSet(label, lambda: iter([Sample(printable(path.name), path)]), 1)
    raise InputError(
        f"{label} is not an image set: give a folder, a picture, or a .npz, .npy, .zip, .tar or .parquet file"
    )


def _npz_set(arrays: dict[str, StoredArray], label: str) -> ImageSet:
    keys = [key for key, array in arrays.items() if len(array.shape) >= 3 or array.dtype.hasobject]
    key = next((key for key in ("arr_0", "images") if key in keys), keys[0] if len(keys) == 1 else None)
    if key is None:
        found = ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "nothing"
        raise InputError(f"{label} needs its pictures under the key 'arr_0'; it holds {found}")
    count = arrays[key].shape[:1]
    labels = (arrays[name] for name in ("arr_1", "labels") if name in arrays and not arrays[name].dtype.hasobject)
    return array_set(arrays[key], next((array for array in labels if array.shape in (count, (*count, 1))), None))


def _folder_set(folder: Path, files: list[str], label: str) -> ImageSet:
    names = [name for name in files if is_picture_name(name)]
    tars = [folder / name for name in files if name.lower().endswith(_TAR_SUFFIXES)]
    parquets = [folder / name for name in files if name.lower().endswith(".parquet")]
    if not names and tars:
        return tar_set(tars, label)
    if not names and parquets:
        return parquet_set(parquets, label)
    annotations: dict[str, tuple[str | None, str | None]] = {}
    for name in files:
        if name.rpartition("/")[2].lower() in METADATA_FILES:
            annotations |= imagefolder_annotations(folder, name)
    index = stylegan_labels((folder / "dataset.json").read_bytes(), label) if "dataset.json" in files else None

    def stream() -> Iterator[Sample]:
        for name in names:
            stated, prompt = annotations.get(name, (None, None))
            shown = printable(name)
            yield Sample(
                shown, folder / name, stated or (folder_label(shown) if index is None else index.get(name)), prompt
            )

    others = len(files) - len(names)
    return ImageSet(
        label, stream, len(names), [f"files passed over for lack of a picture suffix: {others:,}"] if others else []
    )
