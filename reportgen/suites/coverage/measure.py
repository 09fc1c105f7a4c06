"""Measuring the coverage suite."""

from collections.abc import Mapping

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.progress import progress
from reportgen.inputs.points import PointSet, read_points
from reportgen.inputs.sources import Source
from reportgen.metrics.balance import normalised_entropy, shares_p_value
from reportgen.metrics.points import PointIndex
from reportgen.suites.checks import REFERENCE_COPIES, TRAINING_COPIES, Checks, Rate
from reportgen.suites.coverage.draws import Draw, judge_points
from reportgen.suites.coverage.evidence import Evidence
from reportgen.suites.coverage.settings import Settings
from reportgen.suites.coverage.targets import is_usable
from reportgen.suites.recorder import Recorder

_FAILURES_NAMED = 10_000


def measure(settings: Settings, recorder: Recorder) -> None:
    target = settings.target
    for note in target.notes:
        recorder.caution(note)
    given = {"training": settings.training, "development": settings.development}
    references = {role: _reference(source, role, settings, recorder) for role, source in given.items() if source}
    sets = {c.name: [_candidate(path, c.name, settings, recorder) for path in c.path] for c in settings.candidates}
    for name, draws_given in sets.items():
        sets[name] = [points for points in draws_given if recorder.checks.is_new_draw(name, _point_ids(points))]
    _describe(settings, references, recorder)

    indexes = {role: PointIndex(points, target.centers, target.radius) for role, points in references.items()}
    evidence = Evidence(settings, recorder, [len(points) for draws in sets.values() for points in draws])
    held_out = None
    if len(references) == 2:
        held_out = judge_points(references["development"], target, {"training": indexes["training"]})
    with progress("Judging points", sum(map(len, sets.values()))) as advance:
        for name, point_sets in sets.items():
            draws = []
            for points in point_sets:
                draws.append(judge_points(points, target, indexes))
                _record_draw(name, draws[-1], settings, recorder)
                _check_copies(name, draws[-1], held_out, settings, recorder.checks)
                advance(1)
            _record_balance_test(name, draws, recorder)
            evidence.add_candidate(name, draws)
            recorder.task(name, "other")
    if held_out:
        evidence.add_held_out(held_out)
    evidence.save(references.get("training"))


def _read(source: Source, settings: Settings, recorder: Recorder) -> PointSet:
    found = read_points(source, settings.target.dimension)
    for note in found.notes:
        recorder.caution(f"{found.label}: {note}.")
    return found


def _name_failures(points: np.ndarray, owner: str, label: str, recorder: Recorder) -> None:
    failed = np.flatnonzero(~is_usable(points))
    for row in failed[:_FAILURES_NAMED]:
        cause = "a coordinate is NaN or missing" if np.isnan(points[row]).any() else "a coordinate is infinite or huge"
        recorder.problem(owner, f"point {row + 1} of {label}", cause)
    if len(failed) > _FAILURES_NAMED:
        recorder.caution(f"{label} has {len(failed):,} failed points; only the first {_FAILURES_NAMED:,} are listed.")


def _reference(source: Source, role: str, settings: Settings, recorder: Recorder) -> np.ndarray:
    points = _read(source, settings, recorder).points
    usable = is_usable(points)
    if not usable.any():
        raise InputError(f"{source.label}: the {role} set has no point with finite coordinates")
    if usable.all():
        return points
    _name_failures(points, f"{role} set", source.label, recorder)
    recorder.caution(f"Failed points were left out of the {role} set: {(~usable).sum():,} of {len(points):,}.")
    return points[usable]


def _candidate(source: Source, name: str, settings: Settings, recorder: Recorder) -> np.ndarray:
    points = _read(source, settings, recorder).points
    if not len(points):
        recorder.caution(f"{source.label} holds no points.")
    elif settings.samples and len(points) < settings.samples:
        recorder.caution(f"{source.label} has only {len(points):,} of the {settings.samples:,} points asked for.")
    elif settings.samples and len(points) > settings.samples:
        recorder.caution(
            f"Only the first {settings.samples:,} points of each set were judged. They are part of the same set, "
            "not a new draw, so they replicate nothing."
        )
        points = points[: settings.samples].copy()
    _name_failures(points, name, source.label, recorder)
    return points


