"""One draw joined to the reference: its pairs, and what is left over on each side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.inputs.listings import Entry
from reportgen.suites.images.paired.matching import BY_NAME, Partners, alignment, match

NONE = -1
_MOST_TRIMMED = 16


@dataclass(frozen=True)
class Join:
    """The arrays follow the reference's positions. Dozens of draws are held at once, so no entries are."""

    partner: np.ndarray
    """The position of each picture's sample, or NONE."""
    is_usable: np.ndarray
    """Whether both are readable, and of one size."""
    is_identical: np.ndarray
    faults: dict[str, str]
    """By the name of a readable sample that is in no usable pair, the cause."""
    rule: str
    alignment: float
    obstacle: str | None
    """Why no pair is usable."""

    @classmethod
    def of(cls, reference: Sequence[Entry], samples: Sequence[Entry]) -> Self:
        partners, rule = match(reference, samples)
        partner, (is_usable, is_identical) = np.full(len(reference), NONE), np.zeros((2, len(reference)), bool)
        taken, misfits = set(partners.values()), {}
        for at, own in partners.items():
            real, made, partner[at] = reference[at], samples[own], own
            if not (real.problem or made.problem):
                is_usable[at], is_identical[at] = _size(real) == _size(made), real.key == made.key
                if not is_usable[at]:
                    misfits[made.name] = f"it is {_size(made)}, and its reference picture is {_size(real)}"
        spare = (entry.name for entry in samples if not (entry.problem or entry.position in taken))
        faults = misfits | dict.fromkeys(spare, "it matches no single reference picture")
        obstacle = None if is_usable.any() else _obstacle(reference, samples, partners, misfits, rule)
        likeness = alignment((reference[at], samples[partner[at]]) for at in np.flatnonzero(is_usable).tolist())
        return cls(partner, is_usable, is_identical, faults, rule, likeness, obstacle)


def _size(entry: Entry) -> str:
    return f"{entry.width}×{entry.height}"


def _size_advice(pairs: Sequence[tuple[Entry, Entry]]) -> str:
    """Resizing a reference that the model only trimmed would shift it, and cost many decibels."""
    pairs = [(real, made) for real, made in pairs if not (real.problem or made.problem)]
    sides = (side for real, made in pairs for side in ((real.width, made.width), (real.height, made.height)))
    if all(0 <= whole - part < min(_MOST_TRIMMED, part / 4) for whole, part in sides):
        return "crop the reference as the model's loader did, which for super-resolution is to a multiple of the scale"
    if len({_size(made) for _, made in pairs}) > 1:
        return "give the reference at the sizes that the model rebuilds"
    return "--fit-reference resizes and centre-crops the reference to the samples' size"


def _obstacle(
    reference: Sequence[Entry], samples: Sequence[Entry], partners: Partners, misfits: dict[str, str], rule: str
) -> str:
    if misfits:
        name, cause = next(iter(misfits.items()))
        advice = _size_advice([(reference[at], samples[own]) for at, own in partners.items()])
        return f"no sample has the size of its reference picture ({name}: {cause}); {advice}"
    if partners:
        return "no pair is readable"
    if rule == BY_NAME:
        cause = f"no sample has the name of one reference picture (such as {samples[0].name}, and {reference[0].name})"
        advice = "; if each picture has several, choose one kind with a quoted glob such as 'out/*x4.png'"
        return cause + advice * (len(samples) >= 2 * len(reference))
    return (
        f"files and an array pair by position, but there are {len(samples):,} samples for {len(reference):,} pictures"
    )
