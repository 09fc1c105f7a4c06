"""The eight masks of the flags: built in, read from files, or learnt from images. Each is 256 booleans."""

from collections import Counter
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.suites.scm.checker import cut
from reportgen.suites.scm.kinds import SIDE
from reportgen.suites.scm.pattern_files import pattern_files, read_pattern

CLASSES, BRIGHT_SQUARES, SQUARE = 8, 80, 16

# The top left quarter of each flag, which is mirrored both ways.
_QUARTERS = """
.......#  #.......  ........  ..#..#..  ########  ##..##..  ..######  ........
.....###  .##.....  ########  ..#..#..  #.......  ##..##..  ..######  ........
....###.  .###....  ........  ..#..#..  #.......  ..##....  ........  ##......
...###..  ..###...  ........  ..#..#..  #.......  ..##....  ........  ##......
..###...  ...###..  ########  ..#..#.#  #.......  ##......  ....####  ##...##.
.###....  ....###.  ........  ..#..#.#  #....#..  ##......  ....####  ##...##.
.##.....  .....###  ........  ..#..#.#  #.....##  ......##  ........  ##...##.
##......  ......##  ....####  ..#..#.#  #.....##  ......##  ........  ##...##.
"""


def built_in_masks() -> np.ndarray:
    rows = [line.split() for line in _QUARTERS.strip().splitlines()]
    quarters = np.array([[[mark == "#" for mark in row[flag]] for row in rows] for flag in range(CLASSES)])
    return np.pad(quarters, ((0, 0), (0, 8), (0, 8)), mode="symmetric").reshape(CLASSES, -1)


def read_masks(folder: Path) -> np.ndarray:
    files = [path for path in pattern_files(folder, "flags_masks") if "forbidden" not in path.name.lower()]
    if len(files) != CLASSES:
        raise InputError(f"patterns: {folder} holds {len(files)} flag masks, not {CLASSES}")
    masks = []
    for path in files:
        pixels = read_pattern(path, (SIDE, SQUARE))
        levels = cut(pixels, SQUARE).mean(axis=1) if len(pixels) == SIDE else pixels.ravel()
        masks.append(levels > levels.max() / 2)
        if masks[-1].sum() != BRIGHT_SQUARES:
            raise InputError(f"the pattern {path} has {masks[-1].sum()} bright squares, not {BRIGHT_SQUARES}")
    if len(np.unique(masks, axis=0)) < CLASSES:
        raise InputError(f"patterns: two of the masks in {folder} are the same")
    return np.array(masks)


def commonest_masks(seen: Counter[bytes], label: str) -> np.ndarray:
    """The classes of a training set, from how often it shows each arrangement of bright squares."""
    common = [(mask, count) for mask, count in seen.most_common() if sum(mask) == BRIGHT_SQUARES][:CLASSES]
    if sum(count for _, count in common) < 0.8 * seen.total():
        raise InputError(
            f"the reference {label} is not a set of flags: "
            f"its images do not repeat {CLASSES} patterns of {BRIGHT_SQUARES} bright squares"
        )
    if len(common) < CLASSES:
        raise InputError(
            f"the reference {label} shows only {len(common)} of the {CLASSES} flag patterns; "
            "give more images, or give the patterns too"
        )
    learnt, built_in = {mask for mask, _ in common}, built_in_masks()
    if learnt == {mask.tobytes() for mask in built_in}:
        return built_in
    return np.array([np.frombuffer(mask, bool) for mask in sorted(learnt)])
