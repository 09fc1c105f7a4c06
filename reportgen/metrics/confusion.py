"""What follows from the class that each sample was asked to show, and the one that a classifier sees in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.core.intervals import wilson_interval

LEAST_FOR_WORST = 10
_SIGNIFICANCE = 0.001
_ABOUT_CHANCE = 1.1
_FAR_BELOW_REAL = 1 / 3


@dataclass(frozen=True)
class Confusion:
    """Classes are numbered from 0. A sample in which nothing was seen has -1, and is a miss."""

    asked: np.ndarray
    seen: np.ndarray
    class_count: int

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.asked, minlength=self.class_count)

    @cached_property
    def hits(self) -> np.ndarray:
        return np.bincount(self.asked[self.asked == self.seen], minlength=self.class_count)

    @property
    def accuracies(self) -> np.ndarray:
        """0 for a class without samples."""
        return self.hits / np.maximum(self.sizes, 1)

    @property
    def accuracy(self) -> float:
        return float(self.hits.sum() / len(self.asked))

    def row(self, asked: int) -> np.ndarray:
        """How many samples of one class were seen as each."""
        return np.bincount(self.seen[(self.asked == asked) & (self.seen >= 0)], minlength=self.class_count)

    def chance(self, mix: np.ndarray | None = None) -> float:
        """The accuracy if the labels were dealt at random, as in Cohen's kappa. `mix` gives other class sizes."""
        sizes = self.sizes if mix is None else mix
        shares = sizes / sizes.sum()
        weights = shares[self.asked] / self.sizes[self.asked]
        return float(weights @ np.where(self.seen >= 0, shares[self.seen], 0))

    @cached_property
    def worst_first(self) -> np.ndarray:
        """The classes by accuracy. One with a few samples is left out, unless that is usual or it is clearly bad."""
        from scipy.special import bdtr

        least = min(LEAST_FOR_WORST, np.median(self.sizes[self.sizes > 0]))
        is_beyond_luck = bdtr(self.hits, self.sizes, self.accuracy) < _SIGNIFICANCE / np.count_nonzero(self.sizes)
        classes = np.flatnonzero((self.sizes >= least) | is_beyond_luck)
        return classes[np.lexsort((-self.sizes[classes], self.accuracies[classes]))]

    def worst_interval(self) -> tuple[float, float]:
        """95% for the least true accuracy. Any class may have been unlucky, so the upper bounds are Bonferroni's."""
        from scipy.special import betaincinv

        hits, sizes = self.hits[self.worst_first], self.sizes[self.worst_first]
        # Clopper and Pearson's, since Wilson's are too narrow so far out in the tail.
        highs = np.where(hits < sizes, betaincinv(hits + 1, np.maximum(sizes - hits, 1), 1 - 0.025 / len(hits)), 1)
        return min(wilson_interval(*own)[0] for own in zip(hits, sizes, strict=True)), float(highs.min())

    def worst_by_luck(self) -> float:
        """The median of the least accuracy, if every class were as accurate as the whole set."""
        from scipy.special import bdtrc

        sizes, repeats = np.unique(self.sizes[self.worst_first], return_counts=True)
        shares = np.linspace(0, 1, 1001)
        all_above = np.prod(bdtrc(np.floor(shares[:, None] * sizes + 1e-9), sizes, self.accuracy) ** repeats, axis=1)
        return float(shares[np.argmax(all_above <= 0.5)])

    def is_renumbered(self, real: "Confusion") -> bool:
        """Whether it follows its labels to other classes. Half the samples tell which, and the others test that."""
        (asked, seen), counts = np.unique([self.asked[::2], self.seen[::2]], axis=1, return_counts=True)
        commonest = {asked[pair]: seen[pair] for pair in np.argsort(counts, kind="stable") if seen[pair] >= 0}
        rest = Confusion(
            np.array([commonest.get(own, own) for own in self.asked[1::2]]), self.seen[1::2], self.class_count
        )
        return rest.accuracy - rest.chance() > (real.accuracy - real.chance()) / 2

    def is_at_chance(self, real: "Confusion") -> bool:
        """Whether it is no better than chance, where real images in the same mix of classes would be far better.

        A weak classifier, few samples on either side, or a single class leave that unproven.
        """
        from scipy.special import bdtrc

        hits, n, chance = int(self.hits.sum()), len(self.asked), self.chance()
        if hits and bdtrc(hits - 1, n, min(_ABOUT_CHANCE * chance, 1)) < _SIGNIFICANCE:
            return False
        shares = self.sizes / n
        effective_n = 1 / np.sum(np.square(shares) / np.maximum(real.sizes, 1))
        real_accuracy = min(float(shares @ real.accuracies), 1)
        real_lead = wilson_interval(real_accuracy * effective_n, effective_n, 0.99)[0] - real.chance(self.sizes)
        return bool(real_lead > 0 and wilson_interval(hits, n)[1] - chance < _FAR_BELOW_REAL * real_lead)
