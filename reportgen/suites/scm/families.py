"""Choosing a family's checker and painter, from built-in, given or learnt patterns."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.samples import ImageSet
from reportgen.suites.scm.alphabet import painting as alphabet
from reportgen.suites.scm.alphabet.checker import AlphabetChecker
from reportgen.suites.scm.alphabet.letters import built_in_letters, learn_letters, read_letters
from reportgen.suites.scm.checker import Checker
from reportgen.suites.scm.flags import painting as flags
from reportgen.suites.scm.flags.checker import FlagsChecker
from reportgen.suites.scm.flags.patterns import built_in_masks, read_masks
from reportgen.suites.scm.kinds import SIDE
from reportgen.suites.scm.reading import images_at
from reportgen.suites.scm.voronoi import painting as voronoi
from reportgen.suites.scm.voronoi.checker import VoronoiChecker

Painter = Callable[[np.random.Generator], np.ndarray]
_IMAGES_TO_LEARN_FROM = 400


def _sample_of(reference: ImageSet) -> Iterator[np.ndarray]:
    """A fixed random draw, since a set may be stored class by class."""
    count = reference.count or sum(1 for _ in reference)
    positions = np.random.default_rng(0).permutation(count)[:_IMAGES_TO_LEARN_FROM]
    images = (pixels for _, pixels in images_at(reference, positions.tolist()))
    if (first := next(images, None)) is None:
        raise InputError(f"the reference {reference.label} has no readable image of {SIDE}×{SIDE} pixels")
    return chain([first], images)


def make_checker(kind: str, patterns: Path | None = None, reference: ImageSet | None = None) -> Checker:
    examples, label = (_sample_of(reference), reference.label) if reference else (None, "")
    if kind == "voronoi":
        return VoronoiChecker()
    if kind == "flags":
        masks = read_masks(patterns) if patterns else None
        if examples:
            return FlagsChecker.learnt(examples, label, masks)
        return FlagsChecker(built_in_masks() if masks is None else masks)
    if patterns:
        return AlphabetChecker(read_letters(patterns))
    return AlphabetChecker(learn_letters(examples, label) if examples else built_in_letters())


def make_painter(kind: str, patterns: Path | None = None, fault: str | None = None, borders: bool = True) -> Painter:
    if kind == "voronoi":
        return partial(voronoi.paint, fault=fault, borders=borders)
    if kind == "alphabet":
        return partial(alphabet.paint, read_letters(patterns) if patterns else built_in_letters(), fault=fault)
    masks = read_masks(patterns) if patterns else built_in_masks()
    if fault == "forbidden-square" and masks.any(axis=0).all():
        raise InputError(f"the masks in {patterns} leave no square forbidden")
    return partial(flags.paint, masks, fault=fault)
