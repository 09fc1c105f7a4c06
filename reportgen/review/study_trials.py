"""Drawing the trials of a study. Each rater gets one block of them, and every block is balanced."""

import secrets
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, cycle
from pathlib import PurePosixPath
from typing import NamedTuple

from reportgen.core.errors import InputError
from reportgen.inputs.listings import Entry
from reportgen.suites.images.paired.joining import Join

# Whoever could guess a seed could work out the key.
_random = secrets.SystemRandom()


class Trial(NamedTuple):
    pictures: list[tuple[int, Entry]]
    """Each with the index of its set."""
    caption: str = ""


def _shuffled(trials: list[Trial]) -> list[Trial]:
    return _random.sample(trials, len(trials))


def real_blocks(sets: Sequence[list[Entry]], trials: int, most_blocks: int) -> list[list[Trial]]:
    """Half of a block is from the last set, the real one. The others share the rest equally."""
    readable, models = [[entry for entry in entries if not entry.problem] for entries in sets], len(sets) - 1
    parts = [1] * models + [models]
    available = min(len(entries) // part for entries, part in zip(readable, parts, strict=True))
    if not (each := min(max(trials // (2 * models), 1), available)):
        raise InputError(f"the reference has too few pictures for a study of {models} candidates")
    blocks: list[list[Trial]] = [[] for _ in range(min(most_blocks, available // each))]
    for owner, (entries, part) in enumerate(zip(readable, parts, strict=True)):
        for block, entry in zip(cycle(blocks), _random.sample(entries, each * part * len(blocks))):
            block.append(Trial([(owner, entry)]))
    return [*map(_shuffled, blocks)]


_CONDITIONS: dict[str, Callable[[Entry], str | None]] = {
    "prompt": lambda entry: entry.prompt,
    "class": lambda entry: entry.label,
    "position": lambda _: "",
}


def _shared(sets: Sequence[list[Entry]], condition: Callable[[Entry], str | None], by_name: bool) -> list[list[Entry]]:
    """The groups of one picture from each set that have a condition in common, and a name or a place within it."""
    indexed: list[dict[Hashable, Entry]] = []
    for entries in sets:
        seen: Counter[str | None] = Counter()
        indexed.append({})
        for entry in entries:
            seen[given := condition(entry)] += 1
            if given is not None and not entry.problem:
                name = PurePosixPath(entry.name)
                indexed[-1][given, (name.parent, name.stem) if by_name else seen[given]] = entry
    return [[own[mark] for own in indexed] for mark in indexed[0] if all(mark in own for own in indexed)]


def matched(sets: Sequence[list[Entry]]) -> tuple[str, list[list[Entry]]]:
    """What the sets' pictures can be matched by, and the matches. An equal name or place often means an equal seed."""
    for kind, condition in _CONDITIONS.items():
        named, placed = (_shared(sets, condition, by_name) for by_name in (True, False))
        # Places shift where a file is missing, so names come first wherever the sets mostly share them.
        if 2 * len(named) > len(placed):
            return kind.replace("position", "name or position"), named
        if placed:
            return kind, placed
        if kind == "prompt" and all(any(entry.prompt for entry in entries) for entries in sets):
            raise InputError("the candidates have no prompt in common; choose those that do with --candidate")
    raise InputError("the candidates have no readable pictures at the same position")


def rebuilding(reference: list[Entry], sets: Sequence[list[Entry]]) -> tuple[str, list[list[Entry]]]:
    """The same for reconstructions, which are joined as the report joined them."""
    joins = [Join.of(reference, entries) for entries in sets]
    common = [at for at in range(len(reference)) if all(join.is_usable[at] for join in joins)]
    if not common:
        raise InputError("the candidates rebuild no picture in common; choose those that do with --candidate")
    return "original", [[own[join.partner[at]] for own, join in zip(sets, joins, strict=True)] for at in common]


def pair_blocks(kind: str, matches: list[list[Entry]], trials: int, most_blocks: int) -> list[list[Trial]]:
    """Every two sets meet equally often, and no picture is shown twice."""
    pairs = [*combinations(range(len(matches[0])), 2)]
    if len(matches) < len(pairs):
        raise InputError(
            f"{len(matches)} matching pictures are too few for {len(pairs)} pairs of candidates; "
            "choose fewer with --candidate"
        )
    size = min(trials, len(matches))
    count = min(max(most_blocks, -(-len(pairs) // size)), len(matches) // size)
    drawn = []
    for match, pair in zip(_random.sample(matches, size * count), cycle(_random.sample(pairs, len(pairs)))):
        caption = {"prompt": match[0].prompt, "class": f"Class: {match[0].label}"}.get(kind)
        drawn.append(Trial([(owner, match[owner]) for owner in _random.sample(pair, 2)], caption or ""))
    return [_shuffled(drawn[start : start + size]) for start in range(0, len(drawn), size)]
