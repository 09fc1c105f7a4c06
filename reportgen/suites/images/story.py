"""Everything on an images page beyond the numbers, gathered one candidate at a time."""

import functools
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.inputs.descriptions import draw_role
from reportgen.metrics.pairs import Pairing
from reportgen.suites.images import exhibits
from reportgen.suites.images.explanation import LEAST_REFERENCE, Baseline, class_rows, coverage_by_group, regions_of
from reportgen.suites.images.fairness import Profile, unfair_comparisons
from reportgen.suites.images.memorization import CopySearch, Suspects
from reportgen.suites.images.overlap import Overlap
from reportgen.suites.images.scoring import Scorer
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.images.settings import Settings

_GROUPS_SHOWN = 12
_REGION_PICTURES = 4


class Story:
    def __init__(
        self,
        settings: Settings,
        scorer: Scorer,
        training: EncodedSet | None,
        holdout: EncodedSet | None,
        search: CopySearch | None,
        overlaps: Sequence[Overlap],
        largest_candidate: int,
    ) -> None:
        self._scorer, self._recorder, self._training, self._real = scorer, scorer.recorder, training, scorer.reference
        self._explains = (
            (not settings.metrics or settings.metrics == ["all"]) if settings.explain is None else settings.explain
        )
        self._explains &= self._real is not None and min(len(self._real), settings.neighbour_samples) >= LEAST_REFERENCE
        self._baseline: Baseline | None = None
        self._profiles: dict[str, Profile] = {}
        self._class_rows: list[dict[str, Any]] = []
        self._region_coverage: dict[str, list[float]] = {}
        self._overlaps, self._largest_candidate = overlaps, largest_candidate
        self._candidates: dict[str, dict[str, Any]] = {}
        for role, encoded in (("Reference", self._real), ("Training set", training), ("Holdout set", holdout)):
            if encoded is not None:
                self._describe(role, encoded)
        self._recorder.details |= {
            "encoder": scorer.name,
            "candidates": self._candidates,
            "baseline": None,
            "classes": None,
            "regions": None,
            "has_pictures": False,
        }
        self._recorder.details["copies"] = search and {
            "expected_rate": search.expected_rate,
            "training_n": len(training or ()),
        }

    def _describe(self, owner: str, encoded: EncodedSet) -> Profile:
        self._recorder.was_read(owner, encoded.given.label, encoded.description)
        for entry in encoded.whole:
            if entry.problem:
                self._recorder.problem(encoded.given.label, entry.name, entry.problem)
        return Profile.of(encoded)

    @functools.cached_property
    def _regions(self) -> tuple[np.ndarray, np.ndarray]:
        return regions_of(self._scorer.real_cloud.points[:], self._recorder.seed)

    def add(self, name: str, number: int, made: EncodedSet, pairing: Pairing | None, suspects: Suspects | None) -> None:
        """Take in one draw. Pictures and explanations use each candidate's first."""
        suffix = f", draw {number + 1}" if number else ""
        profile = self._describe(draw_role(name, number), made)
        index = self._candidates[name]["index"] if number else len(self._candidates) + 1
        if made.entries:
            table = f"samples-{index}-{number + 1}" if number else f"samples-{index}"
            exhibits.save_sample_table(
                self._recorder, table, f"Every sample of {name}{suffix}", made, pairing, suspects
            )
        if number:
            return
        self._profiles[name] = profile
        self._recorder.details["has_pictures"] |= bool(made.given.images and made.entries)
        shown = exhibits.show_candidate(self._recorder, index, made, pairing, suspects, self._training, self._overlaps)
        self._candidates[name] = {"index": index, "curve": None, "like_for_like": None, **shown}
        if not self._explains or self._real is None or len(made) < LEAST_REFERENCE // 2:
            return
        self._baseline = self._baseline or Baseline(self._scorer, self._real, self._largest_candidate)
        self._candidates[name] |= {"curve": self._baseline.curve(made), "like_for_like": self._baseline.row(made)}
        if pairing:
            self._region_coverage[name] = coverage_by_group(self._regions[0], pairing).tolist()
            if (labels := self._real.labels(len(pairing.cross.covered))) is not None:
                self._class_rows += [
                    {"candidate": name, **row} for row in class_rows(self._real, labels, made, pairing)
                ]

    def finish(self) -> None:
        recorder, real = self._recorder, self._real
        if real is None:
            return
        for caution in unfair_comparisons(Profile.of(real), self._profiles):
            recorder.caution(caution)
        wanted = real.entries[: exhibits.DRAWN]
        if self._baseline:
            sizes = {"n": self._baseline.size, "target_n": self._baseline.target_size}
            recorder.details["baseline"] = sizes | {
                "curve": self._baseline.curve(real),
                **self._baseline.controls(self._training),
            }
        if self._class_rows:
            self._save_classes()
        typical = self._save_regions() if self._region_coverage else {}
        if recorder.show_sources:
            pictures = exhibits.small_copies(
                real, [*wanted, *(real.entries[row] for rows in typical.values() for row in rows)]
            )
            sheets = {"reference": wanted} | {
                f"region-{n}": [real.entries[row] for row in rows] for n, rows in typical.items()
            }
            for name, entries in sheets.items() if pictures else ():
                exhibits.save_sheet(recorder, name, [pictures[entry.position] for entry in entries], from_sources=True)

    def _save_classes(self) -> None:
        rows = self._class_rows
        self._recorder.table("classes", "Figures for each class", {key: [row[key] for row in rows] for key in rows[0]})
        coverage: dict[str, dict[str, float]] = {}
        for row in rows:
            coverage.setdefault(row["class"], {})[row["candidate"]] = float(row["coverage"])
        worst_first = sorted(coverage, key=lambda label: sum(coverage[label].values()))
        shown = [{"name": label, "coverage": coverage[label]} for label in worst_first[:_GROUPS_SHOWN]]
        self._recorder.details["classes"] = {"count": len(coverage), "shown": shown}

    def _save_regions(self) -> dict[int, list[int]]:
        """Record the regions, least covered first, and return the rows of each one's most typical images."""
        assert self._real is not None
        members, centres = self._regions
        labels = self._real.labels(len(members))
        regions, typical = [], {}
        present = np.unique(members)
        for number, place in enumerate(
            np.argsort(np.sum(list(self._region_coverage.values()), axis=0), kind="stable"), 1
        ):
            rows = np.flatnonzero(members == present[place])
            nearby = rows[:2000]
            distances = np.square(self._real.features[nearby] - centres[present[place]]).sum(axis=1)
            typical[number] = nearby[np.argsort(distances, kind="stable")[:_REGION_PICTURES]].tolist()
            regions.append(
                {
                    "number": number,
                    "size": len(rows),
                    "typical": self._real.entries[typical[number][0]].name,
                    "mostly": None if labels is None else statistics.mode(labels[rows].tolist()),
                    "coverage": {name: shares[place] for name, shares in self._region_coverage.items()},
                }
            )
        self._recorder.details["regions"] = regions
        return typical
