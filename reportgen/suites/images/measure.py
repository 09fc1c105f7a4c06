"""Measuring an images section."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from reportgen.core.distributed import Team
from reportgen.core.errors import InputError
from reportgen.core.progress import log
from reportgen.inputs.pixel_ranges import range_text
from reportgen.metrics.pairs import Pairing
from reportgen.networks.backends import backend_for
from reportgen.networks.encoders import DEFAULT, SUBSTITUTE, Encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import MOST_COPIES, REFERENCE_COPIES, TRAINING_COPIES, sample_ids
from reportgen.suites.images.catalog import METRICS, PAIRWISE
from reportgen.suites.images.comparisons import compare
from reportgen.suites.images.memorization import OUTLINES, SOURCE, CopySearch, has_pictures
from reportgen.suites.images.overlap import Overlap
from reportgen.suites.images.scoring import Scorer, unsupported
from reportgen.suites.images.section_sets import open_sets as open_sets
from reportgen.suites.images.sets import EncodedSet, GivenSet, encode
from reportgen.suites.images.settings import Settings, are_unequal
from reportgen.suites.images.story import Story
from reportgen.suites.images.study import Study, cache_scope, load_encoders, open_study, real_sets_as_read
from reportgen.suites.privacy import PrivateSet
from reportgen.suites.recorder import Recorder


def weights_for(settings: Settings) -> list[Weights]:
    reference = GivenSet.open(settings.reference) if settings.reference else None
    if reference and reference.features and not settings.encoders:
        return []
    encoders = load_encoders(settings)
    if encoders[0].substitute:
        log.warning(
            f"The weights of {DEFAULT} could not be downloaded, so those of its substitute are locked, and it decides "
            f"no gate. Give `weights`, or set `encoders: {SUBSTITUTE}`, and freeze with --replace."
        )
    return [encoder.weights for encoder in encoders if encoder.weights]


def _limit(settings: Settings, study: Study, given: GivenSet) -> int | None:
    """A search for copies must see the whole training set."""
    return None if given is study.training or given is study.holdout else settings.samples


def private_sets(settings: Settings) -> Iterator[PrivateSet]:
    for given in real_sets_as_read(settings):
        if given.images:
            yield PrivateSet(given.images, given.digest)


def _size(given: GivenSet, settings: Settings) -> int:
    """How many samples a draw will have, readable or not. 0 for statistics."""
    count = given.images.count if given.images else given.features.shape[0] if given.features else 0
    return min(count, settings.samples or count)


def share_work(settings: Settings, seeds: Sequence[int], device: str, team: Team) -> None:
    """Sample and encode as a team, into the first member's cache, from which it then measures alone."""
    if settings.is_repeatable():
        study = open_study(settings, seeds, device, team)
        for encoder in study.encoders:
            # Only the first encoder searches for copies, since that takes all the training data.
            unused = () if encoder is study.encoders[0] else (study.training, study.holdout)
            for given in study.sets:
                if given.images and not any(given is other for other in unused):
                    encode(given, encoder, device, seeds[0], _limit(settings, study, given), team)


def measure(settings: Settings, recorder: Recorder) -> None:
    with cache_scope(settings):
        study = open_study(settings, recorder.seeds, recorder.device)
        _record_protocol(settings, study, recorder)
        for encoder in study.encoders:
            _measure_with(encoder, settings, study, recorder)
    _note_disagreement(study, recorder)


def _metrics_for(encoder: Encoder | None, settings: Settings, study: Study) -> list[str]:
    """A metric that no encoder can give is still listed under the first, with the reason, if it was asked for."""
    wanted = settings.wanted_metrics()
    sizes = [_size(given, settings) for draws in study.draws.values() for given in draws]
    if "fid" in wanted and "kid" not in wanted and not settings.rank_by and len(study.draws) > 1:
        assert study.reference
        if are_unequal(sizes) and all(sizes) and (study.reference.images or study.reference.features):
            wanted.append("kid")  # It will rank them.
    return [
        key
        for key in wanted
        if not unsupported(key, encoder)
        or (
            encoder is study.encoders[0]
            and key in settings.named_metrics()
            and all(unsupported(key, e) for e in study.encoders)
        )
    ]


