"""Recording one draw: its metrics, and the checks that always run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.metrics import frechet_distance
from reportgen.networks.encoders import Encoder
from reportgen.suites.checks import REFERENCE_COPIES, TRAINING_COPIES, Checks, Rate
from reportgen.suites.images.context import Context
from reportgen.suites.images.memorization import Suspects
from reportgen.suites.images.prompts.scores import prompt_columns
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.metric import Metric, Result, Score, Undefined
from reportgen.suites.recorder import Recorder

_OF_THE_ENCODER = {
    "logits": "an encoder with class scores",
    "spatial": "an Inception encoder",
    "text": "a CLIP encoder",
}
_TRAINING = "the training set"


def unsupported(metric: Metric, encoder: Encoder | None) -> str | None:
    """Why an encoder cannot give a metric at all."""
    provided = (*encoder.outputs, "text" if encoder.has_text_tower else "") if encoder else ()
    lacking = (what for need, what in _OF_THE_ENCODER.items() if need in metric.needs and need not in provided)
    return next((f"it needs pictures and {what}" for what in lacking), None)


def metrics_for(
    encoder: Encoder | None, encoders: Sequence[Encoder | None], wanted: Sequence[Metric], named: Sequence[str]
) -> list[Metric]:
    """A metric that no encoder can give is still listed under the first, with the reason, if it was asked for."""

    def belongs(metric: Metric) -> bool:
        if "features" not in metric.needs or "training" in metric.needs:
            return encoder is encoders[0]
        if all(unsupported(metric, other) for other in encoders):
            return encoder is encoders[0] and metric.key in named
        return not unsupported(metric, encoder)

    return list(filter(belongs, wanted))


def _has_own_clip(metric: Metric, context: Context) -> bool:
    """Where no encoder is a CLIP, one is loaded for the metrics that read prompts."""
    real = context.real
    return "text" in metric.needs and real.clip is not None and not (real.encoder and real.encoder.has_text_tower)


def _result(metric: Metric, context: Context) -> Result:
    samples = context.samples
    if not _has_own_clip(metric, context) and (reason := unsupported(metric, context.real.encoder)):
        return Undefined(reason, len(samples))
    if lacking := context.lacks_samples(metric.least_samples):
        return lacking
    if ("logits" in metric.needs and "logits" not in samples.outputs) or (
        "pictures" in metric.needs and not samples.given.images
    ):
        return context.lacks_samples(1) or Undefined("the set holds features, not pictures", len(samples))
    if "labels" in metric.needs and (reason := context.real.labelled(samples).obstacle):
        return Undefined(reason, len(samples))
    parameters = context.real.settings.parameters_of(metric)
    return metric.score(context, parameters)


def _is_moot(metric: Metric, context: Context) -> bool:
    """A metric of what a model was asked for is left out where nothing was asked, unless it is named."""
    if metric.key in context.real.settings.named_metrics():
        return False
    return "labels" in metric.needs and not context.real.labelled(context.samples).is_conditional


def score_draw(name: str, context: Context, metrics: Sequence[Metric], recorder: Recorder) -> dict[str, Sequence[Any]]:
    """Returns the columns that the metrics add to the table of samples."""
    real = context.real
    columns: dict[str, Sequence[Any]] = {}
    for metric in metrics:
        if _is_moot(metric, context):
            continue
        result = _result(metric, context)
        encoder = real.name if "features" in metric.needs and not _has_own_clip(metric, context) else None
        recorder.record(
            name, metric.key, result, encoder, substitute=bool(encoder and real.encoder and real.encoder.substitute)
        )
        if isinstance(result, Score):
            columns |= result.per_sample
    if real.is_first:
        columns |= prompt_columns(context)
        _check_copies(name, context, recorder.checks)
        if real.reference:
            real.labelled(context.samples).check(name, recorder)
    for caution in real.cautions:
        recorder.caution(caution)
    if context.is_cut:
        limit = real.settings.neighbour_samples
        recorder.protocol["Most samples compared in pairs"] = f"{limit:,}"
        recorder.caution(
            f"For the metrics that compare pairs of samples, a seeded subset of {limit:,} stands for any larger set "
            "(the plan's neighbour_samples). FID uses every sample."
        )
    return columns


def _have_equal_statistics(first: EncodedSet, second: EncodedSet) -> bool:
    """Where a side holds only statistics, nothing else can show that both are one set."""
    if (first.entries and second.entries) or not (first.gaussian and second.gaussian):
        return False
    rounding = 1e-9 * np.square(first.gaussian.factor).sum()
    is_centred_alike = np.square(first.gaussian.mean - second.gaussian.mean).sum() <= rounding
    return bool(is_centred_alike and frechet_distance(first.gaussian, second.gaussian) <= rounding)


def _check_copies(name: str, context: Context, checks: Checks) -> None:
    """Exact copies of the reference are left to their metric's own check."""
    samples, search, paired = context.samples, context.real.search, context.real.paired
    # Good reconstructions are near copies by design, also from a training set that holds the reference's pictures.
    rebuilt = {role for role, real in context.real.by_role.items() if paired and paired.lie_in(real)}
    if search and "training" not in rebuilt:
        checks.exact_copies(name, TRAINING_COPIES, _TRAINING, search.exact_rate(samples), search.usual_exact_rate)
        if isinstance(suspects := context.suspects, Suspects) and suspects.are_clear is not None:
            near = suspects.are_clear & ~search.is_exact(samples.entries)
            checks.near_copies(name, TRAINING_COPIES, _TRAINING, Rate(int(near.sum()), len(near)), search.usual_rate)
    if context.real.reference and _have_equal_statistics(samples, context.real.reference):
        checks.hold(name, REFERENCE_COPIES, "it has the very mean and covariance of the reference")
    for role, check, source in (
        ("reference", REFERENCE_COPIES, "the reference"),
        ("training", TRAINING_COPIES, _TRAINING),
    ):
        if role not in rebuilt and (overlap := context.real.overlaps.get(role)) and (rates := overlap.rates(samples)):
            checks.near_copies(name, check, source, *rates)
