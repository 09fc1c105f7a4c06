"""The pictures and per-sample tables that the page shows."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from reportgen.inputs.listings import Entry, samples_at
from reportgen.inputs.thumbnails import contact_sheet, thumbnail
from reportgen.metrics.pairs import Pairing
from reportgen.suites.images.memorization import Suspects
from reportgen.suites.images.overlap import Overlap
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.recorder import Recorder

DRAWN, WORST, PAIRS = 16, 8, 8
_SIDE = 96


def _small(pixels: np.ndarray) -> np.ndarray:
    """Shrunk, but not enlarged: that would blur its resemblance to a private picture."""
    return pixels if max(pixels.shape) <= 2 * _SIDE else np.asarray(thumbnail(pixels, 2 * _SIDE))


def small_copies(encoded: EncodedSet, entries: Iterable[Entry]) -> dict[int, np.ndarray]:
    """Thumbnails by position, from one pass over the set."""
    if encoded.given.images is None:
        return {}
    chosen = samples_at(encoded.given.images, [entry.position for entry in entries])
    return {position: _small(sample.read(2 * _SIDE).pixels) for position, sample in chosen}


def save_sheet(
    recorder: Recorder, name: str, pictures: Sequence[np.ndarray], columns: int = 8, *, from_sources: bool = False
) -> None:
    if pictures:
        recorder.picture(f"{name}.png", contact_sheet(pictures, columns, _SIDE), of=None if from_sources else pictures)


def _least(values: np.ndarray, entries: Sequence[Entry], count: int) -> list[int]:
    """The rows with the least values, each picture once."""
    rows: dict[str, int] = {}
    for row in np.argsort(values, kind="stable").tolist():
        if len(rows) < count:
            rows.setdefault(entries[row].key, row)
    return list(rows.values())


def show_candidate(
    recorder: Recorder,
    index: int,
    made: EncodedSet,
    pairing: Pairing | None,
    suspects: Suspects | None,
    training: EncodedSet | None,
    overlaps: Sequence[Overlap],
) -> dict[str, Any]:
    """Save a candidate's random draw, worst cases and closest training pairs. Returns what their captions need."""
    closest = _least(suspects.suspicion, made.entries, PAIRS) if suspects else []
    drawn = list(range(min(DRAWN, len(made))))
    worst = _least(-pairing.cross.remoteness, made.entries, WORST) if pairing else []
    rows = list(dict.fromkeys([*drawn, *worst, *(closest if recorder.show_sources else ())]))
    shown = {}
    if pictures := small_copies(made, (made.entries[row] for row in rows)):
        shown = {row: pictures[made.entries[row].position] for row in rows}
        # The guard knows pictures. A copy that only features reveal is private too.
        is_private = np.any([np.zeros(len(rows), bool), *(own.in_features(made, rows) for own in overlaps)], axis=0)
        is_private |= [any(made.entries[row].key in own.real.keys for own in overlaps) for row in rows]
        if suspects and suspects.flagged is not None:
            is_private |= suspects.flagged[rows]
        shown = dict(compress(shown.items(), recorder.may_show(list(shown.values()), is_private.tolist())))
    for name, chosen in (("draw", drawn), ("worst", worst)):
        save_sheet(recorder, f"{name}-{index}", [shown[row] for row in chosen if row in shown])
    if shown and suspects and training is not None and recorder.show_sources:
        matches = [suspects.match[row] for row in closest]
        if originals := small_copies(training, matches):
            both = [shown[row] for row in closest] + [originals[entry.position] for entry in matches]
            save_sheet(recorder, f"pairs-{index}", both, len(closest), from_sources=True)
    pairs = [
        {
            "sample": made.entries[row].name,
            "training": suspects.match[row].name,
            "ratio": float(suspects.ratio[row]),
            "flagged": None if suspects.flagged is None else bool(suspects.flagged[row]),
        }
        for row in closest
        if suspects
    ]
    return {"withheld": sum(row not in shown for row in drawn) if pictures else 0, "pairs": pairs}


def save_sample_table(
    recorder: Recorder, name: str, title: str, made: EncodedSet, pairing: Pairing | None, suspects: Suspects | None
) -> None:
    entries = made.entries
    columns: dict[str, list[Any]] = {
        "sample": [entry.name for entry in entries],
        "content hash": [entry.key for entry in entries],
    }
    if any(entry.label for entry in entries):
        columns["label"] = [entry.label for entry in entries]
    if pairing:
        columns["remoteness (up to 1 is precise)"] = pairing.cross.remoteness.round(4).tolist()
        columns["real neighbourhoods that hold it"] = pairing.cross.crowding.tolist()
    if suspects:
        columns["closest training image"] = [entry.name for entry in suspects.match]
        columns["distance ratio"] = suspects.ratio.astype(float).round(4).tolist()
        if suspects.flagged is not None:
            columns["near copy"] = suspects.flagged.tolist()
    order = sorted(range(len(entries)), key=lambda row: entries[row].position)
    recorder.table(
        name,
        title,
        {key: [cells[row] if row < len(cells) else None for row in order] for key, cells in columns.items()},
    )
