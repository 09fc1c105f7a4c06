"""Opening the sets of a section or of a run together, so that every fault is told at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from reportgen.core.errors import InputError
from reportgen.inputs.pixel_ranges import FLOATS, INTEGERS, check_one_range
from reportgen.inputs.samples import ImageSet

T = TypeVar("T")
R = TypeVar("R")


class BadSetsError(InputError):
    def __init__(self, faults: Sequence[str]) -> None:
        self.faults = faults
        super().__init__("\n  ".join([f"{len(faults)} sets cannot be used:", *faults]) if faults[1:] else faults[0])


def open_all(opener: Callable[[T], R], items: Iterable[T]) -> list[R]:
    opened: list[R] = []
    faults: list[str] = []
    for item in items:
        try:
            opened.append(opener(item))
        except InputError as error:
            faults += error.faults if isinstance(error, BadSetsError) else [str(error)]
    if faults:
        raise BadSetsError([*dict.fromkeys(faults)])
    return opened


def check_ranges_agree(sets: Sequence[ImageSet]) -> None:
    """A pale set from -1 to 1 looks like one from 0 to 1, and only the sets beside it can show that."""
    for kind in (FLOATS, INTEGERS):
        found = {
            images.reading.found_ranges[kind]: images.label for images in sets if kind in images.reading.found_ranges
        }
        check_one_range(found, "the sets")
