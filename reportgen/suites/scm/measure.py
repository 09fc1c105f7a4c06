"""Checking each candidate against the rules of its family."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.core.hashing import array_digest
from reportgen.core.intervals import wilson_interval
from reportgen.inputs.descriptions import describe_unlisted, draw_role
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.thumbnails import contact_sheet
from reportgen.inputs.together import check_ranges_agree, open_all
from reportgen.networks.encoders import load_encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import TRAINING_COPIES, Rate, sample_ids
from reportgen.suites.privacy import PrivateSet
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.checker import FALSE_ALARM, Checker
from reportgen.suites.scm.context import Draw
from reportgen.suites.scm.evidence import CandidateSet, Ensemble, Evidence, PatternSource, Rates, ReferenceSet, Tally
from reportgen.suites.scm.families import make_checker
from reportgen.suites.scm.features import record_fid
from reportgen.suites.scm.illustrations import fault_table, image_table, save_pictures
from reportgen.suites.scm.judging import learnt_limits
from reportgen.suites.scm.kinds import SIDE
from reportgen.suites.scm.reading import MOST_FAULTS, Readings, read_set
from reportgen.suites.scm.samples import record_samples
from reportgen.suites.scm.settings import Settings

_SOUND_REFERENCE = 0.9


def weights_for(settings: Settings) -> list[Weights]:
    weights = load_encoder(settings.encoder).weights if settings.fid else None
    return [weights] if weights else []


def private_sets(settings: Settings) -> Iterator[PrivateSet]:
    if reference := settings.reference:
        images = open_images(reference)
        yield PrivateSet(images, images.key(reference.digest), share_layouts=settings.kind == "flags")


def open_sets(settings: Settings) -> None:
    check_ranges_agree(open_all(open_images, settings.image_sets()))


def _describe_set(recorder: Recorder, role: str, images: ImageSet, readings: Readings) -> None:
    sizes = (None if position in readings.problems else (SIDE, SIDE) for position in range(len(readings.names)))
    recorder.was_read(role, images.label, describe_unlisted(images, sizes))


def measure(settings: Settings, recorder: Recorder) -> Evidence:
    sets = [{source: open_images(source) for source in candidate.path} for candidate in settings.candidates]
    reference = open_images(settings.reference) if settings.reference else None
    patterns = settings.patterns.require_path("patterns") if settings.patterns else None
    checker = make_checker(settings.kind, patterns, reference)
    encoder = load_encoder(settings.encoder) if settings.fid else None
    training = read_set(reference, checker) if reference else None
    if reference and training:
        _describe_set(recorder, "Reference", reference, training)
    limits = learnt_limits(checker, training) if training else checker.limits
    widened = {rule: limit for rule, limit in limits.items() if limit > checker.limits[rule]}
    recorder.protocol["Family"] = settings.kind
    recorder.protocol["Tolerances"] = ", ".join(f"{rule} × {by:.3f}" for rule, by in widened.items()) or "default"
    pattern_source = _record_patterns(settings, recorder, checker)
    reference_set = _record_reference(settings, recorder, Draw(training, checker, limits)) if training else None
    candidate_sets = []
    for index, (candidate, by_source) in enumerate(zip(settings.candidates, sets, strict=True)):
        draws = []
        for number, (source, images) in enumerate(list(by_source.items())):
            readings = read_set(images, checker, limits)
            _describe_set(recorder, draw_role(candidate.name, number), images, readings)
            if recorder.checks.is_new_draw(candidate.name, sample_ids(readings.keys)):
                draws.append(Draw(readings, checker, limits, training))
            else:
                del by_source[source]  # FID must not count it either.
        _record_candidate(settings, recorder, index, draws, pattern_source)
        first = next(iter(by_source.values()))
        worst = save_pictures(recorder, index, first, draws[0])
        record_samples(recorder, candidate.name, list(zip(by_source.values(), draws, strict=True)))
        rates = _rates(draws[0]) if len(draws) == 1 else None
        candidate_sets.append(
            CandidateSet(name=candidate.name, draws=len(draws), rates=rates, worst=worst, **dict(_ensemble(draws)))
        )
    _, tally_label, legal = checker.tally
    return Evidence(
        kind=settings.kind,
        rules=list(limits),
        patterns=pattern_source,
        widened=widened,
        false_alarm=FALSE_ALARM,
        classes=list(checker.classes),
        expected=checker.expected.tolist(),
        tally=Tally(label=tally_label, legal=list(legal)),
        reference=reference_set,
        sets=candidate_sets,
        fid=record_fid(settings, recorder, encoder, reference, sets) if encoder and reference else None,
    )


def _record_patterns(settings: Settings, recorder: Recorder, checker: Checker) -> PatternSource | None:
    if not (legend := checker.legend()):
        return None
    source: PatternSource = "given" if settings.patterns else "learnt" if settings.reference else "built-in"
    recorder.protocol["Patterns"] = f"{source}, SHA-256 {array_digest(np.array(legend))[:12]}"
    # A learnt letter is in effect a piece of the reference's pictures; a mask is not.
    is_private = source == "learnt" and settings.kind == "alphabet"
    recorder.picture("patterns.png", contact_sheet(legend, side=64, gap=8), of=None if is_private else ())
    return source


def _record_reference(settings: Settings, recorder: Recorder, draw: Draw) -> ReferenceSet:
    _list_images(recorder, draw, "reference", "reference")
    if (valid := draw.kept["valid"].mean()) < _SOUND_REFERENCE:
        recorder.caution(
            f"Only {valid:.0%} of the reference's own images keep the {settings.kind} rules. "
            "Check that it is a training set of this family and of these patterns."
        )
    return ReferenceSet(n=draw.n, rates=_rates(draw), **dict(_ensemble([draw])))


def _record_candidate(
    settings: Settings, recorder: Recorder, index: int, draws: Sequence[Draw], pattern_source: PatternSource | None
) -> None:
    name = settings.candidates[index].name
    for number, draw in enumerate(draws, 1):
        recorder.measure(name, [metric for metric in settings.wanted_metrics() if metric.key != "fid"], draw)
        recorder.checks.exact_copies(name, TRAINING_COPIES, "the reference", Rate(draw.repeats, draw.n))
        if not draw.judged:
            recorder.caution(f"No image of {name} could be judged. The first: {draw.readings.problems[0]}.")
        elif draw.checker.seems_foreign(draw.readings.columns):
            recorder.caution(
                f"Most of {name} matches none of the {pattern_source} patterns. If it was made from other patterns, "
                "its rates mean nothing here: give its own training set as the reference (--reference), "
                "or its patterns (--patterns)."
            )
        if len(draws) > 1:
            _list_images(recorder, draw, f"{name}, draw {number}", f"{index}-{number}")
        else:
            _list_images(recorder, draw, name, str(index))


def _list_images(recorder: Recorder, draw: Draw, owner: str, number: str) -> None:
    recorder.table(f"images-{number}", f"Every image of {owner}", image_table(draw))
    if count := len(draw.readings.faults):
        which = "Every fault" if count < MOST_FAULTS else f"The first {count:,} faults"
        recorder.table(f"faults-{number}", f"{which} of {owner}, with positions", fault_table(draw.readings))
    for position, cause in draw.readings.problems.items():
        recorder.problem(owner, draw.readings.names[position], cause)


def _rates(draw: Draw) -> Rates:
    return {rule: (keeps.mean(), *wilson_interval(int(keeps.sum()), draw.n)) for rule, keeps in draw.kept.items()}


def _ensemble(draws: Sequence[Draw]) -> Ensemble:
    key, _, legal = draws[0].checker.tally
    tally = np.concatenate([draw.readings.columns[key] for draw in draws]).astype(int)
    if not len(tally):
        return Ensemble(judged=0, tally=[])
    counts = np.sum([draw.class_counts for draw in draws], axis=0)
    return Ensemble(
        judged=len(tally),
        shares=(counts / counts.sum()).tolist(),
        tally=sorted(Counter(tally.tolist()).items()),
        tally_mean=tally.mean(),
        tally_legal=np.isin(tally, legal).mean(),
    )
