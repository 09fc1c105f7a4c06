"""Measuring the coverage suite."""

from collections.abc import Mapping

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.progress import progress
from reportgen.inputs.descriptions import counted, draw_role
from reportgen.inputs.point_sets import open_points
from reportgen.inputs.points import PointSet
from reportgen.inputs.sources import Source
from reportgen.inputs.together import open_all
from reportgen.metrics.points import PointIndex
from reportgen.suites.checks import REFERENCE_COPIES, TRAINING_COPIES, Checks, Rate, usual_exact_rate
from reportgen.suites.coverage.collector import Collector
from reportgen.suites.coverage.draws import AllDraws, Draw, judge_points
from reportgen.suites.coverage.evidence import Evidence
from reportgen.suites.coverage.metrics import PooledMetric
from reportgen.suites.coverage.settings import Settings
from reportgen.suites.coverage.targets import is_usable
from reportgen.suites.recorder import Recorder

_FAILURES_NAMED = 10_000


def open_sets(settings: Settings) -> None:
    sources = [settings.training, settings.development, *(path for c in settings.candidates for path in c.path)]
    open_all(lambda source: open_points(source, settings.target.dimension), filter(None, sources))


def measure(settings: Settings, recorder: Recorder) -> Evidence:
    target = settings.target
    for note in target.notes:
        recorder.caution(note)
    given = {"training": settings.training, "development": settings.development}
    references = {role: _read_reference(source, role, settings, recorder) for role, source in given.items() if source}
    sets = {
        c.name: [_read_candidate(path, c.name, number, settings, recorder) for number, path in enumerate(c.path)]
        for c in settings.candidates
    }
    for name, draws_given in sets.items():
        sets[name] = [
            points
            for points in draws_given
            if recorder.checks.is_new_draw(
                name, _point_ids(points), points[is_usable(points)] if len(draws_given) > 1 else None
            )
        ]
    _record_protocol(settings, references, recorder)

    indexes = {role: PointIndex(points, target.centers, target.radius) for role, points in references.items()}
    collector = Collector(settings, recorder, [len(points) for draws in sets.values() for points in draws])
    held_out = None
    if settings.training and settings.development:
        held_out = judge_points(references["development"], settings, {"training": indexes["training"]})
    pooled_metrics = [metric for metric in settings.wanted_metrics() if isinstance(metric, PooledMetric)]
    draw_metrics = [metric for metric in settings.wanted_metrics() if not isinstance(metric, PooledMetric)]
    usual = None
    if held_out and held_out.copies():
        training = references["training"]
        usual = usual_exact_rate(
            Rate(held_out.copies(), len(held_out)), len(training), len(np.unique(_point_ids(training)))
        )
    with progress("Judging points", sum(map(len, sets.values()))) as advance:
        for name, point_sets in sets.items():
            draws = []
            for points in point_sets:
                draws.append(draw := judge_points(points, settings, indexes))
                recorder.measure(name, draw_metrics, draw)
                _check_copies(name, draw, held_out, usual, recorder.checks)
                advance(1)
            recorder.measure(name, pooled_metrics, AllDraws(draws, recorder.seed))
            collector.add_candidate(name, draws)
            recorder.task(name, "other")
    return collector.finish(references, held_out)


def _read(source: Source, role: str, settings: Settings, recorder: Recorder) -> PointSet:
    found = open_points(source, settings.target.dimension)
    origin = counted(len(source.paths()), "file") if source.path else "Python"
    failed = f"; {count:,} failed" if (count := int((~is_usable(found.points)).sum())) else ""
    held = f"{counted(len(found.points), 'point')} in {settings.target.dimension}-D"
    recorder.was_read(role, source.label, f"{held} from {origin}{failed}")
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


def _read_reference(source: Source, role: str, settings: Settings, recorder: Recorder) -> np.ndarray:
    points = _read(source, f"{role.capitalize()} set", settings, recorder).points
    usable = is_usable(points)
    if not usable.any():
        raise InputError(f"{source.label}: the {role} set has no point with finite coordinates")
    if usable.all():
        return points
    _name_failures(points, f"{role} set", source.label, recorder)
    recorder.caution(f"Failed points were left out of the {role} set: {(~usable).sum():,} of {len(points):,}.")
    return points[usable]


def _read_candidate(source: Source, name: str, number: int, settings: Settings, recorder: Recorder) -> np.ndarray:
    points = _read(source, draw_role(name, number), settings, recorder).points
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


def _check_copies(name: str, draw: Draw, held_out: Draw | None, usual: Rate | None, checks: Checks) -> None:
    if "development" in draw.distances:
        rate = Rate(draw.copies("development"), len(draw))
        checks.exact_copies(name, REFERENCE_COPIES, "the development set", rate, usual)
    if "training" in draw.distances:
        checks.exact_copies(name, TRAINING_COPIES, "the training set", Rate(draw.copies(), len(draw)), usual)
    if held_out:
        # However dense the training set is, this threshold leaves room above the held-out points' rate.
        quartile = float(np.quantile(held_out.distances["training"], 0.25))
        for near in (draw.settings.tolerance, draw.settings.near[0], quartile):
            rate, real = (Rate(side.flagged(near), len(side)) for side in (draw, held_out))
            checks.near_copies(name, TRAINING_COPIES, "the training set", rate, real)


def _record_protocol(settings: Settings, references: Mapping[str, np.ndarray], recorder: Recorder) -> None:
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
