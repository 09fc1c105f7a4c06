"""Which sample rebuilds which reference picture: by name, or by position where a side has no names."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from reportgen.inputs.choosing import spread
from reportgen.inputs.listings import Entry
from reportgen.inputs.outlines import normalised, stacked
from reportgen.inputs.pictures import SUFFIXES

BY_NAME, BY_POSITION = "by name", "by position"
_EXTENSION = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})(?=$|[.#])", re.IGNORECASE)
_WORD = re.compile(r"x\d+|\d+|(?:(?!x\d)[^\W\d_])+")
"""A scale such as the x4 of `0801x4`, a number, or letters."""
_PROBES, _JUDGED = 200, 1000
LEAST_JUDGED, _CLEAR_ALIGNMENT = 8, 0.9

Partners = dict[int, int]
"""From a reference picture's position to its sample's."""
Words = tuple[str, ...]


class Match(NamedTuple):
    partners: Partners
    rule: str
    """Completes "paired ..."."""


def match(reference: Sequence[Entry], samples: Sequence[Entry]) -> Match:
    if _has_names(reference) and _has_names(samples):
        named = Match(_by_name(*([entry.name for entry in side] for side in (reference, samples))), BY_NAME)
        return _by_count(reference, samples, named) or named
    if _has_names(reference) or _has_names(samples):
        return _files_with_array(reference, samples)
    return Match({position: position for position in range(min(len(reference), len(samples)))}, BY_POSITION)


def alignment(pairs: Iterable[tuple[Entry, Entry]]) -> float:
    """How often a sample looks more like its own reference picture than like another: a half if they are unrelated."""
    readable = spread([pair for pair in pairs if not (pair[0].problem or pair[1].problem)], _JUDGED)
    if len(readable) < 2:
        return 0.5
    real, made = map(_outlines, zip(*readable, strict=True))
    return _nearer(made, real, np.roll(real, len(real) // 2, axis=0))


def _outlines(entries: Sequence[Entry]) -> np.ndarray:
    return normalised(stacked([entry.outline for entry in entries]))


def _nearer(made: np.ndarray, own: np.ndarray, other: np.ndarray) -> float:
    """The share of rows that are more like their `own` than the `other`."""
    return float(np.mean(np.sign(np.vecdot(made, own) - np.vecdot(made, other))) + 1) / 2


def _has_names(entries: Sequence[Entry]) -> bool:
    """An array's pictures are only numbered, and a table may give all its rows one name."""
    return 2 * len({entry.name for entry in entries if not re.fullmatch(r"#\d+", entry.name)}) > len(entries)


def _stem(name: str) -> str:
    return _EXTENSION.sub("", normalize("NFC", name))


def _words(name: str) -> Words:
    """Whatever the letter case, separators and leading zeros."""
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(_stem(name).casefold()))


def _unique(keys: Sequence[Hashable]) -> dict[Hashable, int]:
    """The position of each key that occurs once. Of two pictures with one key, neither can be chosen."""
    counts = Counter(keys)
    return {key: position for position, key in enumerate(keys) if counts[key] == 1 and key != ()}


def _joined(first: dict[Hashable, int], second: dict[Hashable, int]) -> Partners:
    return {position: second[key] for key, position in first.items() if key in second}


def _usual_beginnings(names: Sequence[Words]) -> list[Words]:
    """Each beginning that most of the names have, from none to the longest."""
    found: list[Words] = [()]
    while counts := Counter(name[: len(found)] for name in names if len(name) > len(found)):
        beginning, count = counts.most_common(1)[0]
        if 2 * count <= len(names):
            break
        found.append(beginning)
    return found


class _Trim(NamedTuple):
    """One way to read a side's names: without the words that most of them begin and end with."""

    names: Sequence[Words]
    beginning: Words
    ending: Words

    def __call__(self, name: Words) -> Words:
        start = len(self.beginning) * (name[: len(self.beginning)] == self.beginning)
        end = len(name) - len(self.ending)
        return name[start:end] if name[end:] == self.ending else name[start:]

    def keys(self) -> dict[Hashable, int]:
        return _unique([self(name) for name in self.names])


def _trims(names: Sequence[str]) -> list[_Trim]:
    """The most literal first. Folders count before they are ignored."""
    trims = []
    for form in dict.fromkeys((tuple(names), tuple(name.rpartition("/")[2] for name in names))):
        words = [_words(name) for name in form]
        endings = [ending[::-1] for ending in _usual_beginnings([name[::-1] for name in words])]
        trims += [_Trim(words, *ends) for ends in product(_usual_beginnings(words), endings)]
    return trims


