"""The classes that a generator is asked for, and the labels that its samples get for them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.core.errors import InputError, suggest
from reportgen.inputs.file_index import folded
from reportgen.networks.diffusion_files import Classes


class AskedClass(NamedTuple):
    number: int
    label: str


def _names_of(number: int, known: Classes | None, names: Mapping[str, str]) -> list[str]:
    """A pipeline lists several names for a class, as in "tench, Tinca tinca"."""
    own = known.names.get(str(number), "") if known else ""
    return [name.strip() for name in (names.get(str(number), ""), own, *own.split(",")) if name.strip()]


def _numbers(written: Sequence[str], known: Classes | None, names: Mapping[str, str]) -> list[int]:
    by_name: dict[str, set[int]] = {}
    for number in (int(key) for key in {*names, *(known.names if known else ())} if key.isdecimal()):
        for name in _names_of(number, known, names):
            by_name.setdefault(folded(name), set()).add(number)
    numbers = []
    for label in written:
        found = sorted({int(label)} if label.isdecimal() else by_name.get(folded(label), ()))
        if not found:
            advice = suggest(label, by_name) if by_name else "give its number, or list the section's 'class_names'"
            raise InputError(f"class_labels: the generator has no class '{label}'; {advice}")
        if found[1:]:
            raise InputError(f"class_labels: '{label}' could be class {found[0]} or {found[1]}; give its number")
        if known and found[0] >= known.count:
            raise InputError(f"class_labels: the generator's classes are 0 to {known.count - 1}, not {found[0]}")
        numbers += found
    return numbers


def asked_classes(
    written: Sequence[str], known: Classes | None, names: Mapping[str, str], real_labels: Collection[str]
) -> list[AskedClass]:
    """One turn through the classes. Each is spelt as the reference spells it, so that class metrics can join them."""
    if written:
        numbers = _numbers(written, known, names)
    else:
        # Shuffled, since neighbouring classes are alike, and the last turn is often cut short.
        numbers = np.random.default_rng(0).permutation(known.count).tolist() if known else []
    real = {folded(label): label for label in real_labels}
    asked = []
    for number in numbers:
        plain = names.get(str(number), str(number))
        spellings = map(folded, (plain, *_names_of(number, known, names)))
        asked.append(AskedClass(number, next((real[name] for name in spellings if name in real), plain)))
    return asked
