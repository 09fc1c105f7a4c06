"""Keeping a set that lies inside another set's folder out of that set."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reportgen.inputs.pictures import SUFFIXES
from reportgen.inputs.places import matches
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


def _takes_from(outer: Source, inner: Source, name: str) -> bool:
    """Of two globs, only one that takes a part of the other's files is inside it."""
    if not outer.place.pattern:
        return True
    files = outer.files() if outer.place.root.is_dir() else []
    shared = sum(matches(name, file) or file == name for file in files)
    if inner.place.pattern and inner.place.root.is_dir() and shared < len(inner.files()):
        return False
    return 0 < shared < len(files)


def separate_nested_sets(sections: Sequence[SuiteSettings]) -> None:
    """Set the `without` of each folder and glob."""
    uses = [_Use(source, section, False) for section in sections for source in section.real_sets()]
    uses += [_Use(source, section, True) for section in sections for c in section.candidates for source in c.path]
    roots = [(root, use) for use in uses if use.source.path for root in _spellings(use.source.place.root)]
    by_root = defaultdict(list)
    for root, use in roots:
        by_root[root].append(use)
    inside = defaultdict(set)
    for root, inner in roots:
        pattern = inner.source.place.pattern
        if not pattern and root.suffix.lower() in SUFFIXES:  # One picture is picked from a set, and is no rival to it.
            continue
        for folder in (root, *root.parents) if pattern else root.parents:
            name = (root / pattern).relative_to(folder).as_posix()
            for outer in filter(inner.is_apart_from, by_root.get(folder, ())):
                if outer is not inner and _takes_from(outer.source, inner.source, name):
                    inside[outer.source].add(name)
    for source, names in inside.items():
        source.without = tuple(sorted({*source.without, *names}))
