"""Means and covariances in a `.npz` file, under the keys that other tools give them."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.array_sets import could_be_features, could_be_pictures
from reportgen.inputs.arrays import StoredArray, stored_arrays
from reportgen.inputs.sources import Source

STATED = ("encoder", "protocol", "weights_sha256", "n")
"""What a statistics file can say about how it was made."""
COVARIANCE_KEYS = ("sigma", "cov", "covariance")
_KEYS = {"features": [*product(("mu", "mean"), COVARIANCE_KEYS), ("m", "s")], "spatial": [("mu_s", "sigma_s")]}


@dataclass(frozen=True)
class Statistics:
    """Means and covariances by output name, and whatever the file says about their making."""

    moments: dict[str, tuple[np.ndarray, np.ndarray]]
    stated: dict[str, str]
    has_pictures: bool


def _moments(arrays: dict[str, StoredArray], names: tuple[str, ...], label: str) -> tuple[np.ndarray, np.ndarray]:
    mean, covariance = (arrays[name] for name in names)
    width = max(mean.long_axes, default=1)
    fits = len(mean.long_axes) <= 1 and covariance.long_axes == mean.long_axes * 2 and width > 0
    if fits and mean.dtype.kind == covariance.dtype.kind == "f":
        moments = mean.load().reshape(width), covariance.load().reshape(width, width)
        if all(np.isfinite(moment).all() for moment in moments):
            return moments
    raise InputError(f"{label}: {names[0]} must be a finite vector, and {names[1]} a square matrix of its length")


def read_statistics(source: Source) -> Statistics | None:
    """None where the source is no `.npz` file with a mean and a covariance, or `::KEY` chooses something else."""
    if source.path is None or source.place.key or (source.place.root.is_dir() and not source.place.pattern):
        return None
    if len(paths := source.paths()) != 1 or paths[0].suffix.lower() != ".npz":
        return None
    arrays = stored_arrays(paths[0], source.label)
    keys = {output: next((pair for pair in pairs if {*pair} <= {*arrays}), None) for output, pairs in _KEYS.items()}
    if not keys["features"]:
        return None
    moments = {output: _moments(arrays, names, source.label) for output, names in keys.items() if names}
    stated = {key: str(arrays[key].load()) for key in STATED if key in arrays}
    others = [array for key, array in arrays.items() if not any(key in names for names in keys.values() if names)]
    return Statistics(moments, stated, any(could_be_pictures(a) and not could_be_features(a) for a in others))
