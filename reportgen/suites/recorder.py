"""The recorder: what a suite's `measure(settings, recorder)` reads its options from and writes its evidence to."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from reportgen.core.blocks import pooled_blocks
from reportgen.core.errors import without_folders
from reportgen.core.files import write_csv
from reportgen.core.hashing import file_digest
from reportgen.core.progress import log
from reportgen.core.results import EXPLORER_BYTES, Measurement, Problem, Section
from reportgen.core.rounding import Arithmetic, rounding_error
from reportgen.metrics.racing import Loss
from reportgen.networks.encoders import DEFAULT, HOW_TO_GET_DEFAULT, Encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import Checks
from reportgen.suites.explorer import Samples
from reportgen.suites.explorer_draws import joined
from reportgen.suites.explorer_saving import save_samples
from reportgen.suites.metric import C, Metric, Result, Score, Undefined
from reportgen.suites.privacy import Guard

_PROBLEMS_LISTED = 50


class Recorder:
    """Collects one section. Recording a metric again for a candidate adds an independent draw of it."""

    def __init__(
        self,
        section: Section,
        folder: Path,
        seeds: Sequence[int],
        guard: Guard | None,
        *,
        is_kept: bool = True,
        budget: int = EXPLORER_BYTES,
    ) -> None:
        """Without a guard, the report may show sources. `is_kept` is False where only the numbers are wanted."""
        self.is_kept = is_kept
        self.section = section
        self.seeds = seeds
        self.seed = seeds[0]
        self.device = section.device
        self.show_sources = guard is None
        self.checks = Checks(section, self.caution)
        self.protocol = section.protocol
        self.facts = section.facts
        self.weight_files: dict[str, str] = {}
        self._folder = folder
        self._guard = guard
        self._budget = budget
        self._draws: defaultdict[tuple[str, str, str | None], list[Measurement]] = defaultdict(list)
        self._arithmetic: dict[str, Arithmetic] = {}
        """By encoder, or by the metric that brings its own."""
        self._problems: list[Problem] = []
        self._saved: list[Path] = []
        self._headings: dict[str, list[str]] = {}

    def measure(self, candidate: str, metrics: Iterable[Metric[C]], context: C) -> None:
        """Record one draw's value of each metric."""
        for metric in metrics:
            self.record(candidate, metric.key, metric.score(context))

    def record(
        self, candidate: str, metric: str, result: Result, encoder: str | None = None, *, substitute: bool = False
    ) -> None:
        if isinstance(result, Score) and not math.isfinite(result.value):
            result = Undefined("the value is not finite", result.n)
        if isinstance(result, Undefined):
            self._add(candidate, metric, value=None, reason=result.reason, n=result.n, encoder=encoder)
        else:
            fields = {key: value for key, value in vars(result).items() if key != "per_sample"}
            self._add(candidate, metric, **fields, encoder=encoder, substitute=substitute)
            if result.per_sample:
                self._headings[metric] = list(result.per_sample)

    def _add(self, candidate: str, metric: str, **fields: Any) -> None:
        if metric not in self.section.metrics:
            raise KeyError(f"{metric} is not in the catalog of {self.section.suite}")
        found = Measurement(
            suite=self.section.suite, section=self.section.name, candidate=candidate, metric=metric, **fields
        )
        found.rounding = rounding_error(found, self._arithmetic.get(found.encoder or metric, "float32"))
        self._draws[candidate, metric, found.encoder].append(found)
        self.checks.measured(found)

    def mean(self, candidate: str, metric: str, encoder: str | None = None) -> float | None:
        """What has been recorded so far, over its draws."""
        draws = self._draws.get((candidate, metric, encoder))
        return _pooled(draws).value if draws else None

    def caution(self, text: str) -> None:
        """Tell readers, on the terminal and on the brief, something they must know before trusting the numbers."""
        if text not in self.section.cautions:
            self.section.cautions.append(text)
            log.warning(text)

    def was_read(self, role: str, label: str, description: str) -> None:
        """Say what was read from a set, on the terminal and on the page."""
        self.section.sets[role] = f"{label}: {description}"
        log.info("%s: %s", role, self.section.sets[role])

    def problem(self, owner: str, sample: str, cause: str) -> None:
        """Name a sample that could not be judged."""
        self._problems.append(Problem(owner=owner, sample=sample, cause=without_folders(cause)))

    def weights(self, weights: Weights, *, of_candidate: bool = False) -> None:
        record = weights.record.model_copy(update={"of_candidate": of_candidate})
        if record not in self.section.weights:
            self.section.weights.append(record)
            self.weight_files |= weights.files

    def encoder(self, encoder: Encoder) -> None:
        """Record an encoder's weights, and say where they are not the ones behind published numbers."""
        if encoder.weights:
            self.weights(encoder.weights)
        self._arithmetic[encoder.name] = encoder.arithmetic
        if encoder.has_text_tower:
            self._arithmetic["clip_score"] = encoder.arithmetic
        if encoder.arithmetic != "float32":
            self.facts[f"Arithmetic of {encoder.name}"] = encoder.arithmetic_note
            log.info("Arithmetic of %s: %s", encoder.name, encoder.arithmetic_note)
        elif encoder.arithmetic_note:
            self.caution(encoder.arithmetic_note)
        if encoder.substitute:
            self.caution(
                f"The weights of {DEFAULT} could not be downloaded, so {encoder.name} stands in. Its numbers do not "
                "compare with published ones, and decide no gate. To gate on them, name it as the encoder. "
                + HOW_TO_GET_DEFAULT
            )
        elif encoder.weights and encoder.weights.record.custom:
            self.caution(f"{encoder.name} ran with custom weights: its numbers do not compare with published ones.")

    def table(self, name: str, title: str, columns: Mapping[str, Iterable[Any]]) -> None:
        """Save a downloadable CSV table."""
        write_csv(self._path("tables", f"{name}.csv"), columns)
        self.section.tables[name] = title

    def arrays(self, name: str, **arrays: Any) -> None:
        """Save what a figure needs. These are not copied into the site."""
        np.savez_compressed(self._path("data", f"{name}.npz"), allow_pickle=False, **arrays)

    def task(self, candidate: str, task: str) -> None:
        """Say what a candidate does, in the hub's words, where it does not generate images unconditionally."""
        next(record for record in self.section.candidates if record.name == candidate).task = task

    def dropped(self, losses: Mapping[str, Loss]) -> None:
        """Say that the section looks for the best candidate, and to whom each one that it gave up on lost."""
        self.section.finds_best = True
        for record in self.section.candidates:
            if loss := losses.get(record.name):
                record.lost_to, record.dropped_at = loss.to, loss.n

    def may_show(self, pictures: Sequence[np.ndarray], private: Sequence[bool] | None = None) -> list[bool]:
        """Which pictures the report may show. `private` marks those that the suite itself knows to be private."""
        if self._guard is None:
            return [True] * len(pictures)
        known = [False] * len(pictures) if private is None else private
        allowed = [
            is_new and not is_private for is_new, is_private in zip(self._guard.allows(pictures), known, strict=True)
        ]
        self.section.withheld += allowed.count(False)
        return allowed

    def picture(self, file_name: str, image: Image.Image, *, of: Sequence[np.ndarray] | None, **options: Any) -> bool:
        """Save a picture for the page, unless it gives away a private one. The only other way in is `samples`.

        `of` holds the pictures that it was made from. None says that it shows a private set on purpose.
        """
        if self._guard and (of is None or not all(self._guard.allows(of))):
            return False
        bare = image.copy()
        bare.info = {}
        bare.save(self._path("data", file_name), **options)
        return True

    def samples(self, candidate: str, samples: Samples, later: Sequence[Samples] = ()) -> None:
        """Hand a candidate's first draw to the explorer, after its metrics, with the `flagged_part` of each other."""
        if self.is_kept and len(samples.names) and candidate not in self.section.samples:
            whole = joined([samples, *later]) if later else samples
            self.section.samples[candidate] = save_samples(
                self.section, whole, self._headings, self.seed, self._guard, self._save, self._budget
            )

    def _save(self, file_name: str, data: bytes) -> None:
        self._path("data", file_name).write_bytes(data)

    def _path(self, kind: str, file_name: str) -> Path:
        path = self._folder / kind / self.section.name / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        self._saved.append(path)
        return path

    def discard(self) -> None:
        """Remove the files of a section that failed."""
        for path in self._saved:
            path.unlink(missing_ok=True)

    def finish(self) -> list[Measurement]:
        """Complete the section, and return its measurements with the draws of each pooled."""
        if self._problems:
            columns = {key: [getattr(problem, key) for problem in self._problems] for key in Problem.model_fields}
            self.table("problems", "Samples that could not be judged", columns)
            self.section.problems = self._problems[:_PROBLEMS_LISTED]
            self.section.problem_count = len(self._problems)
        self.section.files = {path.relative_to(self._folder).as_posix(): file_digest(path) for path in self._saved}
        self.checks.point_out_equal_candidates()
        self.section.holds.sort(key=lambda hold: (hold.candidate, hold.check))
        pooled = [_pooled(draws) for draws in self._draws.values()]
        no_interval = {"standard_error": None, "degrees_of_freedom": None, "independent": False}
        return [
            m.model_copy(update=no_interval)
            if m.draws and not m.units and m.candidate in self.checks.overlapping
            else m
            for m in pooled
        ]


def _pooled(draws: list[Measurement]) -> Measurement:
    if len(draws) == 1:
        return draws[0]
    if undefined := next((draw for draw in draws if draw.value is None), None):
        return undefined
    values = [draw.value for draw in draws if draw.value is not None]
    spread = statistics.stdev(values)
    is_exact = draws[0].total is not None and len({draw.total for draw in draws}) == 1
    return draws[0].model_copy(
        update={
            "value": statistics.fmean(values),
            "n": min(draw.n for draw in draws),
            "smaller_side": min(filter(None, (draw.smaller_side for draw in draws)), default=None),
            "draws": values,
            "spread": spread,
            "variance_slope": None,
            "standard_error": spread / math.sqrt(len(values)),
            "degrees_of_freedom": float(len(values) - 1),
            "count": sum(draw.count or 0 for draw in draws) if is_exact else None,
            "total": sum(draw.total or 0 for draw in draws) if is_exact else None,
            "rounding": statistics.fmean(draw.rounding for draw in draws),
            "left_out": sum(draw.left_out for draw in draws),
            "unseen": next((draw.unseen for draw in draws if draw.unseen), None),
            **pooled_blocks(draws),
        }
    )
