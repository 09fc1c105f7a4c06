"""The pictures and per-sample tables that the page shows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from reportgen.inputs.listings import Entry, samples_at
from reportgen.inputs.thumbnails import contact_sheet, shrunk
from reportgen.suites.checks import REFERENCE_COPIES, TRAINING_COPIES
from reportgen.suites.images.context import Columns, Context
from reportgen.suites.images.evidence import CandidateEvidence, ClosestPair
from reportgen.suites.images.memorization import Suspects
from reportgen.suites.images.recording import KEPT_SIDE
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.recorder import Recorder

DRAWN, WORST, PAIRS = 16, 8, 8
_SIDE = 96


def small_copies(encoded: EncodedSet, entries: Iterable[Entry]) -> dict[str, np.ndarray]:
    """By the pictures' keys, from one pass over the set. A recording has only a few."""
    given, keys = encoded.given, {entry.position: entry.key for entry in entries}
    if given.recording:
        return {key: given.recording.thumbnails[key] for key in keys.values() if key in given.recording.thumbnails}
    chosen = samples_at(given.images, keys) if given.images else ()
    return {keys[position]: shrunk(sample.read(KEPT_SIDE).pixels, KEPT_SIDE) for position, sample in chosen}


def save_sheet(
    recorder: Recorder, name: str, pictures: Sequence[np.ndarray], columns: int = 8, *, of_sources: bool = False
) -> None:
    if pictures:
        sheet = contact_sheet(pictures, columns, _SIDE)
        recorder.picture(f"{name}.png", sheet, of=None if of_sources else pictures, compress_level=3)


def _least(values: np.ndarray, entries: Sequence[Entry], count: int) -> list[int]:
    """The rows with the least values, each picture once."""
    rows: dict[str, int] = {}
    for row in np.argsort(values, kind="stable").tolist():
        if len(rows) < count:
            rows.setdefault(entries[row].key, row)
    return list(rows.values())


def suspects_of(context: Context) -> Suspects | None:
    return context.suspects if context.real.search and isinstance(context.suspects, Suspects) else None


def are_private(name: str, rows: list[int], context: Context, recorder: Recorder) -> list[bool]:
    """The guard knows pictures. This adds the copies that only features reveal, and all of a candidate that copies."""
    samples, suspects = context.samples, suspects_of(context)
    if context.real.settings.paired or any(
        hold.candidate == name and hold.check in (REFERENCE_COPIES, TRAINING_COPIES) for hold in recorder.section.holds
    ):
        return [True] * len(rows)
    found = suspects.flagged[rows] if suspects and suspects.flagged is not None else np.zeros(len(rows), bool)
    for overlap in context.real.overlaps.values():
        found |= overlap.in_features(samples, rows)
        found |= np.array([samples.entries[row].key in overlap.real.keys for row in rows], bool)
    return found.tolist()


def showable(recorder: Recorder, name: str, context: Context, rows: Iterable[int]) -> dict[int, np.ndarray]:
    """Small copies of those of a candidate's samples that the report may show, by row."""
    entries, rows = context.samples.entries, list(rows)
    pictures = small_copies(context.samples, (entries[row] for row in rows))
    at_hand = {row: pictures[entries[row].key] for row in rows if entries[row].key in pictures}
    allowed = recorder.may_show(list(at_hand.values()), are_private(name, list(at_hand), context, recorder))
    return dict(compress(at_hand.items(), allowed))


def show_candidate(recorder: Recorder, name: str, index: int, context: Context) -> CandidateEvidence:
    """Save a candidate's random draw, worst cases and closest training pairs."""
    entries, suspects = context.samples.entries, suspects_of(context)
    pairing = next(iter(context.pairings.values()), None)
    drawn = list(range(min(DRAWN, len(entries))))
    worst = _least(-pairing.cross.remoteness, entries, WORST) if pairing else []
    closest = _least(suspects.suspicion, entries, PAIRS) if suspects else []
    wanted = [*drawn, *worst, *(closest if recorder.show_sources else ())]
    pictures = small_copies(context.samples, (entries[row] for row in wanted))
    at_hand = {row: pictures[entries[row].key] for row in wanted if entries[row].key in pictures}
    allowed = recorder.may_show(list(at_hand.values()), are_private(name, list(at_hand), context, recorder))
    shown = dict(compress(at_hand.items(), allowed))

    save_sheet(recorder, f"draw-{index}", [shown[row] for row in drawn if row in shown])
    if all(row in at_hand for row in worst):
        save_sheet(recorder, f"worst-{index}", [shown[row] for row in worst if row in shown])
    evidence = CandidateEvidence(index=index, withheld=sum(row in at_hand and row not in shown for row in drawn))
    if not suspects:
        return evidence
    matches = [suspects.match[row] for row in closest]
    if (
        recorder.show_sources
        and all(row in shown for row in closest)
        and (originals := small_copies(context.search.training, matches))
    ):
        both = [shown[row] for row in closest] + [originals[entry.key] for entry in matches]
        save_sheet(recorder, f"pairs-{index}", both, len(closest), of_sources=True)
    evidence.pairs = [
        ClosestPair(
            sample=entries[row].name,
            training=match.name,
            ratio=suspects.ratio[row],
            flagged=None if suspects.flagged is None else bool(suspects.flagged[row]),
        )
        for row, match in zip(closest, matches, strict=True)
    ]
    return evidence


def show_reference(recorder: Recorder, reference: EncodedSet, sheets: Mapping[str, Sequence[int]]) -> None:
    if pictures := small_copies(reference, (reference.entries[row] for rows in sheets.values() for row in rows)):
        for name, rows in sheets.items():
            save_sheet(recorder, name, [pictures[reference.entries[row].key] for row in rows], of_sources=True)


def save_sample_table(recorder: Recorder, name: str, title: str, context: Context, of_metrics: Columns) -> None:
    """A column that covers only the first samples is left empty for the others."""
    entries = context.samples.entries
    columns: dict[str, Sequence[Any]] = {
        "sample": [entry.name for entry in entries],
        "content hash": [entry.key for entry in entries],
    }
    if any(entry.label for entry in entries):
        columns["label"] = [entry.label for entry in entries]
    columns |= of_metrics
    if suspects := suspects_of(context):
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
