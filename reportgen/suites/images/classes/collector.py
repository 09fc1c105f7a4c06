"""Collecting the evidence of whether samples show the class that was asked for."""

from collections import defaultdict
from typing import Any

import numpy as np

from reportgen.metrics.confusion import Confusion
from reportgen.suites.images.classes.evidence import (
    IGNORES_LABELS,
    CandidateClasses,
    ClassEvidence,
    Matrix,
    RealScores,
    WorstClass,
)
from reportgen.suites.images.classes.labelled import LabelledSamples
from reportgen.suites.images.classes.real_classes import RealClasses
from reportgen.suites.images.context import Context
from reportgen.suites.images.illustrations import WORST, save_sheet, showable
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.recorder import Recorder

_WORST_CLASSES, _PICTURED_CLASSES = 5, 3
_WHOLE_MATRIX, _PARTIAL_ROWS = 20, 8


def _commonest_mistake(confusion: Confusion, number: int) -> int | None:
    row = confusion.row(number)
    row[number] = 0
    return int(row.argmax()) if row.any() else None


def _matrix(confusion: Confusion, names: list[str]) -> Matrix:
    asked, seen = np.flatnonzero(confusion.sizes).tolist(), list(range(len(names)))
    if len(names) > _WHOLE_MATRIX:
        asked = confusion.worst_first[:_PARTIAL_ROWS].tolist()
        mistakes = (_commonest_mistake(confusion, number) for number in asked)
        seen = list(dict.fromkeys([*asked, *(number for number in mistakes if number is not None)]))
    return Matrix(
        asked=[names[number] for number in asked],
        seen=[names[number] for number in seen],
        shares=[(confusion.row(number)[seen] / confusion.sizes[number]).round(4).tolist() for number in asked],
    )


def _worst_class(labelled: LabelledSamples, number: int) -> WorstClass:
    confusion, names = labelled.confusion, labelled.real.names
    mistake = _commonest_mistake(confusion, number)
    return WorstClass(
        name=names[number],
        hits=int(confusion.hits[number]),
        count=int(confusion.sizes[number]),
        real_accuracy=labelled.real.held_out.accuracies[number],
        taken_for=None if mistake is None else names[mistake],
    )


class ClassCollector:
    def __init__(self, real: RealSets, recorder: Recorder) -> None:
        self._real, self._recorder = real, recorder
        self._evidence = ClassEvidence()
        self._measured: set[str] = set()
        self._per_class = 0
        self._pairs: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, name: str, index: int, context: Context) -> None:
        """A candidate's first draw, once its metrics are recorded. `index` goes in the names of its files."""
        if self._real.reference is None:
            return
        labelled, settings = self._real.labelled(context.samples), self._real.settings
        keys = [metric.key for metric in settings.wanted_metrics() if "labels" in metric.needs]
        if keys and labelled.mismatch:
            self._evidence.unjudged[name] = labelled.mismatch
        if accuracy := labelled.accuracy:
            self._evidence.accuracies[name] = accuracy
        measured = {key for key in keys if self._recorder.mean(name, key, self._real.name) is not None}
        is_held = any((hold.candidate, hold.check) == (name, IGNORES_LABELS) for hold in self._recorder.section.holds)
        if not (measured or is_held):
            return
        self._measured |= measured
        confusion = labelled.confusion
        self._per_class = max(self._per_class, int(np.median([len(rows) for rows in labelled.groups.values()])))
        worst = confusion.worst_first[:_WORST_CLASSES].tolist()
        self._evidence.candidates[name] = CandidateClasses(
            index=index,
            count=len(confusion.asked),
            class_count=np.count_nonzero(confusion.sizes),
            chance=confusion.chance(),
            worst_by_luck=confusion.worst_by_luck(),
            worst=[_worst_class(labelled, number) for number in worst],
            matrix=_matrix(confusion, labelled.real.names),
        )
        self._add_pairs(name, confusion, labelled.real.names)
        self._show_misses(name, index, context, [labelled.misses(number) for number in worst[:_PICTURED_CLASSES]])

    def _add_pairs(self, name: str, confusion: Confusion, names: list[str]) -> None:
        (asked, seen), counts = np.unique([confusion.asked, confusion.seen], axis=1, return_counts=True)
        self._pairs["candidate"] += [name] * len(counts)
        self._pairs["class"] += [names[number] for number in asked]
        self._pairs["predicted class"] += [names[number] if number >= 0 else None for number in seen]
        self._pairs["samples"] += counts.tolist()
        self._pairs["share of the class"] += (counts / confusion.sizes[asked]).round(4).tolist()

    def _show_misses(self, name: str, index: int, context: Context, misses: list[list[int]]) -> None:
        entries, recording = context.samples.entries, context.samples.given.recording
        sheets = []
        for rows in misses:
            distinct = {entries[row].key: row for row in rows}
            sheets.append(
                [row for key, row in distinct.items() if not recording or key in recording.thumbnails][:WORST]
            )
        shown = showable(self._recorder, name, context, (row for rows in sheets for row in rows))
        for place, rows in enumerate(sheets, 1):
            save_sheet(self._recorder, f"class-{index}-{place}", [shown[row] for row in rows if row in shown])

    def _real_scores(self, real: RealClasses) -> RealScores:
        held_out = real.held_out
        found = RealScores(
            class_count=len(real.names),
            trained_on=sum(map(len, real.training.values())),
            held_out=len(held_out.asked),
            scores={
                "class_accuracy": held_out.accuracy,
                "worst_class_accuracy": held_out.accuracies[held_out.worst_first[0]],
            },
        )
        if "train_on_samples" in self._measured:
            found.scores["train_on_samples"], found.small_trained_on = real.accuracy_trained_on(self._per_class)
        if "class_fid" in self._measured and (distance := real.own_distance(self._per_class)):
            found.scores["class_fid"], found.per_class = distance
        return found

    def finish(self) -> ClassEvidence | None:
        if self._evidence.candidates:
            assert self._real.classes
            self._evidence.real = self._real_scores(self._real.classes)
            self._recorder.table("confusion", "What each class was taken for", self._pairs)
        return self._evidence if self._evidence != ClassEvidence() else None
