"""One draw's samples, sorted into the reference's classes and judged by its probe."""

from functools import cached_property
from pathlib import PurePosixPath

import numpy as np

from reportgen.core.text import listed
from reportgen.inputs.listings import Entry
from reportgen.metrics.confusion import Confusion
from reportgen.metrics.rows import ChosenRows
from reportgen.suites.images.classes.evidence import IGNORES_LABELS, Accuracy
from reportgen.suites.images.classes.real_classes import RealClasses, class_distances, flattened, rows_by_label
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.recorder import Recorder

_NAMED = 3


def _folder(entry: Entry) -> str:
    return entry.name.rpartition("/")[0].rpartition("/")[2]


class LabelledSamples:
    def __init__(self, samples: EncodedSet, reference: EncodedSet, real: RealClasses) -> None:
        self.samples, self._reference, self.real = samples, reference, real
        # Folders named 00000 and so on are read as shards, unless they are the reference's very classes.
        self._by_folder = len(real.labels) > 1 and real.labels == {_folder(entry) for entry in samples.whole}
        self._by_label = rows_by_label(samples, self.label_of)
        self.groups = {number: self._by_label[name] for name, number in real.numbers.items() if name in self._by_label}

    def label_of(self, entry: Entry) -> str | None:
        """In the reference's spelling."""
        return self.real.spelt(entry.label) if entry.label else _folder(entry) if self._by_folder else None

    @property
    def obstacle(self) -> str | None:
        """Why no class can be judged."""
        if not self._by_label:
            return "the samples have no labels"
        lacking = None if self.groups else "the reference has too few images of the samples' classes"
        return self.real.obstacle or self.mismatch or lacking

    @property
    def is_conditional(self) -> bool:
        """Unconditional models often save one label for all their samples."""
        return not self.obstacle and len(self.groups) > 1

    @property
    def mismatch(self) -> str | None:
        """Where both sides have labels, but of different things. One or two may still be equal by accident."""
        shared = self._by_label.keys() & self.real.labels
        if self.real.obstacle or 2 * len(shared) >= min(len(self._by_label), len(self.real.labels)):
            return None
        own, real = (listed(names, most=_NAMED) for names in (sorted(self._by_label), self.real.names))
        return f"its labels ({own}) are not the reference's classes ({real})"

    @cached_property
    def _verdicts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows, asked = flattened(self.groups)
        order = np.argsort(rows)
        rows, asked = rows[order], asked[order]
        return rows, asked, *self.real.probe.judge(ChosenRows(self.samples.features, rows), asked)

    @cached_property
    def confusion(self) -> Confusion:
        """An unreadable sample is a miss."""
        _, asked, seen, _ = self._verdicts
        numbers = self.real.numbers
        lost = np.array([numbers[own] for own in map(self.label_of, self.samples.unreadable) if own in numbers], int)
        return Confusion(np.append(asked, lost), np.append(seen, np.full(len(lost), -1)), len(numbers))

    @property
    def accuracy(self) -> Accuracy | None:
        if not self.is_conditional or self._may_be_runs():
            return None
        hits, count = int(self.confusion.hits.sum()), len(self.confusion.asked)
        return Accuracy(hits=hits, count=count, class_count=len(self.groups), real=self.real.held_out.accuracy)

    @property
    def absent(self) -> str | None:
        """The reference's classes that have no sample."""
        names = [self.real.names[number] for number in np.flatnonzero(self.confusion.sizes == 0)]
        share = f"{len(names):,} of the reference's {len(self.real.names):,} classes"
        return f"{share} ({listed(names, most=_NAMED)})" if names else None

    @property
    def count(self) -> int:
        return sum(map(len, self.groups.values()))

    def columns(self) -> dict[str, list[object]]:
        """For the table of samples. One that could not be judged has empty cells."""
        rows, asked, seen, probability = self._verdicts
        values = {
            "predicted class": np.array(self.real.names, object)[seen],
            "probability of its label": probability.round(4),
            "wrong class": asked != seen,
        }
        cells = np.full((len(values), len(self.samples)), None, object)
        cells[:, rows] = [column.tolist() for column in values.values()]
        return dict(zip(values, cells.tolist(), strict=True))

    def misses(self, number: int) -> list[int]:
        """The rows of a class's samples that were taken for another, the least like it first."""
        rows, asked, seen, probability = self._verdicts
        wrong = np.flatnonzero((asked == number) & (seen != number))
        return rows[wrong[np.argsort(probability[wrong], kind="stable")]].tolist()

    @cached_property
    def fid_by_name(self) -> dict[str, float]:
        if self.obstacle:
            return {}
        distances = class_distances(self._reference.features, self.real.groups, self.samples.features, self.groups)
        return {self.real.names[number]: distance for number, distance in distances.items()}

    def _may_be_runs(self) -> bool:
        """Folders named 0, 1 and 2, beside many more classes, are as likely to be seeds or processes.

        Where the samples have prompts, such folders may count those.
        """
        firsts = [self.samples.entries[rows[0]] for rows in self._by_label.values()]
        return (2 * len(firsts) <= len(self.real.names) or all(entry.prompt for entry in firsts)) and all(
            entry.label and entry.label.isdecimal() and entry.label in PurePosixPath(entry.name).parts[:-1]
            for entry in firsts
        )

    def check(self, name: str, recorder: Recorder) -> None:
        """Runs whatever the metrics are."""
        if self.mismatch and len(self._by_label) == len(self.real.labels):
            recorder.caution(
                f"The classes of {name} were not judged: {self.mismatch}. "
                "If they are the same classes, match them with class_names."
            )
        if not self.is_conditional:
            return
        if unknown := sorted(self._by_label.keys() - self.real.numbers.keys()):
            recorder.caution(
                f"Samples labelled {listed(unknown, 'or', _NAMED)} are left out of the class metrics, "
                "since the reference has too few such images, or none."
            )
        if self.absent and not self._may_be_runs():
            recorder.caution(f"{name} has no samples of {self.absent}, which its accuracy therefore leaves out.")
        readable, real = Confusion(*self._verdicts[1:3], len(self.real.names)), self.real.held_out
        if not readable.is_at_chance(real):
            return
        if self._may_be_runs():
            recorder.caution(
                f"The folders of {name} are numbered like some of the reference's classes, but do not show them. "
                "If they are seeds, shards or prompts, its class metrics mean nothing. "
                "If they are classes, it ignores them."
            )
            return
        finding = "it seems to ignore its labels"
        if readable.is_renumbered(real):
            finding = "its labels seem to be numbered otherwise than the reference's"
        recorder.checks.hold(
            name,
            IGNORES_LABELS,
            f"{finding}: {readable.accuracy:.1%} of its samples show the class that was asked for, "
            f"against {readable.chance():.1%} by chance and {real.accuracy:.1%} of real images",
        )
