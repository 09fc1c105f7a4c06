"""Keeping a set that lies inside another set's folder out of that set."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reportgen.inputs.pictures import SUFFIXES
from reportgen.inputs.sources import Source
from reportgen.suites.settings import SuiteSettings


class _Use(NamedTuple):
    source: Source
    section: SuiteSettings
    is_candidate: bool

    def is_apart_from(self, other: "_Use") -> bool:
        """Another section may well study a part of this set, such as one class. But samples are never real images."""
        is_opposite = self.section.suite == other.section.suite and self.is_candidate != other.is_candidate
        return self.section is other.section or is_opposite


def _spellings(path: Path) -> set[Path]:
    return {Path(os.path.normpath(path)), path.resolve()}


def separate_nested_sets(sections: Sequence[SuiteSettings]) -> None:
    """Set each folder's `without`."""
    uses = [_Use(source, section, False) for section in sections for source in section.real_sets()]
    uses += [_Use(source, section, True) for section in sections for c in section.candidates for source in c.path]
    places = [(place, use) for use in uses if use.source.path for place in _spellings(use.source.path)]
    by_place = defaultdict(list)
    for place, use in places:
        by_place[place].append(use)
    for place, inner in places:
        if place.suffix.lower() in SUFFIXES:  # One picture is picked from a set, and is no rival to it.
            continue
        for folder in place.parents:
            for outer in filter(inner.is_apart_from, by_place.get(folder, ())):
                outer.source.without = tuple(sorted({*outer.source.without, place.relative_to(folder).as_posix()}))
