"""Rebuilding every target with every method, and recording how close each came."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from PIL import Image

from reportgen.core.errors import InputError
from reportgen.core.progress import progress
from reportgen.inputs.descriptions import describe, draw_role
from reportgen.inputs.listings import listing_of
from reportgen.inputs.together import check_ranges_agree, open_all
from reportgen.networks.weights import Weights
from reportgen.suites.recorder import Recorder
from reportgen.suites.synthesis.classifiers import Classifiers
from reportgen.suites.synthesis.context import Context, MeanOverRuns, ScoredRun
from reportgen.suites.synthesis.digit_networks import TRAINING_DIGITS, digit_network
from reportgen.suites.synthesis.evidence import Evidence, HeldOutTest, NamedMethod
from reportgen.suites.synthesis.exploring import Exploring
from reportgen.suites.synthesis.illustrations import Illustrations, shown_jobs
from reportgen.suites.synthesis.methods import DEFAULT, KINDS, SUBSTITUTE, Method
from reportgen.suites.synthesis.pretrained import Choice, choose_networks, least_side
from reportgen.suites.synthesis.runs import Job, Rebuilder
from reportgen.suites.synthesis.settings import Row, Settings
from reportgen.suites.synthesis.targets import Target, open_targets, read_targets

MAX_RUNS = 50_000


def weights_for(settings: Settings) -> list[Weights]:
    return [choice.weights for choice in choose_networks(settings.methods()) if choice.weights]


def open_sets(settings: Settings) -> None:
    check_ranges_agree(open_all(open_targets, settings.image_sets()))


def _describe_sets(settings: Settings, recorder: Recorder) -> None:
    for candidate in settings.candidates:
        for number, source in enumerate(candidate.path):
            images = open_targets(source)
            line = describe(images, listing_of(images, source.digest))
            recorder.was_read(draw_role(candidate.name, number), source.label, line)


def measure(settings: Settings, recorder: Recorder) -> Evidence:
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        return _measure(settings, recorder, Path(scratch))


def _measure(settings: Settings, recorder: Recorder, scratch: Path) -> Evidence:
    targets, unreadable = read_targets(settings, recorder)
    _describe_sets(settings, recorder)
    methods, names = settings.methods(), settings.method_names()
    draws = [_draws(method, recorder.seeds) for method in methods]
    if (runs := len(targets) * sum(map(len, draws))) > MAX_RUNS:
        raise InputError(f"targets × seeds × starts × methods make {runs:,} runs, over the limit of {MAX_RUNS:,}")
    choices = choose_networks(methods)
    _check_sizes(targets, methods, choices)
    rebuilders = [Rebuilder(*pair, recorder.seed, recorder.device) for pair in zip(methods, choices, strict=True)]
    _describe(settings, recorder, targets, choices)
    classifiers = Classifiers(targets, recorder.seed)
    means = {m.key: m.compute for m in settings.wanted_metrics() if isinstance(m.compute, MeanOverRuns)}

    # A result is meant to look like its target, so it is as private.
    public = list(compress(targets, recorder.may_show([target.pixels for target in targets])))
    shown = shown_jobs(public, draws[0], len(methods), recorder.seed)
    illustrations, exploring = Illustrations(shown, methods, recorder), Exploring(recorder, means, scratch)
    numbers = {target: number for number, target in enumerate(targets, 1)}
    scored: defaultdict[tuple[int, int], list[ScoredRun]] = defaultdict(list)
    for index, rebuilder in enumerate(rebuilders):
        jobs = list(dict.fromkeys([*shown[:1], *(Job(target, *draw) for target in targets for draw in draws[index])]))
        with progress(f"Descending: {names[index]}", len(jobs) * rebuilder.method.steps) as advance:
            for run in rebuilder.run(jobs, rebuilders[0].features, advance):
                target, seed, start = run.job
                file_name = f"result-{numbers[target]}-method{index + 1}-seed{seed}-start{start + 1}.png"
                if not recorder.picture(file_name, Image.fromarray(run.picture), of=[target.pixels]):
                    file_name = ""
                scores = {mean: mean.score(run, classifiers) for mean in means.values()}
                illustrations.add(index, run, scores[means["ssim"]])
                kept = ScoredRun(run.job, scores, run.seconds, file_name)
                scored[target.candidate, index].append(kept)
                exploring.keep(kept, run.picture)
    for found in scored.values():
        found.sort(key=lambda run: (numbers[run.job.target], run.job.seed, run.job.start))

    rows = {row.record.name: scored[row.candidate, row.method] for row in settings.rows()}
    for row in settings.rows():
        context = Context(rows[row.record.name], methods[row.method].steps, unreadable[row.candidate])
        _record_row(settings, recorder, row, context, choices)
        exploring.hand_over(row.record.name, context.runs)
    _save_table(recorder, rows, means)
    illustrations.save(names)
    trained = dict(classifiers.networks) if classifiers.eights else {}
    if any(method.network == "siamese" for method in methods):
        trained["siamese"] = digit_network("siamese", recorder.seed)
    return Evidence(
        yardstick=recorder.protocol["Feature loss"],
        descent=methods[0].descent_in_words,
        methods=[
            NamedMethod(name=name, network=choice.network, is_smoothed=method.is_smoothed)
            for name, choice, method in zip(names, choices, methods, strict=True)
        ],
        inverted=sum(target.inverted for target in targets),
        eights=len(classifiers.eights),
        training_digits=TRAINING_DIGITS,
        trained={
            key: HeldOutTest(errors=n.errors, tested=n.tested, positives=n.positives) for key, n in trained.items()
        },
        targets=len(targets),
        draws=len(draws[0]),
        shown=illustrations.described(draws[0]),
    )


def _draws(method: Method, seeds: Sequence[int]) -> list[tuple[int, int]]:
    return [(seed, start) for seed in seeds for start in range(method.starts)]


def _check_sizes(targets: Sequence[Target], methods: Sequence[Method], choices: Sequence[Choice]) -> None:
    smallest = min(targets, key=lambda target: min(target.pixels.shape[:2]))
    side = min(smallest.pixels.shape[:2])
    for method, choice in zip(methods, choices, strict=True):
        if side < (needed := least_side(choice.network, method.layers)):
            raise InputError(
                f"{smallest.name} has a side of {side} pixels, and layer {max(method.layers)} of {choice.network} "
                f"needs {needed}; raise `size` or choose an earlier layer"
            )


def _record_row(settings: Settings, recorder: Recorder, row: Row, context: Context, choices: Sequence[Choice]) -> None:
    name, substitute = row.record.name, choices[row.method].substitute
    recorder.task(name, "image-to-image")
    # A verdict names the substitute as the encoder.
    encoder = SUBSTITUTE if any(choice.substitute for choice in choices) else None
    for metric in settings.wanted_metrics():
        compute = metric.compute
        if metric.about.check:
            recorder.record(name, metric.key, metric.score(context))
        elif isinstance(compute, MeanOverRuns):
            network = choices[0].network if compute.is_feature_loss else encoder
            is_substitute = substitute or (compute.is_feature_loss and choices[0].substitute)
            for draw in context.draws():
                recorder.record(name, metric.key, metric.score(draw), network, substitute=is_substitute)
        elif context.runs:
            recorder.record(name, metric.key, metric.score(context), encoder, substitute=substitute)


def _save_table(recorder: Recorder, rows: dict[str, list[ScoredRun]], means: dict[str, MeanOverRuns]) -> None:
    runs = [run for found in rows.values() for run in found]
    scores = {key: [run.scores[mean] for run in runs] for key, mean in means.items()}
    columns: dict[str, list[Any]] = {
        "candidate": [name for name, found in rows.items() for _ in found],
        "target": [run.job.target.name for run in runs],
        "seed": [run.job.seed for run in runs],
        "start": [run.job.start + 1 for run in runs],
        **{key: values for key, values in scores.items() if any(value is not None for value in values)},
        "picture": [run.file_name and f"data/{recorder.section.name}/{run.file_name}" for run in runs],
    }
    recorder.table("runs", "Every run, with the path of its result in the report folder", columns)


def _describe(settings: Settings, recorder: Recorder, targets: Sequence[Target], choices: Sequence[Choice]) -> None:
    """Write down how the numbers are made."""
    methods = [replace(m, network=choice.network) for m, choice in zip(settings.methods(), choices, strict=True)]
    for choice in choices:
        if choice.weights:
            recorder.weights(choice.weights)
        if choice.substitute:
            recorder.caution(
                f"The weights of {KINDS[DEFAULT].label} could not be downloaded, so {KINDS[SUBSTITUTE].label} stands "
                "in. Its numbers do not compare with the classic recipe's, and decide no gate. "
                f"Name the network {SUBSTITUTE} to gate on them."
            )
    sizes = sorted({(target.pixels.shape[1], target.pixels.shape[0]) for target in targets})
    inverted = sum(target.inverted for target in targets)
    recorder.protocol["Feature loss"] = replace(methods[0], distance="l1").loss_in_words
    recorder.protocol["Target size"] = "{}×{}".format(*sizes[0]) if len(sizes) == 1 else "mixed"
    recorder.protocol["Inverted targets"] = "all" if inverted == len(targets) else "some" if inverted else "none"
    for name, method in zip(settings.method_names(), methods, strict=True):
        recorder.facts[f"Method: {name}"] = f"{method.loss_in_words}; {method.descent_in_words}"
