"""A whole suite in few lines: how bright the pictures are."""

from pathlib import Path

import numpy as np

from reportgen.core.results import About, Record
from reportgen.inputs.image_sets import open_images
from reportgen.suites.metric import Metric, Score
from reportgen.suites.settings import SuiteSettings
from reportgen.suites.suite import Suite


class Settings(SuiteSettings):
    suite = "lighting"
    default_title = "Lighting"

    level: float = 64
    """The mean pixel value from which a picture counts as lit."""


class Evidence(Record):
    darkest: float


LIT = Metric(
    "lit",
    About(
        label="Lit pictures",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of pictures whose mean pixel reaches the level.",
        blind_spot="A blank white picture passes.",
    ),
    lambda are_lit: Score.share(are_lit.sum(), len(are_lit)),
)


def measure(settings, recorder):
    darkest = 255
    for candidate in settings.candidates:
        for source in candidate.path:
            means = np.array([sample.read().pixels.mean() for sample in open_images(source)])
            recorder.measure(candidate.name, [LIT], means >= settings.level)
            darkest = min(darkest, means.min())
    return Evidence(darkest=darkest)


SUITE = Suite(Settings, Evidence, [LIT], measure, templates=Path(__file__).with_name("templates"))
