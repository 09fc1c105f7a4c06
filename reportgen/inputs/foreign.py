"""Files that are often given for a set but cannot be read: what each is, and what to do."""

import re
from pathlib import Path

from reportgen.core.errors import InputError

HEAD_BYTES = 128
_SAVE = "save the pictures or features with numpy.save, or statistics with numpy.savez(FILE, mu=..., sigma=...)"
_TORCH = f"a PyTorch file, which is never unpickled; load it with torch.load, and {_SAVE}"
_PICKLE = f"a pickle, not a NumPy file, and is never loaded; if you trust it, load it yourself, and {_SAVE}"
_REPACK = "an archive of a kind that is not read; unpack it, and give the folder"
_BY_CONTENT = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`",
    rb"....ftyp(hei[cxms]|hev[cx]|mif1(?!.*avif))": "a HEIC picture, which is not read; convert it to PNG or JPEG",
    rb"\xff\x0a|....JXL ": "a JPEG XL picture, which is not read; convert it to PNG or JPEG",
    rb"PK\x03\x04.{26}[^/]*/data\.pkl|\x80\x02\x8a\x0al\xfc\x9c": _TORCH,
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\x89HDF": f"an HDF5 file, which is not read; open it with h5py, and {_SAVE}",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": _REPACK,
}
_BY_SUFFIX = {".pt": _TORCH, ".pth": _TORCH, ".ckpt": _TORCH, ".pkl": _PICKLE, ".pickle": _PICKLE}
FOREIGN_SUFFIXES = (*_BY_SUFFIX, ".h5", ".hdf5", ".zst", ".7z", ".rar")


def head_of(data: Path | bytes) -> bytes:
    if isinstance(data, bytes):
        return data[:HEAD_BYTES]
    with data.open("rb") as file:
        return file.read(HEAD_BYTES)


def foreign_kind(data: Path | bytes) -> str | None:
    """The end of a sentence that starts "it is", or None for any other file."""
    head = head_of(data)
    # A tar starts with its first member's name, which can look like anything.
    if isinstance(data, Path) and data.suffix.lower() == ".tar" and not head.startswith(b"version "):
        return None
    found = next((kind for mark, kind in _BY_CONTENT.items() if re.match(mark, head, re.DOTALL)), None)
    return found or (_BY_SUFFIX.get(data.suffix.lower()) if isinstance(data, Path) else None)


def refuse_foreign(path: Path, label: str) -> None:
    if kind := foreign_kind(path):
        raise InputError(f"{label} is {kind}")