def _readings(reference: Sequence[str], samples: Sequence[str]) -> Iterator[Partners]:
    yield _joined(_unique(reference), _unique(samples))
    yield _joined(*(_unique([_stem(name) for name in side]) for side in (reference, samples)))
    of_samples = _trims(samples)
    for keys in (trim.keys() for trim in _trims(reference)):
        for trim in of_samples:
            if any(trim(name) in keys for name in spread(trim.names, _PROBES)):
                yield _joined(keys, trim.keys())
    # What follows a whole name may vary, as a score or a seed does. A few such pairs would be chance.
    whole = _unique([_words(name.rpartition("/")[2]) for name in reference])
    words = (_words(name.rpartition("/")[2]) for name in samples)
    starts = [next((own[:end] for end in range(len(own), 0, -1) if own[:end] in whole), ()) for own in words]
    if 2 * len(partners := _joined(whole, _unique(starts))) > len(samples):
        yield partners


def _by_name(reference: Sequence[str], samples: Sequence[str]) -> Partners:
    """One reading serves the whole set. A looser one is taken only if it keeps every pair of the stricter ones."""
    best: Partners = {}
    for partners in _readings(reference, samples):
        best = partners if partners.items() > best.items() else best
        if len(best) == min(len(reference), len(samples)):
            break
    return best


def _numbers(names: Sequence[str]) -> dict[int, int]:
    """By position, the number that alone tells the names apart. Empty where there is none."""
    words = [_words(name) for name in names]
    readings = (
        {position: int(word) for position, name in enumerate(words) for word in trim(name) if word.isdecimal()}
        for trim in _trims(names)
        if all(len(trim(name)) == 1 for name in trim.names)
    )
    own = next(readings, {})
    return own if len(set(own.values())) == len(names) else {}


def _places(names: Sequence[str], count: int) -> Iterator[Match]:
    """The ways in which files may stand for the positions of an array: from each file to its position."""
    if own := _numbers(names):
        for first in (0, 1):
            inside = {position: number - first for position, number in own.items() if 0 <= number - first < count}
            yield Match(inside, f"by the numbers in the file names, from {first}")
    if len(names) == count:
        padded = [[word.zfill(20) if word.isdecimal() else word for word in _words(name)] for name in names]
        for keys, order in ((names, "alphabetical"), (padded, "numerical")):
            ranked = sorted(range(count), key=keys.__getitem__)
            yield Match({position: at for at, position in enumerate(ranked)}, f"by position, files in {order} order")


def _files_with_array(reference: Sequence[Entry], samples: Sequence[Entry]) -> Match:
    """Names do not tell whether `10.png` came before `2.png`, so the pictures' outlines decide."""
    is_reference_named = _has_names(reference)
    files, array = (reference, samples) if is_reference_named else (samples, reference)
    ways = [
        way if is_reference_named else way._replace(partners={at: own for own, at in way.partners.items()})
        for way in _places([entry.name for entry in files], len(array))
    ]
    return max(
        ways, key=lambda way: (len(way.partners), _likeness(reference, samples, way)), default=Match({}, BY_POSITION)
    )


def _likeness(reference: Sequence[Entry], samples: Sequence[Entry], way: Match) -> float:
    return alignment((reference[at], samples[own]) for at, own in sorted(way.partners.items()))


def _by_count(reference: Sequence[Entry], samples: Sequence[Entry], named: Match) -> Match | None:
    """Scripts save `0.png`, `1.png` and so on, whatever the reference's names, and some then fit another picture's.

    Such files count as an array only where the names leave samples over, and the pictures show which is right.
    """
    if len(named.partners) == len(samples) or len(samples) < LEAST_JUDGED:
        return None
    numbers = _numbers([entry.name for entry in samples])
    if not numbers or (min(numbers.values()), max(numbers.values())) not in ((0, len(samples) - 1), (1, len(samples))):
        return None
    order = sorted(numbers, key=numbers.__getitem__)
    partners, rule = _files_with_array(reference, [samples[own] for own in order])
    way = Match({at: order[own] for at, own in partners.items()}, f"as an array, since its files only count up: {rule}")
    is_better = len(partners) > max(len(named.partners), LEAST_JUDGED - 1)
    if not is_better or _likeness(reference, samples, way) < _CLEAR_ALIGNMENT:
        return None
    # Neighbouring frames of a film look alike, so the two ways meet head to head.
    namesakes = {own: at for at, own in named.partners.items()}
    disputed = [
        (samples[own], reference[at], reference[namesakes[own]])
        for at, own in sorted(way.partners.items())
        if namesakes.get(own, at) != at
    ]
    trials = spread([trial for trial in disputed if not any(entry.problem for entry in trial)], _JUDGED)
    return way if not trials or _nearer(*map(_outlines, zip(*trials, strict=True))) >= _CLEAR_ALIGNMENT else None
