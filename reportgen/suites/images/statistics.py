"""Saving a set's mean and covariance, with how they were made."""

from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.progress import log
from reportgen.inputs.arrays import stored_arrays
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.sources import unchanged
from reportgen.suites.images.sets import GivenSet, encode, provenance
from reportgen.suites.images.settings import Settings
from reportgen.suites.images.study import cache_scope, load_encoders

_MARK = "written_by"


def _is_ours(path: Path) -> bool:
    try:
        return _MARK in stored_arrays(path, path.name)
    except InputError:
        return False


def save_statistics(settings: Settings, out: Path, device: str, seed: int) -> Path:
    """Write the statistics of the settings' one candidate, in the layout that pytorch-fid reads."""
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out} must end in .npz")
    if out.exists() and not _is_ours(out):
        raise InputError(f"{out} was not written by reportgen; choose another --out")
    source = settings.candidates[0].path[0]
    given = GivenSet.open(source)
    encoder = load_encoders(settings)[0] if given.images else None
    if encoder and encoder.substitute:
        log.warning("The default weights could not be downloaded; these statistics use %s, and say so.", encoder.name)
    with cache_scope(settings), unchanged([source]), whole_pictures_only():
        encoded = encode(given, encoder, device, seed, settings.samples)
    encoded.stated.clear()
    if encoded.gaussian is None:
        raise InputError(f"{given.label} has fewer than 2 readable samples")
    if encoded.unreadable:
        first = encoded.unreadable[0]
        log.warning("Left out as unreadable: %d, such as %s: %s", len(encoded.unreadable), first.name, first.problem)
    stated: dict[str, Any] = (provenance(encoder) if encoder else {}) | {"n": len(encoded), _MARK: "reportgen"}
    with replacing(out) as path, path.open("wb") as file:
        np.savez(file, mu=encoded.gaussian.mean, sigma=encoded.gaussian.covariance, **stated)
    return out
