"""A candidate's samples, as the explorer takes them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from reportgen.core.errors import without_folders
from reportgen.inputs.listings import Entry, samples_at
from reportgen.inputs.samples import Sample
from reportgen.suites.checks import MOST_COPIES, REFERENCE_COPIES, TRAINING_COPIES
from reportgen.suites.explorer import Details, Loader, Order, Samples
from reportgen.suites.explorer_rows import distinct
from reportgen.suites.images import illustrations
from reportgen.suites.images.classes.evidence import IGNORES_LABELS
from reportgen.suites.images.context import Columns, Context
from reportgen.suites.images.prompts.checks import IGNORES_PROMPTS
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.recorder import Recorder

_DUPLICATE, _UNREADABLE, _NEAR_COPY = "duplicate", "unreadable", "near copy"
_OF_REFERENCE, _OF_TRAINING = "copy of a reference image", "copy of a training image"
_RATIO, _REBUILDS = "distance ratio", "rebuilds"


def loader_of(encoded: EncodedSet, entries: Sequence[Entry | None]) -> Loader:
    """Gives each row the picture of the entry in that place, in one pass over the set."""
    given = encoded.given

    def load(rows: list[int]) -> Iterator[tuple[int, np.ndarray | Sample]]:
        wanted = {row: entry for row in rows if row < len(entries) and (entry := entries[row]) and not entry.problem}
        if given.recording:
            kept = given.recording.thumbnails
            yield from ((row, kept[entry.key]) for row, entry in wanted.items() if entry.key in kept)
        elif given.images:
            rows_at: dict[int, list[int]] = {}
            for row, entry in wanted.items():
                rows_at.setdefault(entry.position, []).append(row)
            for position, sample in samples_at(given.images, rows_at):
                yield from ((row, sample) for row in rows_at[position])

    return load


def _flag_tests(context: Context) -> dict[str, Callable[[Entry], bool]]:
    """These flags need no features, so samples outside a subset have them too."""
    real, first = context.real, {entry.key: entry.position for entry in reversed(context.samples.whole)}
    tests: dict[str, Callable[[Entry], bool]] = {_DUPLICATE: lambda e: not e.problem and first[e.key] != e.position}
    for heading, known in ((_OF_REFERENCE, real.reference), (_OF_TRAINING, real.search and real.search.training)):
        if known:
            tests[heading] = partial(_is_among, known.keys)
    return tests | {_UNREADABLE: lambda entry: bool(entry.problem)}


def _is_among(keys: set[str], entry: Entry) -> bool:
    return entry.key in keys


def samples_of(recorder: Recorder, name: str, context: Context, of_metrics: Columns) -> Samples:
    """The readable samples in their seeded order, the unreadable ones, and any flagged ones outside a subset."""
    samples, suspects, tests = context.samples, illustrations.suspects_of(context), _flag_tests(context)
    entries = [*samples.entries, *samples.unreadable]
    measured = {entry.position for entry in entries}
    entries += [e for e in samples.whole if e.position not in measured and any(test(e) for test in tests.values())]
    columns = {"class": [entry.label for entry in entries], "prompt": [entry.prompt for entry in entries]}
    flags: dict[str, Sequence[Any]] = {heading: list(map(test, entries)) for heading, test in tests.items()}
    failing: dict[str, str | Order] = {"duplicates": _DUPLICATE, "unreadable": _UNREADABLE}
    failing |= {"exact_copies": _OF_TRAINING, TRAINING_COPIES: _OF_TRAINING, REFERENCE_COPIES: _OF_REFERENCE}
    failing |= dict.fromkeys(("clip_score", IGNORES_PROMPTS), Order("CLIP score", descending=False))
    failing[IGNORES_LABELS] = "wrong class"
    if remoteness := next((heading for heading in of_metrics if heading.startswith("remoteness")), None):
        failing["precision"] = Order(remoteness)
    if contribution := next((heading for heading in of_metrics if heading.endswith("to FID")), None):
        failing |= dict.fromkeys(("fid", "fid_excess", "fid_inf"), Order(contribution))
    sources, keys = {}, _keys(entries)
    if context.real.settings.paired and (rebuilds := of_metrics.get(_REBUILDS)):
        named = {entry.name: entry for entry in context.reference.whole}
        sources["Original"] = loader_of(context.reference, [named.get(original) for original in rebuilds])
        keys[: len(rebuilds)] = [original or key for original, key in zip(rebuilds, keys, strict=False)]
    if suspects:
        flags[_RATIO] = suspects.ratio.round(4).tolist()
        failing |= dict.fromkeys(("authpct", "ct"), Order(_RATIO, descending=False))
        if suspects.flagged is not None:
            flags[_NEAR_COPY] = suspects.flagged.tolist()
            failing["near_copies"] = _NEAR_COPY
            if sum(flags[_OF_TRAINING]) <= MOST_COPIES * len(samples.whole):  # Or the hold counts the exact ones.
                failing[TRAINING_COPIES] = _NEAR_COPY
        sources["Nearest training image"] = loader_of(context.search.training, suspects.match)

    def details(row: int) -> Details:
        entry = entries[row]
        lines = [("size", f"{entry.width} × {entry.height} px")] if entry.width and samples.given.images else []
        if entry.problem:
            return Details([("cause", without_folders(entry.problem))])
        if row >= len(samples):
            return Details([*lines, ("not scored", "it is outside the seeded subset")])
        lines += [(_REBUILDS, original) for original in of_metrics.get(_REBUILDS, ())[row : row + 1] if original]
        return Details([*lines, ("nearest training image", suspects.match[row].name)] if suspects else lines)

    def private(rows: list[int]) -> list[bool]:
        readable = [row for row in rows if row < len(samples)]
        found = dict(zip(readable, illustrations.are_private(name, readable, context, recorder), strict=True))
        # Without its features, nothing shows that a sample outside the subset is no copy.
        return [found.get(row, not entries[row].problem) for row in rows]

    return Samples(
        [entry.name for entry in entries],
        loader_of(samples, entries) if samples.given.images else None,
        {**columns, **{key: cells for key, cells in of_metrics.items() if key != _REBUILDS}, **flags},
        failing,
        lambda rows: map(details, rows),
        private,
        sources,
        keys=keys,
        draw=range(len(measured)) if samples.given.recording else None,
        drawable=len(measured),
        total=len(samples.whole),
    )


def _keys(entries: Sequence[Entry]) -> list[str]:
    """The prompt, or else the name without its format, numbered in the order of the set where it repeats."""
    by_position = sorted(entries)
    keys = distinct(entry.prompt or entry.name.removesuffix(PurePosixPath(entry.name).suffix) for entry in by_position)
    key_at = {entry.position: key for entry, key in zip(by_position, keys, strict=True)}
    return [key_at[entry.position] for entry in entries]