def _measure_with(encoder: Encoder | None, settings: Settings, study: Study, recorder: Recorder) -> None:
    widths: dict[int, str] = {}

    def encoded(given: GivenSet, with_encoder: Encoder | None = encoder) -> EncodedSet:
        found = encode(given, with_encoder, recorder.device, recorder.seed, _limit(settings, study, given))
        if with_encoder is encoder and given.statistics and encoder:
            _note_statistics(found, encoder, recorder)
        if with_encoder is encoder and found.width:
            widths.setdefault(found.width, given.label)
        if len(widths) > 1:
            raise InputError(
                " and ".join(f"{label} has {width} features" for width, label in widths.items())
                + "; they must come from one encoder"
            )
        return found

    def outline(found: EncodedSet) -> np.ndarray | None:
        is_drawable = has_pictures(found.given, study.training, study.holdout)
        return encoded(found.given, OUTLINES).features[:] if is_drawable else None

    wanted = _metrics_for(encoder, settings, study)
    is_first = encoder is study.encoders[0]
    reference = encoded(study.reference) if study.reference else None
    training, holdout = (encoded(given) if given and is_first else None for given in (study.training, study.holdout))
    for real in filter(None, (reference, training, holdout)):
        if real.unreadable and not real.entries:
            first = real.unreadable[0]
            raise InputError(f"no sample in {real.given.label} is readable; {first.name}: {first.problem}")
    if reference is not None and (encoder is None or encoder.cacheable):
        choices = recorder.seed, settings.samples, recorder.device
        reference.key = [reference.given.digest, encoder and encoder.key, *choices]
    scorer = Scorer(recorder, encoder, reference, wanted, backend_for(recorder.device), settings.neighbour_samples)
    search = CopySearch(scorer, training, holdout, outline) if training else None
    reals = {"reference": reference, "training": training, "holdout": holdout}
    overlaps = {role: Overlap(real, scorer.backend, recorder.seed) for role, real in reals.items() if real}
    largest = max(_size(given, settings) for draws in study.draws.values() for given in draws)
    story = Story(settings, scorer, training, holdout, search, [*overlaps.values()], largest) if is_first else None
    pairings: dict[str, list[Pairing]] = {}
    for name, draws in study.draws.items():
        for number, given in enumerate(list(draws)):
            made = encoded(given)
            if is_first and not recorder.checks.is_new_draw(name, _sample_ids(made)):
                draws[:] = [other for other in draws if other is not given]  # The other encoders skip it too.
                continue
            pairing = scorer.score(name, made)
            if story:
                _record_counts(recorder, name, made, reference, search, wanted)
            suspects = search.search(name, made, wanted) if search else None
            if pairing and "kid" in wanted and len(made) > 1 and name in recorder.section.genuine:
                pairings.setdefault(name, []).append(pairing)
            if story:
                _check_overlaps(recorder, name, made, overlaps)
                _record_task(recorder, name, made, reference)
                story.add(name, number, made, pairing, suspects)
            if max(len(made), len(reference or ())) > settings.neighbour_samples:
                _note_subsample(settings, recorder, wanted)
    replicates = {name: own[:1] if name in recorder.checks.overlapping else own for name, own in pairings.items()}
    recorder.section.comparisons += compare(replicates, scorer.name)
    if story:
        story.finish()


def _sample_ids(made: EncodedSet) -> np.ndarray:
    statistics = (gaussian.mean.tobytes() for gaussian in made.stated.values())
    return sample_ids([entry.key for entry in made.whole if not entry.problem] or statistics)


def _record_counts(
    recorder: Recorder,
    name: str,
    made: EncodedSet,
    reference: EncodedSet | None,
    search: CopySearch | None,
    wanted: list[str],
) -> None:
    """These need no network, so they count the whole set even where the rest uses a subset."""
    readable, total = [entry for entry in made.whole if not entry.problem], len(made.whole)
    counts = {"duplicates": len(readable) - len(made.keys), "unreadable": total - len(readable)}
    copied = {"reference_copies": reference, "exact_copies": search and search.training}
    counts |= {key: sum(entry.key in real.keys for entry in readable) for key, real in copied.items() if real}
    for key in (key for key in counts if key in wanted):
        real = copied.get(key)
        if not total:
            recorder.undefined(name, key, "the set holds only statistics", 0)
        elif real and not real.whole:
            recorder.undefined(name, key, "the reference holds only statistics", total)
        elif real and bool(made.given.images) != bool(real.given.images):
            recorder.undefined(name, key, "pictures cannot be compared with features exactly", total)
        else:
            recorder.share(name, key, counts[key], total, independent=key != "duplicates")
    if search:
        search.check_exact(name, made)


