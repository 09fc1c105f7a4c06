"""Checking each candidate against the rules of its family."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.core.hashing import array_digest
from reportgen.core.intervals import wilson_interval
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.inputs.thumbnails import contact_sheet
from reportgen.metrics.balance import shares_p_value
from reportgen.networks.encoders import load_encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import TRAINING_COPIES, Rate, sample_ids
from reportgen.suites.privacy import PrivateSet
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.catalog import keys_of
from reportgen.suites.scm.checker import FALSE_ALARM, Checker
from reportgen.suites.scm.evidence import image_table, save_pictures
from reportgen.suites.scm.families import make_checker
from reportgen.suites.scm.features import record_fid
from reportgen.suites.scm.judging import learnt_limits, repeated_rows, rules_kept
from reportgen.suites.scm.reading import Readings, read_set
from reportgen.suites.scm.settings import Settings

_NONE_JUDGED = "no image could be judged"
_SOUND_REFERENCE = 0.9


def weights_for(settings: Settings) -> list[Weights]:
    weights = load_encoder(settings.encoder).weights if settings.fid else None
    return [weights] if weights else []


def private_sets(settings: Settings) -> Iterator[PrivateSet]:
    if reference := settings.reference:
        yield PrivateSet(open_images(reference), reference.digest, share_layouts=settings.kind == "flags")


def measure(settings: Settings, recorder: Recorder) -> None:
    sets = [{source: open_images(source) for source in candidate.path} for candidate in settings.candidates]
    reference = open_images(settings.reference) if settings.reference else None
    patterns = settings.patterns.require_path("patterns") if settings.patterns else None
    checker = make_checker(settings.kind, patterns, reference)
    encoder = load_encoder(settings.encoder) if settings.fid else None
    training = read_set(reference, checker) if reference else None
    limits = learnt_limits(checker, training) if training else checker.limits
    judge = _Judge(settings, recorder, checker, limits, training)
    judge.describe()
    recorder.details["reference"] = judge.reference(training) if training else None
    recorder.details["sets"] = [
        judge.candidate(index, candidate.name, draws)
        for index, (candidate, draws) in enumerate(zip(settings.candidates, sets, strict=True))
    ]
    recorder.details["fid"] = None
    if encoder and reference:
        record_fid(settings, recorder, encoder, reference, sets)


def _rates(kept: Mapping[str, np.ndarray]) -> dict[str, list[float]]:
    """Each rule's share, then the ends of its interval."""
    return {rule: [float(keeps.mean()), *wilson_interval(int(keeps.sum()), len(keeps))] for rule, keeps in kept.items()}


