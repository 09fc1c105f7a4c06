"""The reference's classes: a probe that is trained on one part of each, and its verdicts on the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import numpy as np

from reportgen.core.hashing import array_digest
from reportgen.inputs.listings import Entry
from reportgen.metrics import Gaussian, frechet_distance
from reportgen.metrics.confusion import Confusion
from reportgen.metrics.probe import Probe
from reportgen.metrics.rows import ChosenRows, Rows
from reportgen.suites.images.sets import EncodedSet

LEAST_PER_CLASS, MOST_CLASSES = 3, 5000
_MOST_ROWS, _MOST_VALUES = 20_000, 1 << 26
_CALIBRATION_ROWS = 2000

Groups = Mapping[int, np.ndarray]
"""Rows of a set, by the number of their class."""


def rows_by_label(
    encoded: EncodedSet, label_of: Callable[[Entry], str | None] = lambda entry: entry.label, *, distinct: bool = False
) -> dict[str, np.ndarray]:
    """In the set's seeded order. Equal pictures stand together, since their own order follows the files'."""
    places: dict[str, int] = {}
    groups: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, entry in enumerate(encoded.entries):
        place = places.setdefault(entry.key, row)
        if label := label_of(entry):
            groups[label][place].append(row)
    return {
        label: np.array([row for place in sorted(own) for row in own[place][: 1 if distinct else None]])
        for label, own in groups.items()
    }


def flattened(groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """The rows, and the class of each."""
    return np.concatenate(list(groups.values())), np.repeat(list(groups), [len(rows) for rows in groups.values()])


def class_distances(first: Rows, first_groups: Groups, second: Rows, second_groups: Groups) -> dict[int, float]:
    """The Fréchet distance within each class that has two rows on both sides."""
    return {
        number: frechet_distance(
            Gaussian.fit(ChosenRows(first, first_groups[number])), Gaussian.fit(ChosenRows(second, rows))
        )
        for number, rows in second_groups.items()
        if min(len(rows), len(first_groups[number])) >= 2
    }


def _natural(labels: Iterable[str]) -> list[str]:
    return sorted(labels, key=lambda label: (not label.isdecimal(), len(label) * label.isdecimal(), label))


def _loosely(label: str) -> str:
    """`Sea_Lion` as `sea lion`, and `003` or `class_3` as `3`."""
    return re.sub(r"^(?:class|label)? ?0*(?=\d+$)", "", re.sub(r"(?<=\w)[-_]", " ", label.casefold()))


class RealClasses:
    def __init__(self, reference: EncodedSet) -> None:
        self._reference = reference
        # A repeated picture would be both trained on and held out.
        distinct = rows_by_label(reference, distinct=True)
        self.labels = set(distinct)
        self.names = _natural(label for label, rows in distinct.items() if len(rows) >= LEAST_PER_CLASS)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self._distinct = {number: distinct[name] for name, number in self.numbers.items()}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        counts = Counter(map(_loosely, self.labels))
        return {_loosely(label): label for label in self.labels if counts[_loosely(label)] == 1}

    def spelt(self, label: str) -> str:
        """As the reference spells it, where only one of its classes fits."""
        return label if label in self.labels else self._spellings.get(_loosely(label), label)

    @property
    def obstacle(self) -> str | None:
        if not self.labels:
            return "the reference has no labels"
        if len(self.names) > MOST_CLASSES:
            return f"the reference has more than the limit of {MOST_CLASSES:,} classes"
        if len(self.names) < 2:
            return f"the reference needs two classes of at least {LEAST_PER_CLASS} different images"
        return None

    @cached_property
    def groups(self) -> Groups:
        """Every row, repeated pictures too."""
        rows = rows_by_label(self._reference)
        return {number: rows[name] for name, number in self.numbers.items()}

    @cached_property
    def quota(self) -> int:
        """The most rows of a class that a probe is trained or tested on."""
        return max(2, min(_MOST_ROWS, _MOST_VALUES // self._reference.features.shape[1]) // len(self.names))

    @cached_property
    def training(self) -> Groups:
        return {own: rows[: min(2 * len(rows) // 3, self.quota)] for own, rows in self._distinct.items()}

    @cached_property
    def _held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """In the seeded order, so that the first are a random subset."""
        rest = {own: rows[len(self.training[own]) :][: self.quota] for own, rows in self._distinct.items()}
        rows, targets = flattened(rest)
        order = np.argsort(rows)
        return rows[order], targets[order]

    @cached_property
    def _key(self) -> str:
        """The same file gives other classes under other `class_names`."""
        return array_digest(np.stack(flattened(self._distinct)))

    def fit(self, features: Rows, groups: Groups) -> Probe:
        rows, targets = flattened({own: rows[: self.quota] for own, rows in groups.items()})
        return Probe.fit(features[rows], targets)

    def test(self, probe: Probe) -> Confusion:
        """On the held-out real images."""
        rows, targets = self._held_out
        return Confusion(targets, probe.judge(ChosenRows(self._reference.features, rows), targets)[0], len(self.names))

    @cached_property
    def probe(self) -> Probe:
        def compute() -> dict[str, np.ndarray]:
            features, (rows, targets) = self._reference.features, (own[:_CALIBRATION_ROWS] for own in self._held_out)
            return vars(self.fit(features, self.training).calibrated(features[rows], targets))

        return Probe(**self._reference.kept(["probe", self._key], compute))

    @cached_property
    def held_out(self) -> Confusion:
        seen = self._reference.kept(["held out", self._key], lambda: {"seen": self.test(self.probe).seen})["seen"]
        return Confusion(self._held_out[1], seen, len(self.names))

    def accuracy_trained_on(self, per_class: int) -> tuple[float, int]:
        """Of a probe that has at most so many real images of each class, and how many it had in all."""
        groups = {own: rows[:per_class] for own, rows in self.training.items()}
        count = sum(map(len, groups.values()))
        if count == sum(map(len, self.training.values())):
            return self.held_out.accuracy, count

        def compute() -> dict[str, np.ndarray]:
            return {"accuracy": np.array(self.test(self.fit(self._reference.features, groups)).accuracy)}

        return float(self._reference.kept(["small probe", self._key, per_class], compute)["accuracy"]), count

    def own_distance(self, per_class: int) -> tuple[float, int] | None:
        """The class FID of up to so many images of each class against its others, and the usual number taken."""
        sizes = {own: min(per_class, len(rows) // 2) for own, rows in self._distinct.items()}

        def compute() -> dict[str, np.ndarray]:
            taken = {own: rows[: sizes[own]] for own, rows in self._distinct.items()}
            rest = {own: rows[sizes[own] :] for own, rows in self._distinct.items()}
            features = self._reference.features
            return {"fid": np.array(list(class_distances(features, rest, features, taken).values()))}

        distances = self._reference.kept(["class fid", self._key, per_class], compute)["fid"]
        return (float(distances.mean()), int(np.median(list(sizes.values())))) if len(distances) else None