def _check_overlaps(recorder: Recorder, name: str, made: EncodedSet, overlaps: dict[str, Overlap]) -> None:
    for role, check, source in (
        ("reference", REFERENCE_COPIES, "the reference"),
        ("training", TRAINING_COPIES, SOURCE),
    ):
        if (overlap := overlaps.get(role)) and (rate := overlap.rate(made)).share > MOST_COPIES:
            recorder.checks.near_copies(name, check, source, rate, overlap.usual_rate(made))


def _record_task(recorder: Recorder, name: str, made: EncodedSet, reference: EncodedSet | None) -> None:
    labels = {entry.label for entry in made.entries}
    real_labels = {entry.label for entry in reference.whole} - {None} if reference else set()
    if sum(bool(entry.prompt) for entry in made.entries) > len(made) / 2:
        recorder.task(name, "text-to-image")
    elif len(labels) > 1 and None not in labels and (labels & real_labels or not real_labels):
        recorder.task(name, "conditional-image-generation")


def _note_statistics(found: EncodedSet, encoder: Encoder, recorder: Recorder) -> None:
    label, statistics = found.given.label, found.given.statistics
    if not found.stated:
        recorder.caution(f"With {encoder.name}, the pictures in {label} are used, and its statistics are not.")
    elif statistics and not statistics.stated:
        recorder.caution(
            f"{label} does not say which encoder and protocol made its statistics. "
            f"They are taken to match this run's {encoder.name}."
        )


def _note_subsample(settings: Settings, recorder: Recorder, wanted: list[str]) -> None:
    if labels := [METRICS[key].label for key in wanted if key in (*PAIRWISE, "cmmd")]:
        recorder.protocol["Most samples compared in pairs"] = f"{settings.neighbour_samples:,}"
        recorder.caution(
            f"{', '.join(labels)}: a seeded subset of {settings.neighbour_samples:,} stands for any larger set "
            "(the plan's neighbour_samples). FID uses every sample."
        )


def _record_protocol(settings: Settings, study: Study, recorder: Recorder) -> None:
    for encoder in filter(None, study.encoders):
        recorder.protocol[f"Encoder {encoder.name}"] = encoder.preprocessing.description
        if encoder.protocol:
            recorder.protocol["Protocol"] = encoder.protocol
        recorder.encoder(encoder)
    if (first := study.encoders[0]) and first.caveat and not first.substitute:
        recorder.caution(first.caveat)
    for name, sampler in study.samplers.items():
        recorder.facts[f"Generator of {name}"] = sampler.describe()
        for weights in sampler.weights:
            recorder.weights(weights, of_candidate=True)
    for given in study.sets:
        if given.statistics and not given.statistics.stated and not any(study.encoders):
            recorder.caution(f"{given.label} does not say which encoder and protocol made its statistics.")
        elif given.features and any(study.encoders):
            recorder.caution(
                f"{given.label} holds ready features. They are taken to come from this run's encoder and protocol."
            )
    if settings.pixel_range:
        recorder.protocol["Pixel range"] = range_text(settings.pixel_range)
    if settings.fit_reference:
        recorder.protocol["Real pictures"] = "Pillow bicubic resize and centre crop to the samples' size"
    for choice in (choice for choice in settings.encoders if choice.version):
        recorder.protocol[f"Version of {choice.label}"] = choice.version
    if settings.samples:
        recorder.protocol["Seeded subset"] = f"{settings.samples:,} from each set"
        recorder.caution(
            f"A quick estimate from at most {settings.samples:,} samples of the reference and of each candidate. "
            "FID is higher on fewer samples: do not quote it for the whole sets."
        )


def _note_disagreement(study: Study, recorder: Recorder) -> None:
    names = [encoder.name for encoder in study.encoders if encoder]
    for key in ("fid", "kid"):
        orders = {}
        for name in names:
            values = {candidate: recorder.mean(candidate, key, name) for candidate in recorder.section.genuine}
            orders[name] = [candidate for _, candidate in sorted((v, c) for c, v in values.items() if v is not None)]
        for first, second in combinations(names, 2):
            if orders[first] != orders[second]:
                told = "; ".join(f"{name}: {', '.join(orders[name])}" for name in (first, second))
                recorder.caution(
                    f"The encoders rank the candidates differently by {METRICS[key].label}. Best first, {told}."
                )
                return
