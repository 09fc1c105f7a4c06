"""Measuring an images section."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from reportgen.core.distributed import Team
from reportgen.inputs.batches import range_cautions
from reportgen.inputs.outlines import OutlineRows, stacked
from reportgen.inputs.pixel_ranges import range_text
from reportgen.metrics.rows import Rows
from reportgen.suites.checks import Checks, sample_ids
from reportgen.suites.images.collector import Collector
from reportgen.suites.images.context import Columns, Context
from reportgen.suites.images.evidence import Evidence
from reportgen.suites.images.opening import SectionInputs, cache_scope, open_inputs
from reportgen.suites.images.racing import drop_losers
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.images.scoring import metrics_for, score_draw
from reportgen.suites.images.sets import EncodedSet, GivenSet, encode
from reportgen.suites.images.settings import Settings, are_unequal
from reportgen.suites.metric import Metric
from reportgen.suites.recorder import Recorder


def share_work(settings: Settings, seeds: Sequence[int], device: str, team: Team) -> None:
    """Sample and encode as a team, into the first member's cache, from which it then measures alone."""
    if not settings.is_repeatable():
        return
    inputs = open_inputs(settings, seeds, device, team)
    for encoder in inputs.encoders:
        for given in (given for given in inputs.sets if given.images):
            if given is not inputs.training and given is not inputs.holdout:
                encode(given, encoder, device, seeds[0], settings.samples, team)
            elif encoder is inputs.encoders[0]:
                encode(given, encoder, device, seeds[0], None, team)


def measure(settings: Settings, recorder: Recorder) -> Evidence:
    with cache_scope(settings):
        inputs = open_inputs(settings, recorder.seeds, recorder.device)
        wanted = _wanted_metrics(settings, inputs)
        _record_protocol(settings, inputs, wanted, recorder)
        # One encoder at a time, so that only its features are in memory.
        views = (
            iter(settings.real_views)
            if settings.real_views
            else (RealSets(settings, inputs, encoder, recorder.device, recorder.seed) for encoder in inputs.encoders)
        )
        evidence = _measure_first(next(views), settings, inputs, wanted, recorder)
        for real in views:
            metrics = metrics_for(real.encoder, inputs.encoders, wanted, settings.named_metrics())
            for name, draws in inputs.draws.items():
                for given in draws:
                    samples = real.encode(given, inputs.limits.get(name, settings.samples))
                    score_draw(name, Context(samples, real), metrics, recorder)
    _note_disagreement(inputs, recorder)
    return evidence


def _wanted_metrics(settings: Settings, inputs: SectionInputs) -> list[Metric]:
    """With KID added where it will rank the candidates."""
    wanted, sizes = settings.wanted_metrics(), inputs.sizes(settings.samples)
    is_ranked_by_fid = not settings.rank_by and settings.ranking_metric() == "fid" and len(inputs.draws) > 1
    has_samples = all(sizes) and inputs.reference and inputs.reference.count
    if is_ranked_by_fid and has_samples and are_unequal(sizes) and settings.catalog["kid"] not in wanted:
        wanted.append(settings.catalog["kid"])
    return wanted


def _measure_first(
    real: RealSets, settings: Settings, inputs: SectionInputs, wanted: list[Metric], recorder: Recorder
) -> Evidence:
    """The first encoder also gives the page's evidence. A repeated draw is dropped here, for the other encoders too."""
    metrics = metrics_for(real.encoder, inputs.encoders, wanted, settings.named_metrics())
    if settings.find_best:
        recorder.dropped(drop_losers(real, inputs, recorder.seeds))
    collector = Collector(real, recorder, max(inputs.sizes(settings.samples)))

    def scored(name: str, draws: list[GivenSet]) -> Iterator[tuple[int, Context, Columns]]:
        kept = []
        for number, given in enumerate(draws):
            context = Context(real.encode(given, inputs.limits.get(name, settings.samples)), real)
            # Reconstructions of one reference look alike, however independent they are.
            if _is_new_draw(name, context.samples, recorder.checks, by_looks=len(draws) > 1 and not settings.paired):
                kept.append(given)
                yield number, context, score_draw(name, context, metrics, recorder)
                _record_task(name, context, recorder)
        draws[:] = kept

    for name, draws in inputs.draws.items():
        collector.add(name, scored(name, draws))
    return collector.finish()