@dataclass(frozen=True)
class _Judge:
    settings: Settings
    recorder: Recorder
    checker: Checker
    limits: Mapping[str, float]
    training: Readings | None

    def describe(self) -> None:
        recorder, checker = self.recorder, self.checker
        source = "given" if self.settings.patterns else "learnt" if self.training else "built-in"
        widened = {rule: limit for rule, limit in self.limits.items() if limit > checker.limits[rule]}
        recorder.protocol["Family"] = self.settings.kind
        recorder.protocol["Tolerances"] = ", ".join(f"{rule} × {by:.3f}" for rule, by in widened.items()) or "default"
        if legend := checker.legend():
            recorder.protocol["Patterns"] = f"{source}, SHA-256 {array_digest(np.array(legend))[:12]}"
            # A learnt letter is in effect a piece of the reference's pictures; a mask is not.
            is_private = source == "learnt" and self.settings.kind == "alphabet"
            recorder.picture("patterns.png", contact_sheet(legend, side=64, gap=8), of=None if is_private else ())
        recorder.details.update(
            kind=self.settings.kind,
            rules=list(self.limits),
            patterns=source if legend else None,
            widened=widened,
            false_alarm=FALSE_ALARM,
            classes=list(checker.classes),
            expected=checker.expected.tolist(),
            tally={"label": checker.tally[1], "legal": list(checker.tally[2])},
        )

    def reference(self, readings: Readings) -> dict[str, Any]:
        kept = rules_kept(readings, self.limits)
        self._list(readings, kept, "reference", "images-reference", None)
        if (valid := kept["valid"].mean()) < _SOUND_REFERENCE:
            self.recorder.caution(
                f"Only {valid:.0%} of the reference's own images keep the {self.settings.kind} rules. "
                "Check that it is a training set of this family and of these patterns."
            )
        return {"n": len(readings.names), "rates": _rates(kept), **self._ensemble([readings])}

    def candidate(self, index: int, name: str, draws: dict[Source, ImageSet]) -> dict[str, Any]:
        """Judge a candidate's draws, and take out of `draws` any that repeats an earlier one."""
        every = []
        for source, images in list(draws.items()):
            readings = read_set(images, self.checker)
            if self.recorder.checks.is_new_draw(name, sample_ids(readings.keys)):
                every.append(readings)
            else:
                del draws[source]
        repeats = [self._repeats(name, readings) for readings in every]
        for draw, (readings, repeated) in enumerate(zip(every, repeats, strict=True), 1):
            kept = rules_kept(readings, self.limits)
            for rule, keeps in kept.items():
                self.recorder.share(name, rule, keeps.sum(), len(keeps))
            self.recorder.share(name, "unreadable", len(readings.problems), len(readings.names))
            self._whole_set(name, readings)
            self._warn(name, readings)
            owner, table = (f"{name}, draw {draw}", f"{index}-{draw}") if len(every) > 1 else (name, str(index))
            self._list(readings, kept, owner, f"images-{table}", repeated)
        worst = save_pictures(
            self.recorder, index, next(iter(draws.values())), every[0], self.checker, self.limits, repeats[0]
        )
        # The recorder pools several draws, and gives them an interval of its own.
        rates = _rates(kept) if len(draws) == 1 else None
        return {"name": name, "draws": len(draws), "rates": rates, "worst": worst, **self._ensemble(every)}

    def _list(
        self,
        readings: Readings,
        kept: Mapping[str, np.ndarray],
        owner: str,
        table: str,
        repeated: list[str | None] | None,
    ) -> None:
        self.recorder.table(table, f"Every image of {owner}", image_table(readings, kept, repeated))
        for position, cause in readings.problems.items():
            self.recorder.problem(owner, readings.names[position], cause)

    def _repeats(self, name: str, readings: Readings) -> list[str | None] | None:
        """Record the share of repeats, and return the training image that each judged image repeats."""
        if not (training := self.training):
            return None
        rows = repeated_rows(readings.signatures, training.signatures, self.checker.repeat_distance)
        rate = Rate(int((rows >= 0).sum()), len(readings.names))
        self.recorder.share(name, "repeats", *rate)
        self.recorder.checks.exact_copies(name, TRAINING_COPIES, "the reference", rate)
        return [training.names[training.positions[row]] if row >= 0 else None for row in rows]

    def _whole_set(self, name: str, readings: Readings) -> None:
        recorder, keys, columns = self.recorder, keys_of(self.settings.kind), readings.columns
        n, left_out = len(readings.positions), len(readings.problems)
        if "between_classes" in keys:
            recorder.share(name, "between_classes", columns["between"].sum(), n + left_out)
        if "shade_correlation" in keys:
            found = columns["correlation"][~np.isnan(columns["correlation"])]
            if found.size:
                recorder.value(name, "shade_correlation", found.mean(), found.size, left_out=n + left_out - found.size)
            else:
                recorder.undefined(name, "shade_correlation", "no image has cells of two shades", 0)
        counts = self.checker.class_counts(columns)
        expected = self.checker.expected * counts.sum()
        if n:
            recorder.value(
                name, "prevalence_gap", np.abs(counts - expected).sum() / 2 / counts.sum(), n, left_out=left_out
            )
        else:
            recorder.undefined(name, "prevalence_gap", _NONE_JUDGED, 0)
        if "prevalence_p" in keys and expected.min() >= 5:
            chance = shares_p_value(counts[None], self.checker.expected, simulate_below=0)
            recorder.value(name, "prevalence_p", chance, n, left_out=left_out)
        elif "prevalence_p" in keys:
            recorder.undefined(name, "prevalence_p", f"the test needs {5 * len(counts)} images", n)

    def _warn(self, name: str, readings: Readings) -> None:
        if not len(readings.positions):
            self.recorder.caution(f"No image of {name} could be judged. The first: {readings.problems[0]}.")
        elif self.checker.seems_foreign(readings.columns):
            advice = "its own training set as the reference (--reference), or its patterns (--patterns)"
            self.recorder.caution(
                f"Most of {name} matches none of the {self.recorder.details['patterns']} patterns. "
                f"If it was made from other patterns, its rates mean nothing here: give {advice}."
            )

    def _ensemble(self, draws: list[Readings]) -> dict[str, Any]:
        """What the set looks like as a whole, over all its draws."""
        key, _, legal = self.checker.tally
        tally = np.concatenate([readings.columns[key] for readings in draws]).astype(int)
        counts = np.sum([self.checker.class_counts(readings.columns) for readings in draws], axis=0)
        return {
            "judged": len(tally),
            "shares": (counts / counts.sum()).tolist() if len(tally) else None,
            "tally": [list(pair) for pair in sorted(Counter(tally.tolist()).items())],
            "tally_mean": float(tally.mean()) if len(tally) else None,
            "tally_legal": float(np.isin(tally, legal).mean()) if len(tally) else None,
        }
