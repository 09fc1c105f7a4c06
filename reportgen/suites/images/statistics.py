"""Saving a set's mean and covariance, with how they were made."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.eviction import using_cache
from reportgen.core.files import replacing
from reportgen.core.parallel import within_cores
from reportgen.core.progress import log
from reportgen.core.watching import ChangedError
from reportgen.inputs.arrays import stored_arrays
from reportgen.inputs.listings import decode_all, listing_of, samples_at
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.sources import unchanged
from reportgen.suites.images.opening import cache_scope, load_encoders
from reportgen.suites.images.sets import EncodedSet, GivenSet, encode, provenance
from reportgen.suites.images.settings import Settings

ADM_PICTURES = 10_000
"""As many as ADM's own reference batches hold."""
_MARK = "written_by"


def _is_ours(path: Path) -> bool:
    try:
        return _MARK in stored_arrays(path, path.name)
    except InputError:
        return False


def _write_pictures(archive: zipfile.ZipFile, encoded: EncodedSet) -> None:
    """A seeded subset as `arr_0`, one picture at a time."""
    assert encoded.given.images
    entries = encoded.entries[:ADM_PICTURES]
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(entries), entries[0].height, entries[0].width, 3)}
    with archive.open("arr_0.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for entry, pixels in decode_all(samples_at(encoded.given.images, [entry.position for entry in entries])):
            if pixels is None:
                raise ChangedError(f"{entry.name} in {encoded.given.label}")
            member.write(pixels.tobytes())


def _check_batch(given: GivenSet, settings: Settings) -> None:
    if not given.images or settings.reading.raw:
        raise InputError(f"an ADM reference batch needs pictures, and {given.label} gives none")
    sizes = {f"{e.width}×{e.height}" for e in listing_of(given.images, given.digest) if not e.problem}
    if len(sizes) > 1:
        raise InputError(
            f"an ADM reference batch needs pictures of one size, and {given.label} has {len(sizes):,}, "
            f"such as {' and '.join(sorted(sizes)[:2])}; resize them first"
        )


@using_cache()
@within_cores()
def save_statistics(settings: Settings, out: Path, device: str, seed: int, *, adm: bool = False) -> Path:
    """Write the statistics of the settings' one candidate, as pytorch-fid or else the ADM evaluator reads them."""
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out} must end in .npz")
    if out.exists() and not _is_ours(out):
        raise InputError(f"{out} was not written by reportgen; choose another --out")
    source = settings.candidates[0].path[0]
    with cache_scope(settings), replacing(out) as path, unchanged([source]), whole_pictures_only():
        given = GivenSet.open(source, by_statistics=False)
        if adm:
            _check_batch(given, settings)
        encoder = load_encoders(settings, spatial=adm)[0] if given.images else None
        if encoder and encoder.substitute:
            log.warning(
                "The default weights could not be downloaded; these statistics use %s, and say so.", encoder.name
            )
        encoded = encode(given, encoder, device, seed, settings.samples)
        log.info("%s: %s", given.label, encoded.description)
        encoded.stated.clear()
        if encoded.gaussian is None:
            raise InputError(f"{given.label} has fewer than 2 readable samples")
        if encoded.unreadable:
            first = encoded.unreadable[0]
            log.warning(
                "Left out as unreadable: %d, such as %s: %s", len(encoded.unreadable), first.name, first.problem
            )
        arrays: dict[str, Any] = {"mu": encoded.gaussian.mean, "sigma": encoded.gaussian.covariance}
        if adm and (spatial := encoded.gaussian_of("spatial")):
            arrays |= {"mu_s": spatial.mean, "sigma_s": spatial.covariance}
        elif adm and encoder:
            log.warning("%s has no spatial features, so the file lacks the mu_s and sigma_s of sFID.", encoder.name)
        arrays |= (provenance(encoder) if encoder else {}) | {"n": len(encoded), _MARK: "reportgen"}
        with path.open("wb") as file:
            np.savez(file, **arrays)
        if adm:
            with zipfile.ZipFile(path, "a") as archive:
                _write_pictures(archive, encoded)
    return out