def _point_ids(points: np.ndarray) -> np.ndarray:
    """A hash of each point. The shifts bring a float's high bits to where multiplying can spread them."""
    ids = np.zeros(len(points), np.uint64)
    for column in (points + 0.0).view(np.uint64).T:
        ids = (ids ^ ids >> 29 ^ column ^ column >> 32) * np.uint64(0x9E3779B97F4A7C15)
    return ids


def _check_copies(name: str, draw: Draw, held_out: Draw | None, settings: Settings, checks: Checks) -> None:
    usual = Rate(held_out.copies(), len(held_out)) if held_out else None
    if "development" in draw.distances:
        rate = Rate(draw.copies("development"), len(draw))
        checks.exact_copies(name, REFERENCE_COPIES, "the development set", rate, usual)
    if "training" in draw.distances:
        checks.exact_copies(name, TRAINING_COPIES, "the training set", Rate(draw.copies(), len(draw)), usual)
    if held_out:
        for near in (settings.tolerance, settings.near[0]):
            rate, real = (Rate(side.flagged(near), len(side)) for side in (draw, held_out))
            checks.near_copies(name, TRAINING_COPIES, "the training set", rate, real)


def _describe(settings: Settings, references: Mapping[str, np.ndarray], recorder: Recorder) -> None:
    target = settings.target
    preset = f" ({settings.centers})" if isinstance(settings.centers, str) else ""
    recorder.protocol.update(
        {
            "Centres": f"{len(target.centers):,} in {target.dimension}-D{preset}",
            "Ring radius": f"{target.radius:g}",
            "Acceptance distance": f"{target.accept:g}",
            "Tolerance of distinctness": f"{settings.tolerance:g}",
            "Expected shares": ", ".join(f"{share:.4g}" for share in target.shares) if settings.shares else "equal",
        }
    )
    if "training" in references:
        recorder.protocol["Near-training threshold"] = f"{settings.near[0]:g}"
    if settings.samples:
        recorder.protocol["Points judged"] = f"the first {settings.samples:,} of each set"
    for role, points in references.items():
        recorder.facts[f"{role.capitalize()} points"] = f"{len(points):,}"
    recorder.details["references"] = {role: len(points) for role, points in references.items()}


def _record_draw(name: str, draw: Draw, settings: Settings, recorder: Recorder) -> None:
    size, usable = len(draw), draw.usable
    failed = size - int(usable.sum())
    means = {f"{role}_distance": values for role, values in draw.distances.items()}
    for metric, values in {"ring_residual": draw.residuals, **means}.items():
        if failed == size:
            recorder.undefined(name, metric, "every point failed" if size else "the set is empty", size)
        else:
            recorder.value(name, metric, values[usable].mean(), size - failed, left_out=failed)
    counts = draw.mode_counts()
    recorder.share(name, "accepted", counts.sum(), size)
    recorder.share(name, "failed", failed, size)
    if size:
        recorder.value(name, "modes", int(np.count_nonzero(counts)), size)
    else:
        recorder.undefined(name, "modes", "the set is empty", 0)
    if reason := _why_no_balance(counts):
        recorder.undefined(name, "balance", reason, size)
    else:
        recorder.value(name, "balance", normalised_entropy(counts), int(counts.sum()))
    recorder.share(name, "distinct", draw.distinct(), size, independent=False)
    recorder.share(name, "separated", draw.separated(settings.tolerance), size, independent=False)
    if "training" in draw.distances:
        recorder.share(name, "near_training", draw.flagged(settings.near[0]), size)
        recorder.share(name, "exact_copies", draw.copies(), size)


def _why_no_balance(counts: np.ndarray) -> str | None:
    if counts.shape[-1] == 1:
        return "there is only one centre"
    return None if counts.any() else "no point was accepted"


def _record_balance_test(name: str, draws: list[Draw], recorder: Recorder) -> None:
    """One test for all draws, since a mean of p-values means nothing."""
    counts = np.array([draw.mode_counts() for draw in draws])
    if reason := _why_no_balance(counts):
        recorder.undefined(name, "balance_p", reason, sum(map(len, draws)))
    else:
        p_value = shares_p_value(counts, draws[0].target.shares, recorder.seed)
        recorder.value(name, "balance_p", p_value, int(counts.sum()))
