"""FID on a subset, to stand beside the rule failures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from reportgen import metrics
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.networks.encoders import Encoder
from reportgen.networks.extraction import Embedding, embed
from reportgen.suites.fid import fid_score
from reportgen.suites.metric import Result, Undefined
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.evidence import FidSubset
from reportgen.suites.scm.settings import Settings


def fid_of(sets: tuple[np.ndarray, Embedding]) -> Result:
    real, found = sets
    if min(n := len(found.entries), len(real)) < 2:
        return Undefined("it needs two readable images in each set", n)
    features = found.outputs["features"]
    score = fid_score(metrics.Gaussian.fit(real), metrics.Gaussian.fit(features), features)
    return replace(score, left_out=len(found.unreadable))


def record_fid(
    settings: Settings,
    recorder: Recorder,
    encoder: Encoder,
    reference: ImageSet,
    sets: Sequence[Mapping[Source, ImageSet]],
) -> FidSubset:
    assert settings.reference and settings.fid
    recorder.encoder(encoder)
    # A real candidate already shows what valid images score. Otherwise more of the reference has to.
    has_real = any(candidate.origin == "real" for candidate in settings.candidates)
    limit = settings.fid * (1 if has_real else 2)
    real = embed(reference, settings.reference.digest, encoder, recorder.device, seed=recorder.seed, limit=limit)
    first, second = (
        real.outputs.get("features", np.empty((0, 0)))[start:][: settings.fid] for start in (0, settings.fid)
    )
    for candidate, draws in zip(settings.candidates, sets, strict=True):
        for source, images in draws.items():
            found = embed(images, source.digest, encoder, recorder.device, seed=recorder.seed, limit=settings.fid)
            recorder.record(candidate.name, "fid", fid_of((first, found)), encoder.name, substitute=encoder.substitute)
    baseline = float(metrics.fid(first, second)) if len(second) == settings.fid else None
    recorder.protocol["FID"] = f"{encoder.name}; {encoder.preprocessing.description}; {settings.fid:,} images a set"
    return FidSubset(encoder=encoder.name, n=len(first), baseline=baseline)
