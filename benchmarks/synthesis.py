"""The default optimizer against 12,000 plain steps, a batch against single runs, and a photograph."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from skimage import data

from reportgen.inputs.digits import mnist_digits
from reportgen.inputs.thumbnails import shrunk
from reportgen.metrics.reconstruction import UNIFORM_WINDOW, ssim
from reportgen.suites.synthesis.methods import DEFAULT_STEP_SIZES, DEFAULT_STEPS, Method
from reportgen.suites.synthesis.pretrained import choose_networks
from reportgen.suites.synthesis.runs import Job, Rebuilder, Run
from reportgen.suites.synthesis.targets import Target

FIRST_UNTUNED_EIGHT = 100
BATCH = 16
PHOTOGRAPH_SIDE = 128


def main(compared: int = 4, plain_steps: int = DEFAULT_STEPS["sgd"]) -> None:
    method = Method("vgg16", (9,), None, "l1", "adam", DEFAULT_STEPS["adam"], DEFAULT_STEP_SIZES["adam"])
    fast = Rebuilder(method, choose_networks([method])[0], seed=0, device="cpu")
    plain = copy(fast)
    plain.method = replace(method, optimizer="sgd", steps=plain_steps, step_size=DEFAULT_STEP_SIZES["sgd"])
    pictures, labels = mnist_digits()
    eights = pictures[labels == 8][FIRST_UNTUNED_EIGHT:][:BATCH]
    jobs = [Job(Target("eight", np.dstack([eight] * 3), inverted=True), 0, 0) for eight in eights]

    def run(rebuilder: Rebuilder, chosen: Sequence[Job]) -> list[Run]:
        return list(rebuilder.run(chosen, rebuilder.features, lambda _: None))

    batch = run(fast, jobs)
    singles = [run(fast, [job])[0] for job in jobs[:compared]]
    # Only the first plain run is timed, so the others may share a batch.
    baselines = run(plain, jobs[:1]) + run(plain, jobs[1:compared])
    for number, (ours, theirs) in enumerate(zip(singles, baselines, strict=True), 1):
        print(
            f"eight {number}: noise {ours.initial_loss:.2f}, {plain_steps:,} plain steps {theirs.loss:.3f}, "
            f"default {ours.loss:.3f}, ratio {ours.loss / theirs.loss:.2f} (target: at most 0.5)"
        )
    losses = [found.loss for found in batch]
    print(f"default on {BATCH} eights: median loss {np.median(losses):.3f}, worst {max(losses):.3f}")
    single, baseline = np.median([found.seconds for found in singles]), baselines[0].seconds
    print(f"one run: default {single:.2f} s, plain {baseline:.1f} s, {baseline / single:.1f} times (target: 20)")
    together = sum(found.seconds for found in batch)
    print(f"a batch of {BATCH}: {together:.1f} s, the time of {together / single:.1f} single runs")
    photograph = Job(Target("cat", shrunk(data.chelsea(), PHOTOGRAPH_SIDE), inverted=False), 0, 0)
    for keep_noise in (False, True):
        fast.method = replace(method, keep_noise=keep_noise)
        (found,) = run(fast, [photograph])
        likeness = ssim(*found.beside_target, UNIFORM_WINDOW)[0]
        print(f"a photograph, {fast.method.descent_in_words}: loss {found.loss:.3f}, SSIM {likeness:.3f}")
