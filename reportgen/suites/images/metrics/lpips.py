"""Learned perceptual image patch similarity."""

import threading

import numpy as np

from reportgen.core.results import About
from reportgen.networks.lpips import CPU_BATCH_PIXELS, GPU_BATCH_PIXELS, LEAST_SIDE, NOT_INSTALLED
from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.scores import mean_over_pairs
from reportgen.suites.images.paired.sets import PairMeasure
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    paired, loading = context.paired, threading.Lock()
    if not paired.lpips_weights:
        return Undefined(NOT_INSTALLED, len(context.samples))

    def compare(groups: np.ndarray) -> np.ndarray:
        with loading:  # The network loads once, and only where the cache lacks a value.
            network = paired.lpips
        return network(groups)

    conditions = [paired.device, *(weights.record.sha256 for weights in paired.lpips_weights)]
    pixels = CPU_BATCH_PIXELS if paired.device == "cpu" else GPU_BATCH_PIXELS
    return mean_over_pairs(context, PairMeasure("lpips", compare, conditions, LEAST_SIDE, pixels))


METRIC = Metric(
    "lpips",
    About(
        label="LPIPS",
        question="utility",
        kind="number",
        better="lower",
        bounds=(0, None),
        headline=True,
        meaning="How different each reconstruction looks from its reference picture to five layers of VGG-16, whose "
        "channels are weighted to follow people's judgments, averaged over the pairs. It is 0 for equal pictures.",
        formula=r"\sum_l \frac{1}{H_l W_l}\sum_{h,w,c} w_{lc}\left(\hat{x}_{lhwc}-\hat{y}_{lhwc}\right)^2",
        blind_spot="A model that was trained on LPIPS, as most tokenizers are, is flattered by it. Values from AlexNet "
        "or another resolution do not compare. Pictures smaller than 16×16 pixels are left out.",
        source="Zhang, Isola, Efros, Shechtman and Wang, 2018",
    ),
    compute,
    needs=("paired", "pictures"),
    position=3,
)
