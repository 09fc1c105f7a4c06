"""SHA-256 of files, arrays and JSON values."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_BLOCK_BYTES = 1 << 22


def file_digest(path: Path) -> str:
    # hashlib.file_digest zeroes a large buffer for each file, which slows a folder of small pictures.
    with path.open("rb", buffering=0) as file:
        digest = hashlib.sha256()
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
        return digest.hexdigest()


def array_digest(array: "np.ndarray") -> str:
    digest = hashlib.sha256(f"{array.shape}{array.dtype.str}".encode())
    if array.size:
        digest.update(array.data if array.flags.c_contiguous else array.tobytes())
    return digest.hexdigest()


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
