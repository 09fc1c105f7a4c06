"""FID on a subset, to stand beside the rule failures."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen import metrics
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.networks.encoders import Encoder
from reportgen.networks.extraction import embed
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.settings import Settings


def record_fid(
    settings: Settings,
    recorder: Recorder,
    encoder: Encoder,
    reference: ImageSet,
    sets: Sequence[Mapping[Source, ImageSet]],
) -> None:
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
            n = len(found.entries)
            if min(n, len(first)) < 2:
                recorder.undefined(candidate.name, "fid", "it needs two readable images in each set", n, encoder.name)
                continue
            recorder.value(
                candidate.name,
                "fid",
                metrics.fid(first, found.outputs["features"]),
                n,
                encoder=encoder.name,
                left_out=len(found.unreadable),
                substitute=encoder.substitute,
            )
    baseline = float(metrics.fid(first, second)) if len(second) == settings.fid else None
    recorder.details["fid"] = {"encoder": encoder.name, "n": len(first), "baseline": baseline}
    recorder.protocol["FID"] = f"{encoder.name}; {encoder.preprocessing.description}; {settings.fid:,} images a set"
