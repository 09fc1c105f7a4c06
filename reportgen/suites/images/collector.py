"""Collecting the evidence of an images page, one draw at a time."""

import functools
import statistics
from collections.abc import Iterable
from typing import Any

import numpy as np

from reportgen.inputs.descriptions import draw_role
from reportgen.metrics.pairs import Pairing
from reportgen.suites.explorer_draws import flagged_part
from reportgen.suites.images import illustrations
from reportgen.suites.images.baseline import LEAST_REFERENCE, SplitReference, class_rows, coverage_by_group, regions_of
from reportgen.suites.images.classes.collector import ClassCollector
from reportgen.suites.images.confounds import Profile, unfair_comparisons
from reportgen.suites.images.context import Columns, Context
from reportgen.suites.images.evidence import ClassCoverage, Classes, Copies, Evidence, Region
from reportgen.suites.images.exploring import samples_of
from reportgen.suites.images.paired.collector import PairCollector
from reportgen.suites.images.prompts.collector import PromptCollector
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.images.votes.collector import VoteCollector
from reportgen.suites.recorder import Recorder

_CLASSES_SHOWN = 12
_REGION_PICTURES = 4
_ROLES = {"reference": "Reference", "training": "Training set", "holdout": "Holdout set"}


class Collector:
    def __init__(self, real: RealSets, recorder: Recorder, largest_candidate: int) -> None:
        self._real, self._recorder, self._largest_candidate = real, recorder, largest_candidate
        compared = min(len(real.reference or ()), real.settings.neighbour_samples)
        self._explains = real.settings.explains and compared >= LEAST_REFERENCE
        self._profiles: dict[str, Profile] = {}
        self._class_rows: list[dict[str, Any]] = []
        self._region_coverage: dict[str, list[float]] = {}
        self._evidence = Evidence(encoder=real.name)
        self._prompts = PromptCollector(real, recorder)
        self._topics: dict[str, ClassCollector | PromptCollector | PairCollector | VoteCollector] = {
            "conditioning": ClassCollector(real, recorder),
            "prompts": self._prompts,
            "paired": PairCollector(real, recorder),
            "votes": VoteCollector(real, recorder),
        }
        if search := real.search:
            self._evidence.copies = Copies(expected_rate=search.expected_rate, training_n=len(search.training))
        for role, encoded in real.by_role.items():
            self._describe(_ROLES[role], encoded)

    def _describe(self, role: str, encoded: EncodedSet) -> None:
        self._recorder.was_read(role, encoded.given.label, encoded.description)
        for entry in encoded.whole:
            if entry.problem:
                self._recorder.problem(encoded.given.label, entry.name, entry.problem)

    @property
    def _reference(self) -> EncodedSet:
        assert self._real.reference
        return self._real.reference

    @functools.cached_property
    def _split(self) -> SplitReference:
        return SplitReference(self._real, self._largest_candidate)

    @functools.cached_property
    def _regions(self) -> tuple[np.ndarray, np.ndarray]:
        return regions_of(self._reference.features[: self._real.settings.neighbour_samples], self._real.seed)

    def add(self, name: str, draws: Iterable[tuple[int, Context, Columns]]) -> None:
        """A candidate's draws by their numbers, as they are scored. A later one may hold it, and so hide the first."""
        index, first, later = len(self._evidence.candidates) + 1, None, []
        for number, context, columns in draws:
            self._describe(draw_role(name, number), context.samples)
            if context.samples.entries:
                table, suffix = (f"{index}-{number + 1}", f", draw {number + 1}") if number else (str(index), "")
                title = f"Every sample of {name}{suffix}"
                illustrations.save_sample_table(self._recorder, f"samples-{table}", title, context, columns)
            self._prompts.add_draw(name, context)
            if first is None:
                first = context, columns
            elif self._recorder.is_kept:
                later.append(flagged_part(samples_of(self._recorder, name, context, columns), number + 1))
        assert first
        if self._recorder.is_kept:
            self._recorder.samples(name, samples_of(self._recorder, name, *first), later)
        self._explain(name, index, first[0])

    def _explain(self, name: str, index: int, context: Context) -> None:
        """Pictures and explanations use each candidate's first draw."""
        samples, candidates = context.samples, self._evidence.candidates
        if name not in self._recorder.section.dropped:
            self._profiles[name] = Profile.of(samples)
        self._evidence.has_pictures |= bool(samples.given.images and samples.entries)
        candidates[name] = illustrations.show_candidate(self._recorder, name, index, context)
        for topic in self._topics.values():
            topic.add(name, index, context)
        if self._explains and len(samples) >= LEAST_REFERENCE // 2:
            candidates[name].curve = self._split.curve(samples)
            if context.pairings:
                self._add_coverage(name, samples, context.pairing())

    def _add_coverage(self, name: str, samples: EncodedSet, pairing: Pairing) -> None:
        self._region_coverage[name] = coverage_by_group(self._regions[0], pairing).tolist()
        if (labels := self._reference.labels(len(pairing.cross.covered))) is not None:
            self._class_rows += [{"candidate": name, **row} for row in class_rows(self._real, labels, samples, pairing)]

    def finish(self) -> Evidence:
        for field, topic in self._topics.items():
            setattr(self._evidence, field, topic.finish())
        if self._real.reference is None:
            return self._evidence
        for caution in unfair_comparisons(Profile.of(self._reference), self._profiles):
            self._recorder.caution(caution)
        if any(own.curve for own in self._evidence.candidates.values()):
            self._evidence.baseline = self._split.baseline()
        if self._class_rows:
            self._save_classes()
        typical = self._save_regions() if self._region_coverage else {}
        if self._recorder.show_sources:
            drawn = list(range(min(illustrations.DRAWN, len(self._reference))))
            sheets = {"reference": drawn} | {f"region-{number}": rows for number, rows in typical.items()}
            illustrations.show_reference(self._recorder, self._reference, sheets)
        return self._evidence

    def _save_classes(self) -> None:
        rows = self._class_rows
        self._recorder.table("classes", "Figures for each class", {key: [row[key] for row in rows] for key in rows[0]})
        coverage: dict[str, dict[str, float]] = {}
        for row in rows:
            coverage.setdefault(row["class"], {})[row["candidate"]] = float(row["coverage"])
        worst_first = sorted(coverage, key=lambda label: sum(coverage[label].values()))
        shown = [ClassCoverage(name=label, coverage=coverage[label]) for label in worst_first[:_CLASSES_SHOWN]]
        self._evidence.classes = Classes(count=len(coverage), shown=shown)

    def _save_regions(self) -> dict[int, list[int]]:
        """Record the regions, least covered first, and return the rows of each one's most typical images."""
        reference, (members, centres) = self._reference, self._regions
        labels, present = reference.labels(len(members)), np.unique(members)
        least_covered_first = np.argsort(np.sum(list(self._region_coverage.values()), axis=0), kind="stable")
        self._evidence.regions, typical = [], {}
        for number, place in enumerate(least_covered_first, 1):
            rows = np.flatnonzero(members == present[place])
            nearby = rows[:2000]
            distances = np.square(reference.features[nearby] - centres[present[place]]).sum(axis=1)
            typical[number] = nearby[np.argsort(distances, kind="stable")[:_REGION_PICTURES]].tolist()
            self._evidence.regions.append(
                Region(
                    number=number,
                    size=len(rows),
                    typical=reference.entries[typical[number][0]].name,
                    mostly=None if labels is None else statistics.mode(labels[rows].tolist()),
                    coverage={name: shares[place] for name, shares in self._region_coverage.items()},
                )
            )
        return typical