def _is_new_draw(name: str, samples: EncodedSet, checks: Checks, *, by_looks: bool) -> bool:
    readable = [entry for entry in samples.whole if not entry.problem]
    if not readable:
        return checks.is_new_draw(name, sample_ids(gaussian.mean.tobytes() for gaussian in samples.stated.values()))
    rows: Rows | None = None
    if by_looks and samples.entries:
        rows = OutlineRows(stacked([entry.outline for entry in readable])) if samples.given.images else samples.features
    return checks.is_new_draw(name, sample_ids(entry.key for entry in readable), rows)


def _record_task(name: str, context: Context, recorder: Recorder) -> None:
    entries, reference = context.samples.entries, context.real.reference
    label_of = context.real.labelled(context.samples).label_of if reference else lambda entry: entry.label
    labels = set(map(label_of, entries))
    real_labels = {entry.label for entry in reference.whole} - {None} if reference else set()
    if context.real.settings.paired:
        recorder.task(name, "image-to-image")
    elif sum(bool(entry.prompt) for entry in entries) > len(entries) / 2:
        recorder.task(name, "text-to-image")
    elif len(labels) > 1 and None not in labels and (labels & real_labels or not real_labels):
        recorder.task(name, "conditional-image-generation")


def _record_protocol(settings: Settings, inputs: SectionInputs, wanted: list[Metric], recorder: Recorder) -> None:
    for encoder in filter(None, inputs.encoders):
        recorder.protocol[f"Encoder {encoder.name}"] = encoder.preprocessing.description
        if encoder.protocol:
            recorder.protocol["Protocol"] = encoder.protocol
        recorder.encoder(encoder)
    if (first := inputs.encoders[0]) and first.caveat and not first.substitute:
        recorder.caution(first.caveat)
    for name, sampler in inputs.samplers.items():
        recorder.facts[f"Generator of {name}"] = sampler.describe()
        for weights in sampler.weights:
            recorder.weights(weights, of_candidate=True)
    for metric in wanted:
        if (parameters := settings.parameters_of(metric)) and parameters != metric.parameters:
            values = parameters.model_dump(exclude_none=True).items()
            recorder.protocol[f"Parameters of {metric.key}"] = ", ".join(f"{key} = {value}" for key, value in values)
        if metric.about.version:
            recorder.protocol[f"Version of {metric.key}"] = metric.about.version
    if settings.pixel_range:
        recorder.protocol["Pixel range"] = range_text(settings.pixel_range)
        for caution in range_cautions(inputs.real_images):
            recorder.caution(caution)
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


def _note_disagreement(inputs: SectionInputs, recorder: Recorder) -> None:
    """Where two encoders put another candidate first."""
    encoders = [encoder.name for encoder in inputs.encoders if encoder]
    names = sorted({*recorder.section.genuine} - {*inputs.limits})
    for key in ("fid", "kid"):
        values = {e: np.array([recorder.mean(name, key, e) for name in names], float) for e in encoders}
        for first, second in combinations(encoders, 2):
            a, b = (np.nan_to_num(values[e], nan=np.inf) for e in (first, second))
            if names and a[a.argmin()] < a[b.argmin()] and b[b.argmin()] < b[a.argmin()]:
                recorder.caution(
                    f"The encoders rank the candidates differently by {recorder.section.metrics[key].label}: "
                    f"{first} puts {names[a.argmin()]} first, and {second} puts {names[b.argmin()]} first."
                )
                return
