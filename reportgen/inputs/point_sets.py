"""A set of points from a glob's files, or from the array that `::KEY` names."""

from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.arrays import arrays_in
from reportgen.inputs.number_tables import MAX_NUMBERS
from reportgen.inputs.points import PointSet, read_points
from reportgen.inputs.sources import Source


def _read_file(path: Path, label: str, key: str, dimension: int | None) -> PointSet:
    if not key:
        return read_points(Source(label, path), dimension)
    if path.suffix.lower() != ".npz":
        raise InputError(f"{label}: only a .npz file of points takes a ::KEY")
    return read_points(Source(label, array=arrays_in(path, label, key)[key].load()), dimension)


def _read_parts(source: Source, dimension: int | None) -> PointSet:
    if not source.place.pattern:
        return _read_file(source.place.root, source.label, source.place.key, dimension)
    parts: list[PointSet] = []
    for path in source.paths():
        parts.append(_read_file(path, f"{path.name} in {source.label}", source.place.key, dimension))
        if sum(part.points.size for part in parts) > MAX_NUMBERS:
            raise InputError(f"{source.label} is over the limit of {MAX_NUMBERS:,} numbers")
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return PointSet(source.label, np.concatenate([part.points for part in parts]), [*notes])


def open_points(source: Source, dimension: int) -> PointSet:
    if (key := f"points in {dimension}-D") not in source.opened:
        source.watch()
        source.opened[key] = (_read_parts if source.path else read_points)(source, dimension)
    return source.opened[key]
